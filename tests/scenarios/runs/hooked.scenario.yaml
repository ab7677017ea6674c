name: an explicit start begins only at a manual trigger
steps:
  - deploy: hooked.pipeline.yaml
  - start: {definition: hooked, at: hook}
    refused: [hook, not manual]
  - start: {definition: hooked, at: tagged}
    refused: [tagged, not manual]
  - start: {definition: hooked, at: byHand}
  - start: {definition: hooked, at: hook, operator: true}
  - expect: {instances: 2, passed: {byHand: 1, hook: 1}}
---
name: a list in match takes each of its items, and an equal list
steps:
  - deploy: hooked.pipeline.yaml
  - signal: {name: Tagged, variables: {tags: [b, a]}}
  - signal: {name: Tagged, variables: {tags: [a]}}
  - expect: {instances: 0}
  - signal: {name: Tagged, variables: {tags: [a, b]}}
  - signal: {name: Tagged, variables: {tags: b}}
  - expect: {instances: 2}
