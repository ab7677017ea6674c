pipeline: pay
steps:
  - {id: charge, bodyKey: charge, idempotent: false}
