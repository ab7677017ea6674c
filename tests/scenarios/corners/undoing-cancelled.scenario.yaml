name: what a cancelled compensation had not begun is left for the next throw, at any depth, and no handler runs twice
steps:
  - deploy: undoing-cancelled.bpmn
  - start: undoing-cancelled
  - complete: a
  - complete: b
  - complete: c
  - complete: log
  - expect: {waiting: [undo-c]}
  - signal: stop
  - expect: {waiting: [undo-b]}
  - complete: undo-b
  - complete: undo-a
  - expect: {state: completed, passed: {log: 1, undo-c: 0}}
