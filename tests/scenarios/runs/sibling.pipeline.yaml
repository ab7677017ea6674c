pipeline: sibling
steps:
  - {id: lint, bodyKey: lint, continueOnFail: true}
  - {id: build, bodyKey: build, retry: {maxAttempts: 2, initialDelay: PT0S}}
