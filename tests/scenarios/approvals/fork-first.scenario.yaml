name: after a return to the initiator only the first task is open, and the other branches follow it
steps:
  - deploy: fork-first.flow.json
  - start: {definition: fork-first, actor: u1}
  - act: {node: b, actor: u3, action: return-to-initiator}
  - expect: {waiting: [a], tasks: {a: [u1]}, incidents: {}}
  - act: {node: a, actor: u1}
  - expect: {waiting: [b, job], tasks: {b: [u3]}}
  - complete: job
  - act: {node: b, actor: u3}
  - act: {node: c, actor: u4, action: return-to-initiator}
  - act: {node: a, actor: u1, action: return-to-initiator}
  - expect: {waiting: [a]}
  - act: {node: a, actor: u1}
  - expect: {waiting: [b, job]}
  - complete: job
  - act: {node: b, actor: u3}
  - act: {node: c, actor: u4}
  - expect: {state: completed}
---
name: with no join, the approver who returned it is still asked
steps:
  - deploy: no-join.flow.json
  - start: {definition: no-join, actor: u1}
  - act: {node: b, actor: u3, action: return-to-initiator}
  - act: {node: a, actor: u1}
  - expect: {state: active, tasks: {b: [u3]}}
---
name: a jump from the first task cancels the branches that were to follow it
steps:
  - deploy: {file: fork-first.flow.json, open_routing: true}
  - start: {definition: fork-first, actor: u1}
  - act: {node: b, actor: u3, action: return-to-initiator}
  - act: {node: a, actor: u1, action: jump, to: c}
  - act: {node: c, actor: u4}
  - expect: {state: completed}
---
name: branches of outer scopes follow too, however the task ends, and a job that was done before it is not repeated
steps:
  - deploy: first-inside.bpmn
  - start: {definition: first-inside, actor: u1}
  - complete: once
  - complete: prepare
  - complete: slow
  - act: {node: b, actor: u3, action: return-to-initiator}
  - expect: {waiting: [a]}
  - advance: PT1H
  - expect: {waiting: [b, slow]}
  - complete: slow
  - complete: b
  - expect: {waiting: [c], passed: {once: 1, slow: 2}}
