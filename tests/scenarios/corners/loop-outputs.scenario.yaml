name: a standard loop's output leaves although an input has its name
steps:
  - deploy: loop-outputs.bpmn
  - start: {definition: p, variables: {n: 0}}
  - complete: t
  - complete: t
  - expect: {state: completed, variables: {n: 2}}
