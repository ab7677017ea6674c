name: an event subprocess never catches what it throws itself
steps:
  - deploy: escalation-not-own.bpmn
  - start: p
  - expect: {waiting: [z], passed: {t2: 1}}
