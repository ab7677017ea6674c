name: a steer passes a decision and a fork, beats a handler, and stops at a job
steps:
  - deploy: {file: steered.flow.json, open_routing: true}
  - start: {definition: steered, actor: u1, variables: {big: true}}
  - act: {node: apply, actor: u1, variables: {tf_nextNodeOperator: "u7, u8"}}
  - expect: {tasks: {left: [u7, u8], right: [u7, u8]}}
  - act: {node: left, actor: u7}
  - act: {node: right, actor: u8, variables: {tf_nextNodeOperator: [u9]}}
  - expect: {tasks: {sign: [u9]}}
  - act: {node: sign, actor: u9, variables: {tf_nextNodeOperator: u7}}
  - complete: book
  - expect: {tasks: {file: [clerk]}}
---
name: a steer passes a decision handler's incident and fills a countersign
steps:
  - deploy: {file: long-way.flow.json, open_routing: true}
  - start: {definition: long-way, actor: u1}
  - act: {node: apply, actor: u1}
  - act: {node: check, actor: u2, action: jump, to: route, variables: {tf_nextNodeOperator: [u7, u8]}}
  - complete: {node: route, output: nowhere}
  - retry: 1
  - complete: {node: route, output: route_vote}
  - act: {node: vote, actor: u7}
  - act: {node: vote, actor: u8}
  - expect: {tasks: {sign: [manager]}}
---
name: a steer cannot bring in an excluded initiator
steps:
  - deploy: {file: at-once.flow.json, open_routing: true}
  - start: {definition: at-once, actor: u1}
  - act: {node: apply, actor: u1}
  - act: {node: vote, actor: u2}
  - act: {node: vote, actor: u3, variables: {tf_nextNodeOperator: u1}}
  - expect: {incidents: {sign: no-actor}, tasks: {}}
---
name: a jump to the end completes, and one to the start begins again
steps:
  - deploy: {file: long-way.flow.json, open_routing: true}
  - start: {definition: long-way, actor: u1}
  - act: {node: apply, actor: u1}
  - act: {node: check, actor: u2, action: jump, to: start}
  - expect: {tasks: {apply: [u1]}}
  - act: {node: apply, actor: u1, action: jump, to: end}
  - expect: {state: completed}
---
name: a jump to a join passes it
steps:
  - deploy: {file: steered.flow.json, open_routing: true}
  - start: {definition: steered, actor: u1, variables: {big: true}}
  - act: {node: apply, actor: u1, action: jump, to: meet}
  - expect: {tasks: {sign: [manager]}}
---
name: a handler that fails three times is an incident, and an empty answer is no-actor
steps:
  - deploy: steered.flow.json
  - start: {definition: steered, actor: u1, variables: {big: true}}
  - act: {node: apply, actor: u1}
  - fail: right
  - fail: right
  - fail: right
  - expect: {incidents: {right: job}}
  - retry: 1
  - complete: {node: right, output: []}
  - expect: {incidents: {right: no-actor}}
  - retry: 1
  - complete: {node: right, output: [u3, u3, ""]}
  - expect: {tasks: {left: [u2], right: [u3]}}
---
name: a task that excludes the initiator does so when open to anyone, and in a role
directory: {users: {u1: {roles: [audit]}, u2: {roles: [audit]}}}
steps:
  - deploy: barred.bpmn
  - start: {definition: barred, actor: u1}
  - act: {node: open, actor: u1}
    refused: true
  - act: {node: open, actor: u1, action: claim}
    refused: true
  - act: {node: open, actor: u3, action: transfer, to: u1}
    refused: true
  - act: {node: open, actor: u3}
  - expect: {tasks: {pool: [u2]}}
---
name: a gate takes claims, copies and variables, and no return
steps:
  - deploy: gated.pipeline.yaml
  - start: {definition: gated, actor: u1}
  - expect: {tasks: {ask: [u1, u2, u3]}}
  - act: {node: ask, actor: u2, action: claim, variables: {tf_ccActors: "u5, ,u6"}}
  - act: {node: ask, actor: u3}
    refused: true
  - act: {node: ask, actor: u2, action: disagree}
    refused: true
  - act: {node: ask, actor: u2}
  - act: {node: next, actor: manager, action: return}
    refused: true
  - expect: {copies: [u5, u6], tasks: {next: [manager]}}
  - act: {node: next, actor: manager, action: reject}
  - expect: {state: completed}
