pipeline: rerun-soft
steps:
  - {id: soft, kind: router, bodyKey: work, continueOnFail: true}
  - {id: routed, after: [{step: soft, route: fine}], bodyKey: work}
  - {id: early, after: [soft], bodyKey: work}
  - {id: notify, after: [early], bodyKey: work, with: {text: "{{ errors.soft }}"}}
  - {id: late, after: [soft], bodyKey: work}
  - {id: meet, kind: join, after: [soft, routed, notify, late]}
