name: a flow's condition does not see the inputs of the activity that it leaves
steps:
  - deploy: flow-without-locals.bpmn
  - start: p
  - complete: t
  - expect: {waiting: [x]}
