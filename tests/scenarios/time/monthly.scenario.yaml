name: a monthly cycle comes back to the 31st after a short month
now: 2030-01-31T09:00:00Z
steps:
  - deploy: monthly.bpmn
  - start: monthly
  - advance: P28D
  - expect: {passed: {bill: 1, report: 1}}
  - restart: {after: P30D}
  - expect: {passed: {bill: 1, report: 1}}
  - advance: P1D
  - expect: {passed: {bill: 2, report: 2}}
