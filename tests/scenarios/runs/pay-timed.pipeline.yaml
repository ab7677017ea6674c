pipeline: pay-timed
steps:
  - {id: call, bodyKey: pipeline, with: {id: pay-inner}, timeout: PT1M, retry: {maxAttempts: 3}}
