name: a message for a suspended instance is held, and starts no other
steps:
  - deploy: suspended-waiter-starter.bpmn
  - start: {definition: p, variables: {id: 1}}
  - suspend: 1
  - publish: {name: k, key: "1", variables: {id: 1}}
    outcome: held
  - resume: 1
  - expect: {instances: 1, state: completed}
