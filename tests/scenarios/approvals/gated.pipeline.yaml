pipeline: gated
steps:
  - {id: ask, bodyKey: human.gate, with: {assignee: 'u2,u3,applicant'}, outputKey: verdict}
  - {id: next, after: [ask], bodyKey: human.gate, with: {assignee: manager}}
