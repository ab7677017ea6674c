name: a compensation handler's boundary event leads into the scope, and to its joins
steps:
  - deploy: handler-boundary.bpmn
  - start: p
  - complete: t
  - throw: {node: u, code: E}
  - expect: {waiting: [x], incidents: {}}
