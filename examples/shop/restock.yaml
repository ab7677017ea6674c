pipeline: restock
inputs:
  supplier: {type: text, required: true}
steps:
  - {id: stock, bodyKey: count-stock}
  - {id: sales, bodyKey: sum-sales}
  - {id: forecast, after: [stock, sales], bodyKey: forecast, outputKey: wanted, retry: {maxAttempts: 3, initialDelay: PT0.2S}}
  - {id: quotes, kind: forEach, after: [forecast], iterableKey: wanted, bodyKey: quote, outputKey: prices}
  - {id: known, kind: router, after: [quotes], bodyKey: condition, with: {expression: 'if supplier = "pottery" then "new" else "known"'}}
  - {id: review, after: [{step: known, route: new}], bodyKey: human.gate, with: {assignee: buyer}, outputKey: verdict, awaitApproval: true}
  - {id: decide, kind: router, after: [review], bodyKey: condition, with: {expression: verdict.decision}}
  - {id: purchase, kind: join, after: [{step: known, route: known}, {step: decide, route: approved}], bodyKey: purchase, idempotent: false}
  - {id: done, kind: terminal, after: [purchase, {step: decide, route: rejected}]}
