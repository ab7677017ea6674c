pipeline: upstream
steps:
  - {id: lint, bodyKey: lint, continueOnFail: true}
  - {id: build, after: [lint], bodyKey: build}
  - {id: ship, after: [build], bodyKey: ship}
  - {id: done, kind: terminal, after: [ship]}
