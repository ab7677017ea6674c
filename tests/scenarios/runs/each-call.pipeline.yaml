pipeline: each-call
steps:
  - id: all
    kind: forEach
    iterableKey: names
    concurrency: 2
    bodyKey: pipeline
    with: {id: one, inputs: {name: "{{ item }}"}}
    retry: {maxAttempts: 2, initialDelay: PT10S}
    timeout: PT1H
    outputKey: results
