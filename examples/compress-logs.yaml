# yaml-language-server: $schema=../docs/pipeline.schema.json
#
# Compresses the old logs under a folder, four at a time. Killed half way, `perdure work` does the rest.
#
#   perdure run compress-logs.yaml --var folder=/var/log/myapp
pipeline: compress-logs
inputs:
  folder: {type: text, required: true}
  olderThanDays: {type: number, default: 7}
steps:
  - id: find
    bodyKey: shell
    with: {run: "cd {{ folder }} && find . -type f -name '*.log' -mtime +{{ olderThanDays }}"}
    outputKey: listing

  - id: split # a shell step gives text, and `forEach` takes a list
    after: [find]
    bodyKey: condition
    with:
      expression: if listing = "" then [] else split(listing, "\n")
    outputKey: files

  - id: compress
    kind: forEach
    after: [split]
    iterableKey: files
    itemKey: file
    concurrency: 4
    bodyKey: shell
    with:
      cwd: "{{ folder }}"
      run: |
        set -e
        # After a crash, this file may be done already.
        if [ -e {{ file }} ]; then gzip -f {{ file }}; fi
        wc -c <{{ file }}.gz
    retry: {maxAttempts: 2}
    outputKey: sizes

  - id: total
    after: [compress]
    bodyKey: condition
    with:
      expression: sum(append(for size in sizes return number(size, null, null), 0))
    outputKey: compressedBytes
