pipeline: one
inputs:
  name: {type: text, required: true, options: [a, b]}
steps:
  - {id: ask, bodyKey: model, outputKey: answer}
