name: totals include called runs and their failed attempts, and each item's call is retried alone
steps:
  - deploy: one.pipeline.yaml
  - deploy: each-call.pipeline.yaml
  - start: {definition: each-call, variables: {names: [a, b]}}
  - fail: {node: ask, instance: 2, message: busy, cost: 0.1, tokens: 1}
  - complete: {node: ask, instance: 3, output: B, cost: 0.2, tokens: 10}
  - advance: PT9S
  - expect: {instances: 3, state: active, cost: 0.3, tokens: 11}
  - advance: PT1S
  - complete: {node: ask, instance: 4, output: A, cost: 0.4, tokens: 100}
  - expect: {state: completed, cost: 0.7, tokens: 111, variables: {results: [{name: a, answer: A}, {name: b, answer: B}]}}
  - expect: {instance: 2, state: failed, cost: 0.1}
---
name: a call that runs past its time is cancelled and made again
steps:
  - deploy: one.pipeline.yaml
  - deploy: each-call.pipeline.yaml
  - start: {definition: each-call, variables: {names: [a]}}
  - advance: PT1H10S
  - expect: {instance: 2, state: cancelled}
  - expect: {instances: 3, state: active, waiting: [ask]}
  - advance: PT1H
  - expect: {state: failed, waiting: []}
---
name: an input outside its options refuses a start, and fails a call
steps:
  - deploy: one.pipeline.yaml
  - deploy: each-call.pipeline.yaml
  - start: {definition: one, variables: {name: c}}
    refused: [name]
  - start: {definition: each-call, variables: {names: [c]}}
  - advance: PT1M
  - expect: {instances: 1, state: failed}
---
name: cancelling a run cancels the runs that it called, and it cannot be retried
steps:
  - deploy: one.pipeline.yaml
  - deploy: each-call.pipeline.yaml
  - start: {definition: each-call, variables: {names: [a, b]}}
  - cancel: 1
  - expect: {instance: 3, state: cancelled}
  - retry: 1
    refused: true
---
name: a retried run keeps what its failed attempts have cost
steps:
  - deploy: one.pipeline.yaml
  - start: {definition: one, variables: {name: a}}
  - fail: {node: ask, message: busy, cost: 1, tokens: 2}
  - retry: 1
  - complete: {node: ask, cost: 2, tokens: 3}
  - expect: {state: completed, cost: 3, tokens: 5}
  - retry: 1
    refused: true
