name: one token is mended and retried, and the other keeps its incident
steps:
  - deploy: each-job.bpmn
  - start: {definition: each-job, variables: {items: [good, []]}}
  - fail: each
  - set: {variables: {item: mended}, node: each, nth: 2}
  - retry: {node: each, nth: 2}
  - expect: {incidents: {each: job}, variables: {item: null}}
  - retry: {node: each, nth: 2}
    refused: [no incident]
  - complete: {node: each, nth: 2}
  - retry: {node: each}
  - complete: each
  - expect: {state: completed}
