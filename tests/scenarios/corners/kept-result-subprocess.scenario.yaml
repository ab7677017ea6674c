name: a result kept during suspension goes before a message for an event subprocess
steps:
  - deploy: kept-result-subprocess.bpmn
  - start: p
  - take: t
  - suspend: 1
  - complete: {node: t, variables: {v: 1}}
  - publish: a
  - resume: 1
  - expect: {passed: {t: 1}, variables: {v: 1}}
