#!/usr/bin/env bash
# Generates requests from our own OpenAPI document, and fails at any 5xx or any answer outside it.
set -euo pipefail

if [ $# -ne 2 ]; then
  echo "usage: $0 PERDURE SCHEMATHESIS" >&2
  exit 2
fi
perdure=$(realpath "$1")
schemathesis=$(realpath "$2")
examples=$(realpath "$(dirname "$0")/../examples")
folder=$(mktemp -d)
cd "$folder"

# With no --allow and no --exec it runs nothing, whatever is deployed or started. Its store goes with the folder.
echo '{pipeline: think, steps: [{id: go, kind: trigger, manual: true}, {id: think, after: [go], bodyKey: think}]}' >pipeline.yaml
mkfifo first-line
"$perdure" serve --json --listen 127.0.0.1:0 --directory "$examples/directory.yaml" \
  "$examples/order.bpmn" "$examples/expense.json" pipeline.yaml >first-line &
server=$!
trap 'kill $server; wait $server; rm -rf "$folder"' EXIT
url=$(head -n 1 first-line | cut -d '"' -f 4)

# So that small ids name something, and full answers are checked too.
for _ in 1 2 3; do
  for start in "order --var total=1" 'order --vars {"items":[{"price":2000,"quantity":1}]}' "expense --var amount=900" think; do
    read -ra words <<<"$start"
    "$perdure" --server "$url" --actor u1 start "${words[@]}" >/dev/null
  done
done
"$perdure" --server "$url" cc 1 --to u2 >/dev/null
"$perdure" --server "$url" job throw 1 UNCAUGHT >/dev/null

# The event stream has no end. `wait` is left out of the document, since a generated one could take minutes.
python3 - "$url" >openapi.json <<'PYTHON'
import json, sys, urllib.request

document = json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(sys.argv[1] + "/api/v1/openapi.json"))
del document["paths"]["/api/v1/events"]
for operation in (operation for path in document["paths"].values() for operation in path.values()):
    operation["parameters"] = [one for one in operation["parameters"] if one.get("name") != "wait"]
    for one in operation["parameters"]:
        if one.get("in") == "path":
            known = {"definition": ["order", "think"], "action": ["claim"], "trigger": ["go"]}.get(one["name"], [1, 2, 3, 4])
            one["examples"] = {str(value): {"value": value} for value in known}
    body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
    body.get("schema", {}).get("properties", {}).pop("wait", None)
json.dump(document, sys.stdout)
PYTHON

NO_PROXY=127.0.0.1 no_proxy=127.0.0.1 "$schemathesis" run openapi.json --url "$url" \
  --checks not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance \
  --phases examples,fuzzing --max-examples "${EXAMPLES:-10}" --seed "${SEED:-1}" --generation-database none --max-redirects 0
"$perdure" --server "$url" verify
