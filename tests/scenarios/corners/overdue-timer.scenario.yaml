name: on resume, a timer that fell due before a held message came wins the gateway
steps:
  - deploy: overdue-timer.bpmn
  - start: p
  - suspend: 1
  - advance: PT10M
  - publish: a
  - resume: 1
  - expect: {waiting: [x]}
