pipeline: gates
steps:
  - {id: first, bodyKey: human.gate, with: {assignee: u1}, outputKey: verdict}
  - {id: second, after: [first], bodyKey: human.gate, with: {assignee: u2}, outputKey: opinion}
