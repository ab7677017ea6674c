name: a crash in mid-payment charges nobody twice
steps:
  - deploy: booking.bpmn
  - start: {definition: booking, key: 42, variables: {seats: 2}}
  - complete: {node: price, variables: {cents: 2400}}
  - publish: {name: confirmed, key: 42, variables: {card: valid}}
    outcome: delivered
  - take: charge
  - restart: {}
  - expect: {incidents: {charge: interrupted}}
  - complete: {node: charge, variables: {receipt: r-1}}
  - expect: {state: completed, passed: {charge: 1, booked: 1}}
