name: what a claim at a gate brings goes into that gate's output, and overwrites no other decision
steps:
  - deploy: gates.pipeline.yaml
  - start: gates
  - act: {node: first, actor: u1, action: reject}
  - act: {node: second, actor: u2, action: claim, variables: {verdict: forged}}
  - act: {node: second, actor: u2}
  - expect:
      variables:
        verdict: {decision: rejected, reason: null}
        opinion: {decision: approved, reason: null, verdict: forged}
---
name: a variable that contradicts the action at a gate is refused
steps:
  - deploy: gates.pipeline.yaml
  - start: gates
  - complete: {node: first, variables: {decision: rejected}}
    refused: [decision, reject]
  - act: {node: first, actor: u1, action: reject, variables: {decision: approved}}
    refused: true
  - act: {node: first, actor: u1, action: reject, variables: {decision: rejected}}
  - expect: {variables: {verdict: {decision: rejected, reason: null}}}
