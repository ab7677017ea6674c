name: a flow's condition sees what the subprocess's output mapping wrote
steps:
  - deploy: flow-after-outputs.bpmn
  - start: {definition: p, variables: {v: 1}}
  - complete: w
  - expect: {variables: {v: 2}, waiting: [x]}
