pipeline: patient
suspendedStepTimeout: PT1H
steps:
  - {id: ask, bodyKey: human.gate, with: {candidateGroups: auditors}, continueOnFail: true}
