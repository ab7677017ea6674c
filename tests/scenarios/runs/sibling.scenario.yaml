name: continueOnFail forgives a step's own failure, and does not shield it from the run's
steps:
  - deploy: sibling.pipeline.yaml
  - start: sibling
  - fail: build
  - fail: build
  - expect: {state: failed, waiting: [], variables: {errors: null}}
  - retry: 1
  - expect: {state: active, waiting: [lint, build]}
