name: a forgiven step that a retry runs anew is cancelled like any other by the run's failure, and by its terminal
steps:
  - deploy: upstream.pipeline.yaml
  - start: upstream
  - fail: {node: lint, message: untidy}
  - complete: build
  - fail: ship
  - retry: 1
  - expect: {waiting: [lint, ship]}
  - fail: ship
  - expect: {state: failed, waiting: []}
  - retry: 1
  - expect: {waiting: [lint, ship]}
  - complete: ship
  - expect: {state: completed, waiting: [], passed: {lint: 0, build: 1}, variables: {errors: {lint: untidy}}}
