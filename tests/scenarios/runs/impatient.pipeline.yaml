pipeline: impatient
steps:
  - {id: ask, bodyKey: human.gate, with: {candidateGroups: auditors}, timeout: PT1H, continueOnFail: true}
  - {id: reply, after: [ask], bodyKey: wait, with: {message: reply}, timeout: PT10M}
  - {id: file, after: [reply], bodyKey: file}
