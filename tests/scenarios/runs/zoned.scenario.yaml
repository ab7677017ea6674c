name: previous is when the run before was due, over days that were switched off or missed
now: 2030-01-01T12:00:00Z
steps:
  - deploy: zoned.pipeline.yaml
  - advance: P1D
  - expect: {variables: {span: {due: "2030-01-02T00:00:00Z", previous: null}}}
  - disable: {definition: zoned, trigger: morning}
  - advance: P2D
  - enable: {definition: zoned, trigger: morning}
  - expect: {instances: 1}
  - advance: P1D
  - expect: {instance: 2, variables: {span: {due: "2030-01-05T00:00:00Z", previous: "2030-01-02T00:00:00Z"}}}
  - restart: {after: P3D}
  - expect: {instances: 3}
  - expect: {instance: 3, variables: {span: {due: "2030-01-06T00:00:00Z", previous: "2030-01-05T00:00:00Z"}}}
---
name: a disabled or undeployed pipeline makes nothing up when it is back
steps:
  - deploy: zoned.pipeline.yaml
  - disable: zoned
  - advance: P2DT1H
  - enable: zoned
  - undeploy: zoned
  - advance: P2D
  - deploy: zoned.pipeline.yaml
  - expect: {instances: 0}
  - advance: P1D
  - expect: {instances: 1}
