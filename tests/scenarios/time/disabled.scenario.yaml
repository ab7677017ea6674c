name: a start date that passes while the definition is disabled starts nothing
steps:
  - deploy: disabled-date.bpmn
  - disable: dated
  - advance: P2D
  - enable: dated
  - disable: dated
  - enable: dated
  - advance: P1D
  - expect: {instances: 0}
---
name: one that has not passed still fires
steps:
  - deploy: disabled-date.bpmn
  - disable: dated
  - advance: PT1H
  - enable: dated
  - advance: P1D
  - expect: {instances: 1}
---
name: a cycle keeps its count over disable, and its period begins again
steps:
  - deploy: disabled-count.bpmn
  - advance: PT2H30M
  - disable: counted
  - advance: P1D
  - enable: counted
  - advance: PT59M
  - expect: {instances: 2}
  - advance: PT10H
  - expect: {instances: 3}
---
name: a cycle with a start does not fire twice at one instant
steps:
  - deploy: disabled-start.bpmn
  - advance: PT1H
  - disable: started
  - enable: started
  - expect: {instances: 1}
  - advance: PT10H
  - expect: {instances: 3}
