name: an incident at an inclusive gateway stops no later token
steps:
  - deploy: inclusive-incident.bpmn
  - start: {definition: p, variables: {ok: false}}
  - complete: x
  - complete: {node: y, variables: {ok: true}}
  - expect: {waiting: [g, z]}
