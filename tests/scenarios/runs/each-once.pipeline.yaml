pipeline: each-once
steps:
  - id: pay
    kind: forEach
    iterableKey: bills
    bodyKey: pay
    idempotent: false
    retry: {maxAttempts: 2}
    timeout: PT1M
    continueOnFail: true
    outputKey: paid
  - {id: sum, kind: join, after: [pay], bodyKey: set, with: {value: "=1 + 1"}, outputKey: note}
