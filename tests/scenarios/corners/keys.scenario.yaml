name: a version with instances derives the key that the latest cannot, for a held message too
steps:
  - deploy: keys.bpmn
  - start: {definition: keys, variables: {orderId: 7}}
  - start: {definition: keys, variables: {orderId: 8}}
  - complete: bill
  - publish: {name: paid, variables: {orderId: 8}}
    outcome: held
  - deploy: keys-v2.bpmn
  - publish: {name: paid, variables: {orderId: 7}}
    outcome: delivered
  - complete: bill
  - expect: {instance: 2, state: completed, held: 0}
---
name: the subscription derives the key if the correlation properties give none
steps:
  - deploy: keys-by-property.bpmn
  - start: {definition: keys, variables: {orderId: 7}}
  - complete: bill
  - publish: {name: paid, variables: {order: {id: 9}, orderId: 7}}
    outcome: held
  - publish: {name: paid, variables: {orderId: 7}}
    outcome: delivered
---
name: a subscription that gives the empty text leaves the instance's key
steps:
  - deploy: keys.bpmn
  - start: {definition: keys, key: mine, variables: {orderId: ""}}
  - complete: bill
  - publish: {name: paid, key: other}
    outcome: held
  - publish: {name: paid, key: mine}
    outcome: delivered
