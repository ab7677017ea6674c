name: an approved release is tagged once, though the push fails at first
steps:
  - deploy: release.yaml
  - start: {definition: release, variables: {version: 1.4.0}}
  - complete: {node: commit, output: 9fceb02}
  - expect: {waiting: [test, archive]}
  - complete: {node: archive, output: "ab12  dist/1.4.0.tar.gz"}
  - complete: test
  - restart: {after: P1D}
  - act: {node: review, actor: ann, comment: the notes are right}
  - complete: tag
  - fail: {node: push, message: could not resolve host}
  - advance: PT5S
  - complete: push
  - expect: {state: completed, passed: {tag: 1}, variables: {verdict: {decision: approved, reason: the notes are right}}}
---
name: a rejected release is not tagged
steps:
  - deploy: release.yaml
  - start: {definition: release, variables: {version: 1.4.0}}
  - complete: {node: commit, output: 9fceb02}
  - complete: {node: archive, output: "ab12  dist/1.4.0.tar.gz"}
  - complete: test
  - act: {node: review, actor: ann, action: reject, comment: the notes are missing}
  - expect: {state: completed, skipped: [tag, push]}
---
name: a crash while tagging fails the run, and a retry asks for no second review
steps:
  - deploy: release.yaml
  - start: {definition: release, variables: {version: 1.4.0}}
  - complete: {node: commit, output: 9fceb02}
  - complete: {node: archive, output: "ab12  dist/1.4.0.tar.gz"}
  - complete: test
  - act: {node: review, actor: ann}
  - take: tag
  - restart: {}
  - expect: {state: failed}
  - retry: 1
  - expect: {state: active, waiting: [tag]}
