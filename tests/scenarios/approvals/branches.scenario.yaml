name: a countersign that begins in another branch does not hide a dissent
steps:
  - deploy: two-votes.flow.json
  - start: {definition: two-votes, actor: u1}
  - act: {node: a, actor: u2, action: disagree}
  - act: {node: prep, actor: u4}
  - act: {node: a, actor: u3}
  - expect: {tasks: {redo: [u1], b: [u5, u6]}}
---
name: a dissent in another branch is not this countersign's
steps:
  - deploy: two-votes.flow.json
  - start: {definition: two-votes, actor: u1}
  - act: {node: prep, actor: u4}
  - act: {node: b, actor: u5, action: disagree}
  - act: {node: a, actor: u2}
  - act: {node: a, actor: u3}
  - expect: {tasks: {pay: [clerk], b: [u6]}}
---
name: the last action before an inclusive join names the next actor
steps:
  - deploy: {file: incl.bpmn, open_routing: true}
  - start: {definition: incl, actor: u1}
  - act: {node: a, actor: u2}
  - act: {node: b, actor: u3}
  - act: {node: c, actor: u4, variables: {tf_nextNodeOperator: u8}}
  - expect: {tasks: {d: [u8]}}
---
name: a steer that waits at an inclusive join does not count twice
steps:
  - deploy: {file: incl-short.bpmn, open_routing: true}
  - start: {definition: incl-short, actor: u1}
  - act: {node: a, actor: u2, variables: {tf_nextNodeOperator: u9}}
  - act: {node: b, actor: u9}
  - expect: {tasks: {d: [u5]}}
---
name: a task that waits for the directory is still the first
directory: {users: {u2: {roles: [a]}}}
steps:
  - deploy: first.flow.json
  - start: {definition: first, actor: u1}
  - act: {node: b, actor: u3, action: return-to-initiator}
  - expect: {tasks: {a: [u1]}}
---
name: a return does not cross a fork that has one branch
steps:
  - deploy: thin.flow.json
  - start: {definition: thin, actor: u1}
  - act: {node: a, actor: u2}
  - act: {node: b, actor: u3, action: return}
    refused: true
