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
