name: one item in flight at a crash fails the run
steps:
  - deploy: each-once.pipeline.yaml
  - start: {definition: each-once, variables: {bills: [1, 2, 3]}}
  - complete: pay
  - take: pay
  - take: pay
  - restart: {}
  - expect: {state: failed, waiting: [], incidents: {}, passed: {sum: 0}}
  - retry: 1
  - expect: {state: active, waiting: [pay, pay, pay]}
---
name: a reported failure is tried again, and an item that is out of attempts cancels the others
steps:
  - deploy: each-once.pipeline.yaml
  - start: {definition: each-once, variables: {bills: [1, 2]}}
  - fail: {node: pay, message: declined}
  - advance: PT1S
  - fail: {node: pay, message: declined}
  - expect: {state: completed, variables: {paid: null, note: "=1 + 1"}}
---
name: the time limit counts from the hand-out
steps:
  - deploy: each-once.pipeline.yaml
  - start: {definition: each-once, variables: {bills: [1]}}
  - advance: PT1H
  - take: pay
  - advance: PT59S
  - expect: {state: active}
  - advance: PT1S
  - expect: {state: failed}
  - complete: pay
    refused: true
---
name: what is no list fails the step
steps:
  - deploy: each-once.pipeline.yaml
  - start: {definition: each-once, variables: {bills: 1}}
  - expect: {state: completed, passed: {pay: 0, sum: 1}, variables: {paid: null}}
