name: one id under two derived keys is two messages
steps:
  - deploy: derived-keys-differ.bpmn
  - publish: {name: k, id: m, variables: {id: 1}}
    outcome: started
  - publish: {name: k, id: m, variables: {id: 2}}
    outcome: started
