name: each item waits by its own key, and only the assignee passes the gate
steps:
  - deploy: each-wait.pipeline.yaml
  - start: {definition: each-wait, variables: {ids: [1, 2], owner: u1}}
  - publish: {name: done, key: "2", variables: {n: 20}}
    outcome: delivered
  - publish: {name: done, key: "1", variables: {n: 10}}
  - expect: {tasks: {sign: [u1]}, variables: {heard: [{n: 10}, {n: 20}], n: null}}
  - act: {node: sign, actor: u2}
    refused: true
  - act: {node: sign, actor: u1}
  - expect: {state: completed, variables: {verdict: {decision: approved, reason: null}}}
---
name: a retry gives a suspended step its whole time again
steps:
  - deploy: each-wait.pipeline.yaml
  - start: {definition: each-wait, variables: {ids: [], owner: u1}}
  - advance: PT1H1S
  - expect: {state: failed, tasks: {}}
  - retry: 1
  - advance: PT59M
  - expect: {state: active, tasks: {sign: [u1]}, passed: {sign: 0}}
  - advance: PT2M
  - expect: {state: failed}
---
name: a missing assignee fails the gate, which is not opened to anyone instead
steps:
  - deploy: each-wait.pipeline.yaml
  - start: {definition: each-wait, variables: {ids: []}}
  - expect: {state: failed, tasks: {}}
---
name: a suspended run's message is held until it resumes
steps:
  - deploy: each-wait.pipeline.yaml
  - start: {definition: each-wait, variables: {ids: [1], owner: u1}}
  - suspend: 1
  - publish: {name: done, key: "1"}
    outcome: held
  - resume: 1
  - expect: {waiting: [sign], held: 0}
