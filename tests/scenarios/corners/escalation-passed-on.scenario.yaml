name: an escalation thrown again by its handler goes to the next catcher out
steps:
  - deploy: escalation-passed-on.bpmn
  - start: p
  - expect: {waiting: [x, z]}
