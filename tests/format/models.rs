//! The definitions that the writer starts.

use perdure_journal::{DeployOptions, Rate};

use crate::driver::HOUR;

const DECLARED: &str = r#"<message id="paid" name="paid"/><message id="placed" name="placed"/>
<message id="queued" name="queued"/><message id="rationed" name="rationed"/>
<signal id="go" name="go"/><signal id="stop" name="stop"/><signal id="launch" name="launch"/>
<escalation id="late" escalationCode="LATE"/>"#;

/// Each pair of neighbours in each path, as in `start a end, a b`.
fn edges(paths: &str) -> Vec<(&str, &str)> {
    paths.split(',').flat_map(|path| path.split_whitespace().zip(path.split_whitespace().skip(1))).collect()
}

fn flows(paths: &str) -> String {
    let flow =
        |(from, to)| format!(r#"<sequenceFlow id="{from}-{to}" sourceRef="{from}" targetRef="{to}"/>"#);
    edges(paths).into_iter().map(flow).collect()
}

fn flow_if(from: &str, to: &str, condition: &str) -> String {
    format!(
        r#"<sequenceFlow id="{from}-{to}" sourceRef="{from}" targetRef="{to}">
<conditionExpression>={condition}</conditionExpression></sequenceFlow>"#
    )
}

/// It has the nodes `start` and `end`, besides those given.
fn process(id: &str, paths: &str, nodes: &[&str]) -> String {
    started_by(id, "", paths, nodes)
}

fn started_by(id: &str, trigger: &str, paths: &str, nodes: &[&str]) -> String {
    format!(
        r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:perdure="urn:perdure:bpmn"
xmlns:zeebe="http://camunda.org/schema/zeebe/1.0">{DECLARED}<process id="{id}" isExecutable="true">
<startEvent id="start">{trigger}</startEvent>{}<endEvent id="end"/>{}</process></definitions>"#,
        nodes.concat(),
        flows(paths)
    )
}

/// Its one node has the id `it`.
fn only(id: &str, node: &str) -> String {
    process(id, "start it end", &[node])
}

fn node(element: &str, id: &str, attributes: &str, extensions: &str, content: &str) -> String {
    format!(
        r#"<{element} id="{id}" {attributes}><extensionElements>{extensions}</extensionElements>{content}</{element}>"#
    )
}

fn job(id: &str, attributes: &str, content: &str) -> String {
    node("serviceTask", id, attributes, r#"<zeebe:taskDefinition type="=way" retries="2"/>"#, content)
}

fn work(id: &str) -> String {
    job(id, "", "")
}

fn call(id: &str, callee: &str) -> String {
    node("callActivity", id, "", &format!(r#"<zeebe:calledElement processId="{callee}"/>"#), "")
}

fn catch(id: &str, trigger: &str) -> String {
    node("intermediateCatchEvent", id, "", "", trigger)
}

fn on_message(name: &str) -> String {
    format!(r#"<messageEventDefinition messageRef="{name}"/>"#)
}

fn on_signal(name: &str) -> String {
    format!(r#"<signalEventDefinition signalRef="{name}"/>"#)
}

fn on_timer(form: &str, text: &str) -> String {
    format!("<timerEventDefinition><time{form}>{text}</time{form}></timerEventDefinition>")
}

fn on_condition(variable: &str) -> String {
    format!(
        "<conditionalEventDefinition><condition>={variable} = true</condition></conditionalEventDefinition>"
    )
}

fn each(is_sequential: bool, items: &str, rest: &str) -> String {
    format!(
        r#"<multiInstanceLoopCharacteristics isSequential="{is_sequential}"><extensionElements>
<zeebe:loopCharacteristics inputCollection="={items}" inputElement="item" outputCollection="all" outputElement="=item * 2"/>
</extensionElements>{rest}</multiInstanceLoopCharacteristics>"#
    )
}

/// An event subprocess that interrupts.
fn handler(trigger: &str) -> String {
    let content = format!(
        r#"<startEvent id="caught">{trigger}</startEvent>{}{}"#,
        work("handle"),
        flows("caught handle")
    );
    node("subProcess", "handler", r#"triggeredByEvent="true""#, "", &content)
}

fn undoable(id: &str) -> String {
    format!(
        r#"<task id="{id}"/><boundaryEvent id="{id}Undone" attachedToRef="{id}"><compensateEventDefinition/></boundaryEvent>
{}<association id="{id}Link" sourceRef="{id}Undone" targetRef="{id}Undo"/>"#,
        job(&format!("{id}Undo"), r#"isForCompensation="true""#, "")
    )
}

fn mapping(direction: &str, source: &str) -> String {
    format!(r#"<zeebe:ioMapping><zeebe:{direction} source="={source}" target="mapped"/></zeebe:ioMapping>"#)
}

/// `nodes` are ids with their types and properties, besides `start` and `end`.
fn approval(name: &str, paths: &str, nodes: &[(&str, &str, &str)]) -> String {
    let node = |&(id, kind, properties): &(&str, &str, &str)| {
        format!(r#"{{"id": "{id}", "type": "{kind}", "properties": {{{properties}}}}}"#)
    };
    let edge =
        |(from, to)| format!(r#"{{"id": "{from}-{to}", "sourceNodeId": "{from}", "targetNodeId": "{to}"}}"#);
    let nodes = [("start", "start", "")].iter().chain(nodes).chain(&[("end", "end", "")]).map(node);
    let (nodes, edges): (Vec<_>, Vec<_>) = (nodes.collect(), edges(paths).into_iter().map(edge).collect());
    format!(r#"{{"name": "{name}", "nodes": [{}], "edges": [{}]}}"#, nodes.join(","), edges.join(","))
}

const SPLIT: &str = r#"<parallelGateway id="split"/>"#;
const JOIN: &str = r#"<parallelGateway id="join"/>"#;
const ESCALATION: &str = r#"<escalationEventDefinition escalationRef="late"/>"#;
const UNTIL_MENDED: &str = "assert(1, mended = true)";

fn jobs_and_waits() -> Vec<String> {
    let beside = |id, trigger: String| {
        node("boundaryEvent", id, r#"attachedToRef="it" cancelActivity="false""#, "", &trigger)
    };
    let both = on_message("paid") + &on_signal("go");
    // It ends between 28 and 29 March, so a reminder that has lost its day comes twice.
    let pause = catch("pause", &on_timer("Duration", "P58DT12H"));
    vec![
        only("one-job", &job("it", r#"name="The work" perdure:retryBackoff="PT1H""#, "")),
        only("one-payment", &job("it", r#"perdure:idempotent="false" perdure:retryBackoff="PT1H""#, "")),
        only(
            "one-message",
            &node("receiveTask", "it", r#"messageRef="paid""#, &mapping("output", "total"), ""),
        ),
        only("one-signal", &catch("it", &on_signal("go"))),
        only("one-duration", &catch("it", &on_timer("Duration", "PT5H"))),
        only("one-date", &catch("it", &on_timer("Date", "2030-01-31T09:00:00[Europe/Berlin]"))),
        only("one-condition", &catch("it", &on_condition("mended"))),
        only("two-triggers", &node("intermediateCatchEvent", "it", r#"parallelMultiple="true""#, "", &both)),
        process(
            "one-race",
            "start race news end, race timeout end",
            &[
                r#"<eventBasedGateway id="race"/>"#,
                &catch("news", &on_message("paid")),
                &catch("timeout", &on_timer("Duration", "P2D")),
            ],
        ),
        process(
            "each-month",
            "start it end, remind end",
            &[&node("subProcess", "it", "", "", &pause), &beside("remind", on_timer("Cycle", "R/P1M"))],
        ),
        process(
            "watched-job",
            "start it end, remind end, notice end",
            &[
                &work("it"),
                &beside("remind", on_timer("Cycle", "R3/PT10M")),
                &beside("notice", on_condition("urgent")),
                &handler(&on_signal("stop")),
            ],
        ),
    ]
}

fn structures() -> Vec<String> {
    let standard = r#"<standardLoopCharacteristics loopMaximum="3"><loopCondition>=true</loopCondition>
</standardLoopCharacteristics>"#;
    let enough = "<completionCondition>=numberOfCompletedInstances = 2</completionCondition>";
    let inner = format!(r#"<startEvent id="in"/>{}{}"#, work("inner"), flows("in inner"));
    let throw = |id, what| node("intermediateThrowEvent", id, "", "", what);
    let fan = |id, join| {
        process(id, "start split a join end, split b join", &[SPLIT, &work("a"), &work("b"), join])
    };
    vec![
        only("one-call", &call("it", "one-job")),
        only("call-of-a-task", &call("it", "one-task")),
        process("escalating", "start a raise b end", &[&work("a"), &throw("raise", ESCALATION), &work("b")]),
        process("call-that-escalates", "start it end", &[&call("it", "escalating"), &handler(ESCALATION)]),
        only("one-scope", &node("subProcess", "it", "", &mapping("input", "way"), &inner)),
        only("one-loop", &job("it", "", standard)),
        only("each-in-order", &job("it", "", &each(true, "[1, 2, 3]", enough))),
        only("each-of-many", &job("it", "", &each(false, "for i in 1..66 return i", ""))),
        only("long-run", &node("task", "it", "", "", &each(true, "for i in 1..1500 return i", ""))),
        fan("both-branches", JOIN),
        fan("first-branch", r#"<complexGateway id="join"/>"#),
        process(
            "undoing",
            "start a b undo end",
            &[&undoable("a"), &undoable("b"), &throw("undo", "<compensateEventDefinition/>")],
        ),
    ]
}

fn troubles() -> Vec<String> {
    let count = r#"<zeebe:script expression="=count(for i in 1..1000 return i)" resultVariable="counted"/>"#;
    let if_mended = |from| flow_if(from, "end", "mended = true");
    vec![
        only("bad-input", &node("task", "it", "", &mapping("input", UNTIL_MENDED), "")),
        only(
            "bad-output",
            &node("receiveTask", "it", r#"messageRef="paid""#, &mapping("output", UNTIL_MENDED), ""),
        ),
        process("no-way-on", "start it", &[r#"<exclusiveGateway id="it"/>"#, &if_mended("it")]),
        process(
            "bad-condition",
            "start it",
            &[
                &node("task", "it", "", &mapping("output", "way"), ""),
                &flow_if("it", "end", &format!("{UNTIL_MENDED} = 1")),
            ],
        ),
        only("switched-off", r#"<task id="it"/>"#),
        only("call-of-nothing", &call("it", "switched-off")),
        process(
            "guarded-join",
            "start split a guarded end, split guarded",
            &[SPLIT, r#"<task id="a"/><parallelGateway id="guarded"/>"#],
        ),
        process(
            "half-a-join",
            "start it join end, never join",
            &[r#"<exclusiveGateway id="it"/><task id="never"/>"#, JOIN, &flow_if("it", "never", "false")],
        ),
        process(
            "spinning",
            "start count again count",
            &[
                &node("scriptTask", "count", "", count, ""),
                r#"<exclusiveGateway id="again" default="again-count"/>"#,
                &if_mended("again"),
            ],
        ),
    ]
}

fn approvals() -> Vec<String> {
    let all = r#""assignee": "ann,bob,cy", "performType": 1, "countersignCompletionCondition": "nrOfCompletedInstances >= 3""#;
    let in_turn = r#""assignee": "ann,bob", "performType": 1, "countersignType": "SEQUENTIAL""#;
    let (ann, bob) = (r#""assignee": "ann""#, r#""assignee": "bob""#);
    let task = |name, properties| approval(name, "start it end", &[("it", "task", properties)]);
    vec![
        only("one-task", r#"<userTask id="it" perdure:excludeInitiator="true"/>"#),
        task("signed-in-turn", in_turn),
        task("by-rota", r#""assignmentHandler": "rota""#),
        approval(
            "by-risk",
            "start it end, it check end",
            &[("it", "decision", r#""handleClass": "risk""#), ("check", "task", ann)],
        ),
        approval(
            "forks-at-once",
            "start fork a join end, fork b join",
            &[("fork", "fork", ""), ("a", "task", ann), ("b", "task", bob), ("join", "join", "")],
        ),
        approval(
            "days-off",
            "start apply review vote end",
            &[
                ("apply", "task", r#""assignee": "applicant""#),
                ("review", "task", r#""assignee": "ann,bob", "form": "review""#),
                ("vote", "task", all),
            ],
        ),
    ]
}

const PIPELINES: [&str; 6] = [
    "pipeline: every-body
inputs: {items: {type: json, default: [1, 2, 3]}}
steps:
  - {id: note, bodyKey: set, with: {value: begun}, outputKey: log, reducer: append}
  - {id: paid, bodyKey: spend, outputKey: log, reducer: append}
  - {id: handled, bodyKey: suspend, outputKey: resumed}
  - {id: timed, bodyKey: timed, timeout: PT1H}
  - {id: route, kind: router, after: note, bodyKey: condition, with: {expression: '1 < 2'}}
  - {id: skipped, after: [{step: route, route: 'false'}], bodyKey: never}
  - {id: pause, after: [{step: route, route: 'true'}], bodyKey: delay, with: {duration: PT3H}}
  - {id: news, bodyKey: wait, with: {message: shipped}, outputKey: news}
  - {id: gate, bodyKey: human.gate, with: {assignee: ann}, outputKey: verdict}
  - {id: call, bodyKey: pipeline, with: {id: one-step}, outputKey: called}
  - {id: again, bodyKey: pipeline, with: {id: switched-off}, retry: {maxAttempts: 2, initialDelay: PT2H}}
  - {id: forgiven, bodyKey: pipeline, with: {id: switched-off}, continueOnFail: true}
  - {id: each, kind: forEach, iterableKey: items, concurrency: 2, bodyKey: item, outputKey: results}
  - {id: over, kind: terminal, after: [paid, handled, timed, skipped, pause, news, gate, call, again, forgiven, each]}",
    "pipeline: one-step
steps: [{id: it, bodyKey: step, outputKey: result}]",
    "pipeline: one-lone-step
steps: [{id: it, bodyKey: lone}]",
    "pipeline: call-in-time
steps: [{id: it, bodyKey: pipeline, with: {id: one-step}, idempotent: false, timeout: PT1M}]",
    "pipeline: on-a-hook
steps:
  - {id: hook, kind: trigger, webhook: true}
  - {id: it, after: hook, bodyKey: deploy}",
    "pipeline: each-day
steps:
  - {id: daily, kind: trigger, schedule: '0 3 * * *', timezone: Europe/Berlin}
  - {id: tagged, kind: trigger, event: Tagged}
  - {id: it, after: [daily, tagged], bodyKey: set, with: {value: 1}}",
];

pub fn all() -> Vec<(String, DeployOptions)> {
    let open = DeployOptions { open_routing: true, ..DeployOptions::default() };
    let one_at_a_time = DeployOptions { max_active: Some(1), ..DeployOptions::default() };
    let rate = Some(Rate { starts: 1, period_ms: 2 * HOUR as u64 });
    let rationed =
        DeployOptions { max_rate: rate, non_idempotent: vec!["it".into()], ..DeployOptions::default() };
    let on = |id, trigger: String| started_by(id, &trigger, "start it end", &[r#"<serviceTask id="it"/>"#]);
    let starters = [
        (on("on-placed", on_message("placed")), DeployOptions::default()),
        (on("on-queued", on_message("queued")), one_at_a_time.clone()),
        (on("on-rationed", on_message("rationed")), rationed),
        (on("on-launch", on_signal("launch")), one_at_a_time),
        (
            started_by("on-a-cycle", &on_timer("Cycle", "R2/PT10M"), "start end", &[]),
            DeployOptions::default(),
        ),
    ];
    let plain = [jobs_and_waits(), structures(), troubles(), PIPELINES.map(String::from).into()].concat();
    let plain = plain.into_iter().map(|source| (source, DeployOptions::default()));
    plain.chain(approvals().into_iter().map(|source| (source, open.clone()))).chain(starters).collect()
}

/// A second version.
pub fn cycle_anew() -> String {
    started_by("on-a-cycle", &on_timer("Cycle", "R2/PT11M"), "start end", &[])
}
