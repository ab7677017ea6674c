name: a result kept during suspension goes before a message for the boundary event
steps:
  - deploy: kept-result-boundary.bpmn
  - start: p
  - take: t
  - suspend: 1
  - complete: {node: t, variables: {v: 1}}
  - publish: a
  - resume: 1
  - expect: {waiting: [x], variables: {v: 1}}
