# yaml-language-server: $schema=../docs/pipeline.schema.json
#
# Releases the Git repository that you are in: tests, a source archive, a second pair of eyes, and a pushed tag.
#
#   perdure run release.yaml --var version=1.4.0
#   perdure task approve 4 --actor ann --comment 'the notes are right'
#   perdure work
#
# A version with one dot would be read as a number, so quote it: --var 'version="1.4"'.
# Keep perdure.db and dist/ in .gitignore.
pipeline: release
suspendedStepTimeout: P3D # a release that nobody has looked at by then is stale
inputs:
  version: {type: text, required: true}
  remote: {type: text, default: origin}
steps:
  - id: commit # noted now, so that what is tagged after the review is what was tested
    bodyKey: shell
    with:
      run: |
        set -e
        if git rev-parse -q --verify "refs/tags/v{{ version }}" >/dev/null; then
          echo "v{{ version }} is tagged already" >&2; exit 1
        fi
        git diff --stat --exit-code HEAD >&2 || { echo "commit these changes first" >&2; exit 1; }
        git rev-parse HEAD
    outputKey: commit

  - id: test
    after: [commit]
    bodyKey: shell
    with: {run: make test >&2}
    timeout: PT30M

  - id: archive
    after: [commit]
    bodyKey: shell
    with:
      run: |
        set -e
        mkdir -p dist
        git archive --output "dist/{{ version }}.tar.gz" {{ commit }}
        sha256sum "dist/{{ version }}.tar.gz"
    outputKey: checksum

  - {id: review, after: [test, archive], bodyKey: human.gate, outputKey: verdict}
  - {id: decide, kind: router, after: [review], bodyKey: condition, with: {expression: verdict.decision}}

  - id: tag
    after: [{step: decide, route: approved}]
    bodyKey: shell
    with:
      run: git tag --annotate --message {{ checksum }} "v{{ version }}" {{ commit }}
    idempotent: false # after a crash here, someone must look before it runs again

  - id: push
    after: [tag]
    bodyKey: shell
    with:
      run: git push -- {{ remote }} "refs/tags/v{{ version }}"
    timeout: PT2M
    retry: {maxAttempts: 4, initialDelay: PT5S}

  - {id: done, kind: terminal, after: [push, {step: decide, route: rejected}]}
