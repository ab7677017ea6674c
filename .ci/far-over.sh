#!/usr/bin/env bash
# Gives the binary input that is far over each limit, under a cap of 1 GiB on data, and prints how long each refusal took.
# Usage: far-over.sh PERDURE [all]. `all` adds the runaways that take a debug build too long.
set -euo pipefail
perdure=$(realpath "$1")
all=${2:-}
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
ulimit -d 1048576
failures=0

# expect NAME STATUS WORDS ARGUMENT…
expect() {
  local wanted=$2 words=$3 status=0 TIMEFORMAT="%R s, %U s computing: $1"
  shift 3
  rm -f perdure.db
  time timeout -s KILL "${SECONDS_EACH:-60}" "$perdure" "$@" >output 2>&1 || status=$?
  if [ "$status" != "$wanted" ] || ! grep -Eq "$words" output; then
    echo "  expected status $wanted and /$words/, found status $status and: $(head -c 400 output)"
    failures=$((failures + 1))
  fi
}
refused() { expect "$1" 1 "${@:2}"; }

repeat() { awk -v text="$1" -v times="$2" 'BEGIN { while (times-- > 0) printf "%s", text }'; }
nest() { repeat "$1" "${4:-1000000}" && printf %s "$2" && repeat "$3" "${4:-1000000}"; }
flows() { while [ $# -gt 1 ]; do echo "<sequenceFlow id='f$RANDOM$RANDOM' sourceRef='$1' targetRef='$2'/>" && shift; done; }
model() {
  echo "${2:-}<definitions xmlns='http://www.omg.org/spec/BPMN/20100524/MODEL' xmlns:z='http://camunda.org/schema/zeebe/1.0'
    id='d' targetNamespace='urn:test'><process id='p' isExecutable='true'><startEvent id='start'/>$(flows start a)$1</process></definitions>" >p.bpmn
}
script() { echo "<scriptTask id='$1'><extensionElements><z:script expression='=$2' resultVariable='x'/></extensionElements></scriptTask>"; }
each() { echo "<multiInstanceLoopCharacteristics isSequential='${2:-false}'><loopCardinality>$1</loopCardinality></multiInstanceLoopCharacteristics>"; }
within() { echo "<subProcess id='$1'>$2<startEvent id='$1-start'/>$(flows "$1-start" "$3")$4</subProcess>"; }
call() { echo "<callActivity id='$1' calledElement='p'>${2:-}</callActivity>"; }
pipeline() { printf 'pipeline: p\nsteps:\n  - id: a\n    bodyKey: any\n    with:\n      value: %s\n' "$1" >p.yaml; }

# stopped NAME ELEMENTS ARGUMENT…: the instance gets the incident `limit`.
stopped() { model "$2" && expect "$1" 3 '"kind": ?"limit"' run --json p.bpmn "${@:3}"; }

million=$(repeat k 1000000)
truncate -s 4G sparse
model '<serviceTask id="a"/>' && cp p.bpmn job.bpmn

refused 'a sparse file of 4 GiB' limit check sparse
refused 'an endless definition' limit deploy /dev/stdin < <(yes)
refused 'variables of 4 GiB' limit run job.bpmn --vars @sparse
refused 'endless variables' limit run job.bpmn --vars @/dev/stdin < <(yes)
refused 'a scenario of 4 GiB' 'limit|larger' test sparse
refused 'a directory of 4 GiB' 'limit|larger' run job.bpmn --directory sparse
expect 'endless output of a handler' 3 'larger than the limit' run job.bpmn --exec '*=yes'

entities='<!ENTITY e0 "lol">'
aliases='{e0: &e0 [lol, lol]'
for level in {1..15}; do
  entities+="<!ENTITY e$level '$(repeat "&e$((level - 1));" 10)'>"
  aliases+=", e$level: &e$level [$(repeat "*e$((level - 1)), " 10)lol]"
done
model '<task id="a" name="&e15;"/>' "<!DOCTYPE definitions [$entities]>" && refused 'nested entities' 'limit|larger' check p.bpmn
model "<task id='a' name='$(repeat '&e;' 100000)'/>" "<!DOCTYPE definitions [<!ENTITY e '$million'>]>"
refused 'one long entity, often' 'limit|too large' check p.bpmn
pipeline "$aliases}" && refused 'nested aliases' 'limit|larger' check p.yaml
pipeline "[&e $million$(repeat ', *e' 100000)]" && refused 'one long alias, often' 'limit|larger' check p.yaml

deep='nest|deep'
model "$(nest '<a>' '' '</a>')" && refused 'deep XML' "$deep" check p.bpmn
model "$(nest '<subProcess>' '' '</subProcess>' 500000)" && refused 'deep subprocesses' "$deep" check p.bpmn
pipeline "$(nest '[' 1 ']')" && refused 'deep YAML in brackets' "$deep" check p.yaml
pipeline $'\n        '"$(repeat '- ' 1000000)1" && refused 'deep YAML in blocks' "$deep" check p.yaml
pipeline "\"$(nest '{{ ' a ' }}')\"" && expect 'a template in a million braces' 0 ok check p.yaml
echo "{\"name\": \"p\", \"edges\": [], \"nodes\": $(nest '[' 1 ']')}" >deep.json
refused 'a deep approval flow' "$deep" check deep.json
refused 'deep variables' "$deep" run job.bpmn --vars @deep.json
expect 'deep output of a handler' 3 "$deep" run job.bpmn --exec '*=cat deep.json'
model "$(script a "$(nest '(' 1 ')')")" && refused 'deep FEEL' "$deep" check p.bpmn
model "$(script a "$(repeat - 1000000)1")" && expect 'FEEL with a million signs' 0 ok check p.bpmn
refused 'a deep Java expression' "$deep" eval "\${$(nest '(' 1 ')' 50000)}"

model "<task id='a'/><task id='$million'/>" && refused 'a giant id' 'limit|bytes' check p.bpmn
echo "{\"$million\": 1}" >name.json && refused "a giant variable's name" name_bytes run job.bpmn --vars @name.json
for option in --key --request-id --actor; do
  refused "a giant $option" name_bytes run job.bpmn "$option" "${million:0:100000}"
done

stopped 'a huge range' "$(script a 'for i in 1..1000000000000 return i')"
stopped 'text that doubles' "$(script a '{f: function(s) f(s + s), r: f("x")}.r')"
stopped 'a list that doubles by sharing' "$(script a '{f: function(l, n) if n = 0 then l else f([l, l], n - 1), r: f(1, 100)}.r')"
stopped 'a function that calls itself twice' "$(script a '{f: function(n) if n = 0 then 1 else f(n - 1) + f(n - 1), r: f(60)}.r')"
stopped 'a huge cardinality' "<task id='a'>$(each 1000000000000)</task>"
stopped 'a value that grows deeper each round' "$(script a '[x]')$(flows a a)"
stopped 'text that doubles each round' "$(script a 'x + x')$(flows a a)" --var x=ab
stopped 'an endless loop' "<task id='a'/>$(flows a a)"
model "$(call a)" && expect 'endless recursion' 3 '"active"' run --json p.bpmn

if [ -n "$all" ]; then
  stopped 'a list that doubles each round' "$(script a '[x, x]')$(flows a a)"
  stopped 'a list that grows each round' "$(script a 'append(x, 12345)')$(flows a a)" --var 'x=[]'
  stopped 'objects that double each round' "$(script a '[{a: {a: {a: x}}}, {a: {a: {a: x}}}]')$(flows a a)"
  stopped 'a list of objects that grows each round' "$(script a 'append(x, {a: 1, b: "hello", c: 12.5})')$(flows a a)" --var 'x=[]'
  echo "{\"x\": [$(repeat '{"a":1},' 300000)0]}" >objects.json
  stopped 'a loop that reverses 300,000 objects' "$(script a 'reverse(x)')$(flows a a)" --vars @objects.json
  echo "{\"x\": \"$million\"}" >large.json
  stopped 'a loop that copies a megabyte' "$(script a x)$(flows a a)" --vars @large.json
  stopped 'an endless standard loop' '<task id="a"><standardLoopCharacteristics>
    <loopCondition>=true</loopCondition></standardLoopCharacteristics></task>'
  stopped 'tokens that double' "<task id='a'/>$(flows a a a)"
  stopped 'tokens that grow tenfold' "<task id='a'/>$(flows a a a a a a a a a a a)"
  stopped 'a loop round a multi-instance' "<task id='a'>$(each 1000)</task>$(flows a a)"
  stopped 'a loop in a multi-instance' "$(within a "$(each 1000)" b "<task id='b'/>$(flows b b)")"
  stopped 'nested parallel multi-instances' "$(within a "$(each 100000)" b "<task id='b'>$(each 100000)</task>")"
  stopped 'nested sequential multi-instances' "$(within a "$(each 100000 true)" b "<task id='b'>$(each 100000 true)</task>")"
  stopped 'a process that calls itself twice' "<task id='a'/>$(call b)$(flows a b)$(flows a b)"
  for calls in 2 1000 100000; do
    stopped "a process that calls itself for each of $calls" "$(call a "$(each $calls)")"
  done
  echo "{\"items\": [$(repeat 0, 8000000)0]}" >items.json
  stopped 'a collection of eight million' '<task id="a"><multiInstanceLoopCharacteristics><extensionElements>
    <z:loopCharacteristics inputCollection="=items"/></extensionElements></multiInstanceLoopCharacteristics></task>' --vars @items.json
  echo "{\"items\": [$(repeat '{"":0},' 2390000)0]}" >items.json
  expect 'small objects, just under the limit' 3 '"active"' run --json job.bpmn --vars @items.json
fi
[ "$failures" = 0 ]
