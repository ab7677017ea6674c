name: it runs at 02:30 in Berlin, and makes up once for nights that were missed
now: 2030-01-01T00:00:00Z
steps:
  - deploy: backup.yaml
  - advance: PT1H29M
  - expect: {instances: 0}
  - advance: PT1M
  - fail: {node: archive, message: No space left on device}
  - advance: PT5M
  - complete: {node: archive, output: backups/backup-1.tar.gz}
  - complete: verify
  - fail: {node: prune, message: Permission denied}
  - expect: {state: completed, variables: {errors: {prune: Permission denied}}}
  - restart: {after: P3D}
  - expect: {instances: 2, waiting: [archive]}
---
name: nothing is removed if the new archive cannot be read
steps:
  - deploy: backup.yaml
  - start: backup
  - complete: {node: archive, output: backups/backup-1.tar.gz}
  - fail: {node: verify, message: unexpected end of file}
  - expect: {state: failed, passed: {prune: 0}}
