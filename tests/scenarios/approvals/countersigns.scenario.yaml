name: in turn, the initiator is left out and cannot be brought in, and an added signer goes last
steps:
  - deploy: in-turn.flow.json
  - start: {definition: in-turn, actor: u1, variables: {panel: [u1, u2, u3, u2]}}
  - act: {node: apply, actor: u1}
  - act: {node: vote, actor: u2, action: add-actor, to: u1}
    refused: true
  - act: {node: vote, actor: u2, action: transfer, to: u1}
    refused: true
  - act: {node: vote, actor: u2, action: add-actor, to: u3}
    refused: true
  - act: {node: vote, actor: u2, action: add-actor, to: u4}
  - act: {node: vote, actor: u2, action: add-actor, to: u5}
  - act: {node: vote, actor: u2, variables: {a: 1}}
  - expect: {tasks: {vote: [u3]}, waiting: [vote], variables: {a: 1}}
  - act: {node: vote, actor: u3, action: remove-actor, to: u2}
    refused: true
  - act: {node: vote, actor: u3}
  - expect: {tasks: {vote: [u4]}}
  - act: {node: vote, actor: u4, action: remove-actor, to: u5}
  - expect: {tasks: {sign: [manager]}, passed: {vote: 2}}
---
name: in turn, a signer who removes themselves hands the turn on, unless they are the last
steps:
  - deploy: in-turn.flow.json
  - start: {definition: in-turn, actor: u1, variables: {panel: "u2, u3, u4"}}
  - act: {node: apply, actor: u1}
  - act: {node: vote, actor: u2, action: remove-actor, to: u2}
  - expect: {tasks: {vote: [u3]}}
  - act: {node: vote, actor: u3, action: claim}
  - act: {node: vote, actor: u3, action: transfer, to: u2}
  - act: {node: vote, actor: u2, action: release}
  - act: {node: vote, actor: u2}
  - act: {node: vote, actor: u4, action: remove-actor, to: u4}
    refused: true
  - act: {node: vote, actor: u4}
  - expect: {tasks: {sign: [manager]}, passed: {vote: 2}}
---
name: a panel of the initiator alone is no-actor
steps:
  - deploy: in-turn.flow.json
  - start: {definition: in-turn, actor: u1, variables: {panel: [u1]}}
  - act: {node: apply, actor: u1}
  - expect: {incidents: {vote: no-actor}}
---
name: removing a signer can meet a ratio, and a return opens it for those left
steps:
  - deploy: at-once.flow.json
  - start: {definition: at-once, actor: u1}
  - act: {node: apply, actor: u1}
  - act: {node: vote, actor: u2, action: disagree}
  - expect: {waiting: [vote, vote], variables: {countersignDisagreeFlag: 1}}
  - act: {node: vote, actor: u3, action: remove-actor, to: u4}
  - expect: {tasks: {sign: [manager]}, passed: {vote: 1}}
  - act: {node: sign, actor: manager, action: add-actor, to: u1}
    refused: true
  - act: {node: sign, actor: manager, action: disagree}
    refused: true
  - act: {node: sign, actor: manager, action: return}
  - expect: {tasks: {vote: [u2, u3]}, variables: {countersignDisagreeFlag: 0}}
---
name: a handler's people sign in turn, a veto ends it, and the next handler follows who vetoed
directory: {users: {u1: {department: a}, u3: {department: b}}, departments: {a: {leaders: [u2, u3, u4]}, b: {leaders: [manager]}}}
steps:
  - deploy: leadvote.flow.json
  - start: {definition: leadvote, actor: u1}
  - act: {node: vote, actor: u2}
  - act: {node: vote, actor: u3, action: disagree}
  - expect: {tasks: {next: [manager]}, variables: {countersignDisagreeFlag: 1}}
  - act: {node: next, actor: manager}
  - act: {node: open, actor: u7, action: claim}
  - expect: {tasks: {open: [u7]}}
  - act: {node: open, actor: u8}
    refused: true
  - act: {node: open, actor: u7, action: release}
  - act: {node: open, actor: u8, action: return}
  - act: {node: next, actor: manager, action: return-to-initiator}
  - expect: {tasks: {vote: [u1]}}
---
name: a suspended countersign takes no action and goes on after a resume
steps:
  - deploy: at-once.flow.json
  - start: {definition: at-once, actor: u1}
  - act: {node: apply, actor: u1}
  - act: {node: vote, actor: u2}
  - suspend: 1
  - act: {node: vote, actor: u3}
    refused: true
  - resume: 1
  - act: {node: vote, actor: u3}
  - expect: {tasks: {sign: [manager]}}
---
name: a rejection ends a multi-instance task
steps:
  - deploy: each-in-turn.bpmn
  - start: {definition: each-in-turn, actor: u1, variables: {panel: [u2, u3]}}
  - act: {node: apply, actor: u1}
  - act: {node: vote, actor: u2}
  - act: {node: vote, actor: u3, action: reject, variables: {why: cost}}
  - expect: {state: rejected, waiting: [], variables: {why: cost}}
