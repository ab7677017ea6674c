pipeline: hooked
steps:
  - {id: hook, kind: trigger, webhook: true}
  - {id: tagged, kind: trigger, event: Tagged, match: {tags: [a, b]}}
  - {id: byHand, kind: trigger, manual: true}
  - {id: build, after: [hook, tagged, byHand], bodyKey: build}
