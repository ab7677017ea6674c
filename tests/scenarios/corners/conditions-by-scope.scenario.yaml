name: a write reaches the conditions under its scope, whether they are fewer than its tokens or more
steps:
  - deploy: conditions-by-scope.bpmn
  - start: {definition: batch, variables: {all: false, items: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]}}
  - complete: {node: work, nth: 12, variables: {item: done}}
  - expect: {passed: {done: 1, each: 1}}
  - complete: {node: work, variables: {all: true}}
  - expect: {passed: {done: 12, each: 2}}
  - complete: {node: work, variables: {last: bad}}
  - expect: {state: completed, passed: {stop: 1}}
