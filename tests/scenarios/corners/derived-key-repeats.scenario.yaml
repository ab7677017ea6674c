name: a message id is a duplicate whether its key is given or derived
steps:
  - deploy: derived-key-repeats.bpmn
  - publish: {name: k, id: m, variables: {id: 1}}
    outcome: started
  - publish: {name: k, id: m, key: "1"}
    outcome: duplicate
