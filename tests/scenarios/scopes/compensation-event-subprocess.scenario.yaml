name: each completed run of an event subprocess is undone, in the place where it completed
steps:
  - deploy: compensation-event-subprocess.bpmn
  - start: trip
  - publish: addNight
  - complete: night
  - complete: flight
  - publish: addNight
  - complete: night
  - complete: decide
  - expect: {waiting: [undo-night]}
  - complete: undo-night
  - expect: {waiting: [undo-flight]}
  - complete: undo-flight
  - expect: {waiting: [undo-night]}
  - complete: undo-night
  - expect: {state: completed, passed: {extra: 2, undo-night: 2, undo-flight: 1}}
