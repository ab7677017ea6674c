name: a last failure during suspension raises its incident on resume
steps:
  - deploy: {file: kept-result-boundary.bpmn, non_idempotent: [t]}
  - start: p
  - take: t
  - suspend: 1
  - fail: {node: t, message: declined}
  - restart: {}
  - expect: {state: suspended, incidents: {}}
  - resume: 1
  - expect: {incidents: {t: job}}
  - retry: 1
  - complete: t
  - expect: {waiting: [x], incidents: {}}
---
name: an operator can complete the job once its kept failure is an incident
steps:
  - deploy: kept-result-boundary.bpmn
  - start: p
  - fail: t
  - fail: t
  - take: t
  - suspend: 1
  - fail: t
  - expect: {incidents: {}}
  - resume: 1
  - expect: {incidents: {t: job}}
  - complete: {node: t, operator: true}
  - expect: {waiting: [x], incidents: {}}
