name: returns go back past a countersign, a decision handler and a job, and the way forward runs them again
steps:
  - deploy: long-way.flow.json
  - start: {definition: long-way, actor: u1}
  - act: {node: apply, actor: u1}
  - act: {node: check, actor: u3}
  - complete: book
  - complete: {node: route, output: route_vote}
  - act: {node: vote, actor: u4}
  - act: {node: vote, actor: u5, action: transfer, to: u7}
  - act: {node: vote, actor: u7, action: add-actor, to: u8}
  - act: {node: vote, actor: u7, action: remove-actor, to: u6}
  - act: {node: vote, actor: u7, action: disagree}
  - act: {node: vote, actor: u8}
  - act: {node: sign, actor: manager, action: return, variables: {note: again}}
  - expect: {tasks: {vote: [u4]}, variables: {note: again, countersignDisagreeFlag: 0}}
  - act: {node: vote, actor: u4}
  - expect: {tasks: {vote: [u7]}}
  - act: {node: vote, actor: u7, action: return}
  - expect: {tasks: {check: [u3]}, waiting: [check]}
  - act: {node: check, actor: u3, action: return}
  - act: {node: apply, actor: u1, action: return}
    refused: true
  - act: {node: apply, actor: u1}
  - expect: {tasks: {check: [u2, u3]}}
  - act: {node: check, actor: u2}
  - expect: {waiting: [book]}
  - complete: book
  - complete: {node: route, output: route_sign}
  - act: {node: sign, actor: manager, action: return}
  - expect: {tasks: {check: [u2]}}
---
name: a return follows the loop that was taken
steps:
  - deploy: loop.flow.json
  - start: {definition: loop, actor: u1}
  - act: {node: a, actor: u2}
  - act: {node: b, actor: u3, variables: {again: true}}
  - act: {node: a, actor: u2, action: transfer, to: u5}
  - act: {node: a, actor: u5}
  - act: {node: b, actor: u3, variables: {again: false}}
  - act: {node: c, actor: u4, action: return}
  - act: {node: b, actor: u3, action: return}
  - expect: {tasks: {a: [u5]}}
  - act: {node: a, actor: u5, action: return}
  - expect: {tasks: {b: [u3]}}
  - act: {node: b, actor: u3, action: return}
  - expect: {tasks: {a: [u2]}}
  - act: {node: a, actor: u2, action: return}
    refused: true
---
name: two edges out of a task are a fork, which no return crosses
steps:
  - deploy: implicit.flow.json
  - start: {definition: implicit, actor: u1}
  - act: {node: a, actor: u2}
  - act: {node: b, actor: u3, action: return}
    refused: true
---
name: a return cancels a task's timers, and opening the task again arms them anew
steps:
  - deploy: timed.bpmn
  - start: {definition: timed, actor: u1}
  - act: {node: apply, actor: u1}
  - advance: PT50M
  - act: {node: check, actor: u2, action: return}
  - advance: P2D
  - expect: {waiting: [apply]}
  - act: {node: apply, actor: u1}
  - act: {node: check, actor: u2}
  - advance: PT1M
  - act: {node: sign, actor: manager, action: return}
  - advance: PT59M
  - expect: {tasks: {check: [u2]}}
  - act: {node: check, actor: u2, action: transfer, to: u4}
  - advance: PT1M
  - expect: {tasks: {check: [u4], remind: [clerk]}}
  - act: {node: remind, actor: clerk, action: return}
    refused: true
  - act: {node: remind, actor: clerk, action: return-to-initiator}
  - advance: P2D
  - expect: {tasks: {apply: [u1]}}
---
name: after an interrupting timer a return goes to the last task that was done
steps:
  - deploy: timed.bpmn
  - start: {definition: timed, actor: u1}
  - act: {node: apply, actor: u1}
  - advance: P1D
  - act: {node: chase, actor: u3, action: return}
  - expect: {tasks: {apply: [u1], remind: [clerk]}}
---
name: a return from or to a multi-instance task takes it whole
steps:
  - deploy: each.bpmn
  - start: {definition: each, actor: u1, variables: {panel: [u2, u3]}}
  - act: {node: apply, actor: u1}
  - act: {node: vote, actor: u2}
  - act: {node: vote, actor: u3, action: return}
  - expect: {waiting: [apply], tasks: {apply: [u1]}}
  - act: {node: apply, actor: u1}
  - act: {node: vote, actor: u3}
  - act: {node: vote, actor: u2}
  - act: {node: sign, actor: manager, action: return}
  - expect: {tasks: {vote: [u2, u3]}}
  - advance: P1D
  - expect: {tasks: {sign: [manager]}}
---
name: a task that an operator completed returns to its actors
steps:
  - deploy: long-way.flow.json
  - start: {definition: long-way, actor: u1}
  - act: {node: apply, actor: u1}
  - complete: check
  - complete: book
  - complete: {node: route, output: route_sign}
  - act: {node: sign, actor: manager, action: return}
  - expect: {tasks: {check: [u2, u3]}}
---
name: a return to the initiator cancels a waiting handler and a countersign
steps:
  - deploy: {file: steered.flow.json, open_routing: true}
  - start: {definition: steered, actor: u1, variables: {big: true}}
  - act: {node: apply, actor: u1}
  - act: {node: left, actor: u2, action: return-to-initiator, variables: {big: false}}
  - expect: {waiting: [apply]}
  - complete: {node: right, output: [u3]}
    refused: true
  - act: {node: apply, actor: u1}
  - expect: {tasks: {sign: [manager]}}
