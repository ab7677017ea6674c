name: a complex gateway is tested again when its variables change
steps:
  - deploy: complex-retested.bpmn
  - start: {definition: p, variables: {need: 2}}
  - complete: x
  - set: {variables: {need: 1}}
  - expect: {waiting: [y, z]}
