pipeline: pay-outer
steps:
  - {id: outer, bodyKey: pipeline, with: {id: pay-inner}, retry: {maxAttempts: 3}, continueOnFail: true}
  - {id: report, after: [outer], bodyKey: report}
