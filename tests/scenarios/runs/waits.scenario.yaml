name: a timeout fails a gate and a wait as it fails any step
directory: {users: {u1: {roles: [auditors]}}}
steps:
  - deploy: impatient.pipeline.yaml
  - start: impatient
  - advance: PT59M
  - expect: {tasks: {ask: [u1]}}
  - advance: PT1M
  - expect: {tasks: {}, waiting: [reply], variables: {errors: {ask: it ran past its time limit}}}
  - advance: PT10M
  - expect: {state: failed}
---
name: an answer in time stops the clock
directory: {users: {u1: {roles: [auditors]}}}
steps:
  - deploy: impatient.pipeline.yaml
  - start: impatient
  - act: {node: ask, actor: u1}
  - publish: reply
  - advance: P2D
  - expect: {state: active, waiting: [file], variables: {errors: null}}
---
name: a timeout reaches a gate that waits for the directory
steps:
  - deploy: impatient.pipeline.yaml
  - start: impatient
  - advance: PT1H
  - expect: {waiting: [reply]}
---
name: a gate that waits for the directory counts as suspended
steps:
  - deploy: patient.pipeline.yaml
  - start: patient
  - fail: ask
  - advance: PT59M
  - expect: {state: active, waiting: [ask], tasks: {}}
  - advance: PT1M
  - expect: {state: failed}
---
name: finding its actors does not set a gate's clock back
steps:
  - deploy: patient.pipeline.yaml
  - start: patient
  - advance: PT40M
  - complete: {node: ask, output: [u1]}
  - expect: {tasks: {ask: [u1]}}
  - advance: PT20M
  - expect: {state: failed}
