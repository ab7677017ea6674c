name: a suspended caller does not act on its child's escalation
steps:
  - deploy: escalation-kept.bpmn
  - start: p
  - suspend: 1
  - complete: w
  - expect: {instance: 1, state: suspended, waiting: [o]}
  - resume: 1
  - expect: {instance: 1, waiting: [h]}
