name: throws in one scope share one order, and each waits for all that it covers
steps:
  - deploy: two-throws.bpmn
  - start: two-throws
  - complete: a
  - complete: b
  - complete: c
  - expect: {waiting: [undo-c]}
  - complete: undo-c
  - expect: {waiting: [undo-b, after-only-c]}
  - complete: undo-b
  - expect: {waiting: [undo-a, after-only-c]}
  - complete: undo-a
  - expect: {waiting: [after-one, after-other, after-only-c], passed: {undo-a: 1, undo-b: 1, undo-c: 1}}
