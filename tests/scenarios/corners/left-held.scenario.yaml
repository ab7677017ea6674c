name: what was held for a suspended instance is resolved again, in order, when that is cancelled
steps:
  - deploy: left-held.bpmn
  - publish: {name: m, key: a}
  - suspend: 1
  - publish: {name: m, key: a, variables: {n: 1}}
    outcome: held
  - publish: {name: m, key: a, variables: {n: 2}, queue: true}
    outcome: held
  - cancel: 1
  - expect: {instances: 2, held: 0, instance: 2, state: completed, variables: {n: 2}}
---
name: and so is what it leaves when it is resumed
steps:
  - deploy: left-held.bpmn
  - publish: {name: m, key: a}
  - suspend: 1
  - publish: {name: m, key: a, variables: {n: 1}}
    outcome: held
  - publish: {name: m, key: a, variables: {n: 2}, queue: true}
    outcome: held
  - resume: 1
  - expect: {state: completed, variables: {n: 1}}
  - expect: {instances: 2, held: 0, instance: 2, state: active, key: a, variables: {n: 2}}
