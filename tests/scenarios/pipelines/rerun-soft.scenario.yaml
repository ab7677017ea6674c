name: retry runs a step anew that the run had gone on without, and what has settled after it stands
steps:
  - deploy: rerun-soft.pipeline.yaml
  - start: rerun-soft
  - fail: {node: soft, message: first}
  - complete: early
  - fail: notify
  - expect: {state: failed}
  - retry: 1
  - expect: {waiting: [soft, notify], skipped: [routed], variables: {errors: {soft: first}}}
  - complete: {node: soft, route: fine}
  - expect: {waiting: [notify, late], skipped: [routed], variables: {errors: {}}}
  - complete: late
  - expect: {waiting: [notify], passed: {meet: 0}}
  - complete: notify
  - expect: {state: completed, passed: {soft: 1, early: 1, meet: 1}}
---
name: such a step can fail again, at each retry
steps:
  - deploy: rerun-soft.pipeline.yaml
  - start: rerun-soft
  - fail: {node: soft, message: first}
  - complete: early
  - fail: notify
  - expect: {state: failed}
  - retry: 1
  - expect: {waiting: [soft, notify], skipped: [routed], variables: {errors: {soft: first}}}
  - fail: {node: soft, message: second}
  - expect: {waiting: [notify, late], variables: {errors: {soft: second}}}
  - complete: notify
  - fail: late
  - retry: 1
  - expect: {waiting: [soft]}
  - fail: {node: soft, message: third}
  - complete: late
  - expect: {state: completed, passed: {meet: 1}, variables: {errors: {soft: third}}}
