name: four files at a time, and a crash repeats none that is done
steps:
  - deploy: compress-logs.yaml
  - start: {definition: compress-logs, variables: {folder: logs}}
  - complete: {node: find, output: "./a.log\n./b.log\n./c d.log\n./e.log\n./f.log"}
  - expect: {waiting: [compress, compress, compress, compress]}
  - complete: {node: compress, nth: 2, output: "20"}
  - complete: {node: compress, output: "10"}
  - restart: {}
  - expect: {waiting: [compress, compress, compress]}
  - complete: {node: compress, output: "30"}
  - complete: {node: compress, output: "40"}
  - complete: {node: compress, output: "50"}
  - expect: {state: completed, variables: {sizes: ["10", "20", "30", "40", "50"], compressedBytes: 150}}
---
name: a folder with no old logs is no failure
steps:
  - deploy: compress-logs.yaml
  - start: {definition: compress-logs, variables: {folder: logs}}
  - complete: {node: find, output: ""}
  - expect: {state: completed, variables: {files: [], compressedBytes: 0}}
