name: no caller, at any depth, tries again a run whose non-idempotent step was interrupted
steps:
  - deploy: pay.pipeline.yaml
  - deploy: pay-inner.pipeline.yaml
  - deploy: pay-outer.pipeline.yaml
  - start: pay-outer
  - take: charge
  - restart: {}
  - advance: PT1M
  - expect: {instances: 3, state: active, waiting: [report]}
---
name: a reported failure is tried again, and an operator may repeat an interrupted call
steps:
  - deploy: pay.pipeline.yaml
  - deploy: pay-inner.pipeline.yaml
  - start: pay-inner
  - fail: charge
  - advance: PT1S
  - fail: {node: charge, panic: true}
  - expect: {instances: 3, state: failed}
  - retry: 1
  - fail: charge
  - advance: PT1S
  - expect: {instances: 5, state: active, waiting: [charge]}
---
name: a call that is not idempotent itself then fails its run, whatever continueOnFail says
steps:
  - deploy: pay.pipeline.yaml
  - deploy: pay-once.pipeline.yaml
  - start: pay-once
  - take: charge
  - restart: {}
  - expect: {state: failed}
---
name: a call that cannot start has failed an attempt
steps:
  - deploy: pay-inner.pipeline.yaml
  - start: pay-inner
  - advance: PT1S
  - expect: {instances: 1, state: active}
  - deploy: pay.pipeline.yaml
  - advance: PT2S
  - expect: {instances: 2, waiting: [charge]}
---
name: it fails its step once the attempts are used up
steps:
  - deploy: pay-inner.pipeline.yaml
  - start: pay-inner
  - advance: PT2.999S
  - expect: {state: active}
  - advance: PT0.001S
  - expect: {state: failed}
---
name: a call that runs past its time is tried again only if no payment is under way in it
steps:
  - deploy: pay.pipeline.yaml
  - deploy: pay-inner.pipeline.yaml
  - deploy: pay-timed.pipeline.yaml
  - start: pay-timed
  - advance: PT61S
  - expect: {instances: 5, state: active, waiting: [charge]}
  - take: charge
  - advance: PT10M
  - expect: {instances: 5, state: failed}
