name: a number is a route, and an output of the wrong type fails the step without another attempt
steps:
  - deploy: typed.pipeline.yaml
  - start: {definition: typed, variables: {n: 1}}
  - complete: {node: add, output: "5"}
  - expect: {state: failed, skipped: [other], variables: {n: 1, next: 2}}
  - retry: 1
  - complete: {node: add, output: 5}
  - expect: {state: completed, variables: {n: 6}, passed: {pick: 1}}
---
name: a thrown error fails the step
steps:
  - deploy: typed.pipeline.yaml
  - start: {definition: typed, variables: {n: 2}}
  - throw: {node: other, code: declined}
  - expect: {state: failed, incidents: {}}
