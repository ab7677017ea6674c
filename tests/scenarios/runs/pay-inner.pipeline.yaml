pipeline: pay-inner
steps:
  - {id: call, bodyKey: pipeline, with: {id: pay}, retry: {maxAttempts: 3}}
