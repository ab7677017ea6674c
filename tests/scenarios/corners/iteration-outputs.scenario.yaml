name: an iteration's output leaves although an input has its name
steps:
  - deploy: iteration-outputs.bpmn
  - start: {definition: p, variables: {n: 0}}
  - complete: t
  - complete: t
  - expect: {state: completed, variables: {n: 3}}
