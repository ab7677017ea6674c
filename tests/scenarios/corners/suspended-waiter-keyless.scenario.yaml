name: a message for a suspended instance is held, and goes to no keyless waiter
steps:
  - deploy: suspended-waiter-keyless.bpmn
  - start: {definition: p, key: x}
  - start: p
  - suspend: 1
  - publish: {name: a, key: x}
    outcome: held
