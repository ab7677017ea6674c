name: a small expense needs only the applicant's leader, who can send it back
directory:
  users: {u1: {department: sales}}
  departments: {sales: {leaders: [manager]}}
steps:
  - deploy: expense.json
  - start: {definition: expense, actor: u1, variables: {amount: 80, f_ccActors: [u2]}}
  - act: {node: claim, actor: u1}
  - expect: {tasks: {review: [manager]}, copies: [u2]}
  - act: {node: review, actor: manager, action: return, comment: the receipt is missing}
  - act: {node: claim, actor: u1}
  - act: {node: review, actor: manager, action: transfer, to: deputy}
  - act: {node: review, actor: deputy}
  - act: {node: pay, actor: cashier}
  - expect: {state: completed, passed: {audit: 0}}
---
name: a large expense needs every auditor, and only its initiator can withdraw it
directory:
  users: {u1: {department: sales}}
  departments: {sales: {leaders: [manager]}}
steps:
  - deploy: expense.json
  - start: {definition: expense, actor: u1, variables: {amount: 4000}}
  - act: {node: claim, actor: u1}
  - act: {node: review, actor: manager}
  - complete: {node: audit, output: [auditor1, auditor2]}
  - expect: {tasks: {audit: [auditor1, auditor2]}}
  - act: {node: audit, actor: auditor2}
  - expect: {tasks: {audit: [auditor1]}}
  - withdraw: {instance: 1, actor: manager}
    refused: true
  - withdraw: {instance: 1, actor: u1}
  - expect: {state: withdrawn, tasks: {}}
---
name: with no directory the review waits, and with open routing the claim can jump past it
steps:
  - deploy: expense.json
  - start: {definition: expense, actor: u1}
  - act: {node: claim, actor: u1, action: jump, to: pay}
    refused: [open, routing]
  - act: {node: claim, actor: u1}
  - expect: {waiting: [review], tasks: {}}
  - deploy: {file: expense.json, open_routing: true}
  - start: {definition: expense, actor: u1}
  - suspend: 2
  - act: {node: claim, actor: u1}
    refused: [suspended]
  - resume: 2
  - act: {node: claim, actor: u1, action: jump, to: pay}
  - expect: {instance: 2, tasks: {pay: [cashier]}}
