# yaml-language-server: $schema=../docs/pipeline.schema.json
#
# Archives a folder every night, proves that the archive can be read, and only then removes old ones.
# Set the defaults below, and then:
#
#   perdure deploy backup.yaml
#   perdure work --wait 30m        # from cron, as often as you like: a night that was missed is made up once
#   perdure run backup.yaml        # or one now
pipeline: backup
inputs:
  source: {type: text, default: data}
  target: {type: text, default: backups}
  keepDays: {type: number, default: 14}
steps:
  - {id: nightly, kind: trigger, schedule: "30 2 * * *", timezone: Europe/Berlin}
  - {id: byHand, kind: trigger, manual: true}

  - id: archive
    after: [nightly, byHand]
    bodyKey: shell
    with:
      run: |
        set -e
        mkdir -p {{ target }}
        file={{ target }}/backup-$(date -u +%Y%m%dT%H%M%SZ).tar.gz
        tar -czf "$file.part" -C {{ source }} .
        mv "$file.part" "$file"
        echo "$file"
    outputKey: archive
    timeout: PT2H
    retry: {maxAttempts: 3, backoff: linear, initialDelay: PT5M}

  - id: verify
    after: [archive]
    bodyKey: shell
    with: {run: "tar -tzf {{ archive }} >/dev/null"}

  - id: prune
    after: [verify]
    bodyKey: shell
    with: {run: "find {{ target }} -maxdepth 1 -name 'backup-*.tar.gz*' -mtime +{{ keepDays }} -print -delete"}
    outputKey: removed
    continueOnFail: true # the backup is good, whether or not old ones could be removed
