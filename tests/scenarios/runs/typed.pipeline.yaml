pipeline: typed
steps:
  - {id: pick, kind: router, bodyKey: condition, with: {expression: n + 1}, outputKey: next}
  - {id: add, after: [{step: pick, route: 2}], bodyKey: count, outputKey: n, reducer: sum, retry: {maxAttempts: 3}}
  - {id: other, after: [{step: pick, route: 3}], bodyKey: count}
