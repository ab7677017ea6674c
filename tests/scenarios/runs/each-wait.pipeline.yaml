pipeline: each-wait
suspendedStepTimeout: PT1H
steps:
  - {id: hear, kind: forEach, iterableKey: ids, bodyKey: wait, with: {message: done, key: "{{ item }}"}, outputKey: heard}
  - {id: sign, after: [hear], bodyKey: human.gate, with: {assignee: "{{ owner }}"}, outputKey: verdict}
