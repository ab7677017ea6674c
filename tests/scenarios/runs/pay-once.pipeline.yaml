pipeline: pay-once
steps:
  - {id: call, bodyKey: pipeline, with: {id: pay}, idempotent: false, continueOnFail: true}
