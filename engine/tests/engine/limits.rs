//! Each limit, at its value and one past it. Those that an unoptimised build takes long to reach are lowered.

use perdure::{Engine, ErrorKind, IncidentKind, InstanceState, Limits, Outcome};
use serde_json::json;

use crate::{ORDER, Site, incident, kind};

/// The process `p`, whose start leads to the element `a`.
pub fn process(elements: &str) -> String {
    format!(
        r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" targetNamespace="urn:test"
        xmlns:z="http://camunda.org/schema/zeebe/1.0"><process id="p" isExecutable="true">
        <startEvent id="start"/>{}{elements}</process></definitions>"#,
        flow("first", "start", "a")
    )
}

pub fn flow(id: &str, from: &str, to: &str) -> String {
    format!(r#"<sequenceFlow id="{id}" sourceRef="{from}" targetRef="{to}"/>"#)
}

fn flow_if(id: &str, from: &str, to: &str, condition: &str) -> String {
    flow(id, from, to)
        .replace("/>", &format!("><conditionExpression>={condition}</conditionExpression></sequenceFlow>"))
}

fn script(expression: &str) -> String {
    format!(
        r#"<scriptTask id="a"><extensionElements><z:script expression="={expression}" resultVariable="x"/>
        </extensionElements></scriptTask>"#
    )
}

fn each(count: &str, is_sequential: bool) -> String {
    format!(
        r#"<multiInstanceLoopCharacteristics isSequential="{is_sequential}">
        <loopCardinality>={count}</loopCardinality></multiInstanceLoopCharacteristics>"#
    )
}

/// `p` calls itself with `n - 1` while `n` is above 0. `repeat` goes inside the call.
fn recursion(repeat: &str) -> String {
    process(&format!(
        r#"<exclusiveGateway id="a" default="out"/><endEvent id="end"/>{}{}
        <callActivity id="call"><extensionElements>
        <z:calledElement processId="p" propagateAllChildVariables="false"/>
        <z:ioMapping><z:input source="=n - 1" target="n"/></z:ioMapping></extensionElements>{repeat}</callActivity>"#,
        flow("out", "a", "end"),
        flow_if("in", "a", "call", "n > 0")
    ))
}

async fn lowered(site: &Site, lower: impl FnOnce(&mut Limits), source: &str) -> Engine {
    let mut limits = Limits::default();
    lower(&mut limits);
    site.with(Engine::builder().limits(limits), source).await
}

async fn start(engine: &Engine, n: u64) -> u64 {
    engine.start("p").variables(&json!({"n": n})).await.unwrap()
}

async fn assert_completes(engine: &Engine, n: u64) {
    let id = start(engine, n).await;
    engine.idle().await.unwrap();
    let instance = engine.instance(id).await.unwrap();
    assert_eq!(instance.state, InstanceState::Completed, "with {n}: {:?}", instance.incidents);
}

async fn assert_stopped(engine: &Engine, instance: u64, words: &str) {
    let (kind, message) = incident(engine, instance).await;
    assert!(
        kind == IncidentKind::Limit && message.contains(words),
        "expected `{words}` in {kind}: {message}"
    );
}

fn errors(source: &str, limits: &Limits) -> String {
    perdure::check(source, limits).errors.iter().map(|error| error.message.as_str()).collect()
}

#[track_caller]
fn assert_boundary(limits: &Limits, most: usize, words: &str, source: impl Fn(usize) -> String) {
    assert_eq!(errors(&source(most), limits), "");
    let over = errors(&source(most + 1), limits);
    assert!(over.contains(words), "expected `{words}` in `{over}`");
}

fn nested(open: &str, inner: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), inner, &close.repeat(depth)].concat()
}

fn pipeline(value: &str) -> String {
    format!("pipeline: p\nsteps:\n  - id: a\n    bodyKey: any\n    with:\n      value: {value}\n")
}

#[test]
fn the_defaults() {
    let limits = Limits::default();
    assert_eq!((limits.definition_bytes, limits.variables_bytes), (16 << 20, 16 << 20));
    assert_eq!((limits.nesting, limits.evaluation_steps, limits.name_bytes), (128, 10_000_000, 1024));
    assert_eq!((limits.nodes_without_waiting, limits.live_tokens), (100_000, 1_000_000));
    assert_eq!((limits.call_depth, limits.held_messages), (1000, 1_000_000));
    assert_eq!(limits.repeated_work, 300_000);
}

#[test]
fn the_size_of_a_definition_in_each_format() {
    let mut limits = Limits::default();
    limits.definition_bytes = 5000;
    for source in [ORDER.into(), pipeline("1"), crate::flow(&[])] {
        assert_boundary(&limits, 5000, "limit", |bytes| source.clone() + &"\n".repeat(bytes - source.len()));
    }
}

#[test]
fn entities_and_aliases_count_as_expanded() {
    let mut limits = Limits::default();
    limits.definition_bytes = 100_000;
    let text = "x".repeat(9500);
    assert_boundary(&limits, 9, "limit", |uses| {
        let task = format!(r#"<task id="a"><documentation>{}</documentation></task>"#, "&e;".repeat(uses));
        format!(r#"<!DOCTYPE definitions [<!ENTITY e "{text}">]>{}"#, process(&task))
    });
    assert_boundary(&limits, 9, "limit", |uses| pipeline(&format!("[&e {text}{}]", ", *e".repeat(uses))));
}

#[test]
fn the_nesting_of_files_and_expressions() {
    let limits = Limits::default();
    // Each format has some levels round the nested part.
    assert_boundary(&limits, 128, "128", |depth| {
        let inner = nested(r#"<x xmlns="urn:x">"#, &nested("<x>", "", "</x>", depth - 5), "</x>", 1);
        process(&format!(r#"<task id="a"><extensionElements>{inner}</extensionElements></task>"#))
    });
    assert_boundary(&limits, 128, "128", |depth| pipeline(&nested("[", "1", "]", depth - 4)));
    assert_boundary(&limits, 128, "128", |depth| {
        crate::flow(&[]).replacen('{', &format!(r#"{{"x": {},"#, nested("[", "1", "]", depth - 1)), 1)
    });
    assert_boundary(&limits, 128, "128", |depth| process(&script(&nested("(", "1", ")", depth))));
}

#[tokio::test]
async fn the_size_and_nesting_of_variables() {
    let site = Site::new();
    let engine = lowered(&site, |limits| limits.variables_bytes = 1000, ORDER).await;
    let sized = |bytes: usize| json!({"v": "x".repeat(bytes - r#"{"v":""}"#.len())});
    let deep = |depth| json!({"v": (0..depth).fold(json!(1), |inner, _| json!([inner]))});
    for (most, over) in [(sized(1000), sized(1001)), (deep(128), deep(129))] {
        assert_eq!(kind(engine.start("order").variables(&over).await), ErrorKind::Limit);
        assert_eq!(kind(engine.publish("order placed").variables(&over).await), ErrorKind::Limit);
        assert_eq!(kind(engine.signal("s").variables(&over).await), ErrorKind::Limit);
        let id = engine.start("order").variables(&most).await.unwrap();
        assert_eq!(kind(engine.set_variables(id, &over).await), ErrorKind::Limit);
        engine.set_variables(id, &most).await.unwrap();
        let job = engine.instance(id).await.unwrap().jobs[0].id;
        assert_eq!(kind(engine.complete(job).variables(&over).await), ErrorKind::Limit);
        engine.complete(job).variables(&most).await.unwrap();
    }
    assert_eq!(engine.instances().await.unwrap().len(), 2);
}

#[tokio::test]
async fn the_size_and_nesting_of_computed_values() {
    let site = Site::new();
    let text = script("string join(for i in 1..n return &quot;x&quot;)");
    let engine = lowered(&site, |limits| limits.variables_bytes = 1000, &process(&text)).await;
    assert_completes(&engine, 998).await;
    assert_stopped(&engine, start(&engine, 999).await, "1000").await;

    let wraps = script("[x]").replace(
        "</scriptTask>",
        "<standardLoopCharacteristics><loopCondition>=n > loopCounter</loopCondition></standardLoopCharacteristics></scriptTask>",
    );
    engine.deploy(process(&wraps)).await.unwrap();
    assert_completes(&engine, 128).await;
    assert_stopped(&engine, start(&engine, 129).await, "128").await;
}

#[test]
fn the_steps_of_an_evaluation() {
    let sum = |terms: usize, steps| {
        let mut limits = Limits::default();
        limits.evaluation_steps = steps;
        perdure::evaluate(&format!("sum(for i in 1..{terms} return i)"), &(), &limits)
    };
    let needed = (1..10_000).find(|steps| sum(100, *steps).is_ok()).unwrap();
    assert!((100..1000).contains(&needed), "{needed}");
    assert_eq!(kind(sum(100, needed - 1)), ErrorKind::Limit);
    assert_eq!(kind(sum(101, needed)), ErrorKind::Limit);
}

#[tokio::test]
async fn the_length_of_names_keys_and_ids() {
    let limits = Limits::default();
    let name = |bytes| "k".repeat(bytes);
    assert_boundary(&limits, 1024, "1024", |bytes| {
        process(&format!(r#"<task id="a"/><task id="{}"/>"#, name(bytes)))
    });
    assert_boundary(&limits, 1024, "1024", |bytes| {
        pipeline("1").replace("id: a", &format!("id: {}", name(bytes)))
    });
    assert_boundary(&limits, 1024, "1024", |bytes| crate::flow(&[]).replace("to_end", &name(bytes)));

    let site = Site::new();
    let engine = site.with(Engine::builder(), ORDER).await;
    for (bytes, expected) in [(1025, Some(ErrorKind::Limit)), (1024, None)] {
        let name = &name(bytes);
        let refusals = [
            engine.start("order").key(name).await.err(),
            engine.start("order").actor(name).await.err(),
            engine.start("order").request_id(name).await.err(),
            engine.start("order").variables(&json!({name: 1})).await.err(),
            engine.publish(name).await.err(),
            engine.publish("m").key(name).await.err(),
            engine.publish("m").id(name).await.err(),
            engine.signal(name).await.err(),
            engine.take(name).await.err(),
        ];
        assert_eq!(refusals.map(|error| error.map(|error| error.kind())), [expected; 9]);
    }
    // Bytes count, not characters.
    assert_eq!(kind(engine.start("order").key("é".repeat(513)).await), ErrorKind::Limit);
}

#[tokio::test]
async fn the_nodes_that_a_token_passes_without_waiting() {
    let site = Site::new();
    let ways = flow_if("again", "a", "a", "n > x") + &flow_if("out", "a", "end", "x >= n");
    let counter = process(&format!(r#"{}<endEvent id="end"/>{ways}"#, script("get or else(x, 0) + 1")));
    let engine = lowered(&site, |limits| limits.nodes_without_waiting = 3000, &counter).await;
    // It passes the start and n scripts, and then enters the end.
    assert_completes(&engine, 2999).await;
    let id = start(&engine, 3000).await;
    assert_stopped(&engine, id, "nodes_without_waiting").await;
    engine.retry(id).await.unwrap();
    assert_eq!(engine.ended(id).await.unwrap().state, InstanceState::Completed);
}

#[tokio::test]
async fn the_live_tokens_of_an_instance() {
    let site = Site::new();
    let jobs = process(&format!(r#"<serviceTask id="a">{}</serviceTask>"#, each("n", false)));
    let engine = lowered(&site, |limits| limits.live_tokens = 50, &jobs).await;
    let id = start(&engine, 50).await;
    let instance = engine.instance(id).await.unwrap();
    assert_eq!((instance.jobs.len(), instance.incidents.len()), (50, 0));
    assert_stopped(&engine, start(&engine, 51).await, "live_tokens").await;

    let fork = |ways| (0..ways).map(|way| flow(&format!("f{way}"), "a", "b")).collect::<String>();
    engine.deploy(process(&format!(r#"<task id="a"/><task id="b"/>{}"#, fork(50)))).await.unwrap();
    assert_completes(&engine, 0).await;
    engine.deploy(process(&format!(r#"<task id="a"/><task id="b"/>{}"#, fork(51)))).await.unwrap();
    assert_stopped(&engine, start(&engine, 0).await, "live_tokens").await;
}

#[tokio::test]
async fn the_depth_of_calls() {
    let site = Site::new();
    let engine = site.with(Engine::builder(), &recursion("")).await;
    assert_completes(&engine, 1000).await;
    assert_stopped(&engine, start(&engine, 1001).await + 1000, "call_depth").await;
}

#[tokio::test]
async fn the_held_messages() {
    let site = Site::new();
    let receiver = process(r#"<serviceTask id="a"/><receiveTask id="b" messageRef="m"/>"#)
        .replace("<process", r#"<message id="m" name="m"/><process"#)
        .replace("</process>", &(flow("f", "a", "b") + "</process>"));
    let engine = lowered(&site, |limits| limits.held_messages = 3, &receiver).await;
    for _ in 0..3 {
        assert_eq!(engine.publish("m").await.unwrap().outcome, Outcome::Held);
    }
    assert_eq!(kind(engine.publish("m").await), ErrorKind::NoRoom);
    let id = start(&engine, 0).await;
    engine.complete(engine.instance(id).await.unwrap().jobs[0].id).await.unwrap();
    assert_eq!(engine.publish("m").await.unwrap().outcome, Outcome::Held);
    assert_eq!(kind(engine.publish("m").await), ErrorKind::NoRoom);
}

fn subprocess(repeat: &str, inner: &str) -> String {
    format!(
        r#"<subProcess id="a">{repeat}<startEvent id="s"/>{}{inner}</subProcess>"#,
        flow("inner", "s", "b")
    )
}

#[tokio::test]
async fn a_runaway_that_branches_or_toils_is_halted_whole_and_can_be_retried_or_cancelled() {
    let (again, wide) = (flow("again", "a", "a"), each("500", false));
    let sequence = each("100000", true);
    let large = "string join(for i in 1..2000 return &quot;0123456789&quot;)";
    for source in [
        process(&format!(r#"<task id="a"/>{again}{}"#, flow("twice", "a", "a"))),
        process(&format!(r#"<task id="a">{wide}</task>{again}"#)),
        process(&subprocess(&sequence, &format!(r#"<task id="b">{sequence}</task>"#))),
        // Each outer iteration is within the allowance.
        process(&subprocess(&sequence, &format!(r#"<task id="b">{}</task>"#, each("200", true)))),
        process(&(script(large) + &again)),
        process(&(script("count(for i in 1..5000 return i)") + &again)),
        recursion(&each("2", false)),
        recursion(&wide),
    ] {
        let site = Site::new();
        let engine = lowered(&site, |limits| limits.repeated_work = 600, &source).await;
        let id = start(&engine, 60).await;
        engine.idle().await.unwrap();
        let halted = engine.instance(id).await.unwrap();
        let found = halted.incidents.iter().find(|incident| incident.node == "p");
        assert!(found.is_some_and(|incident| incident.kind == IncidentKind::Limit), "{source}");

        engine.retry(id).await.unwrap();
        engine.idle().await.unwrap();
        assert!(engine.instance(id).await.unwrap().position > halted.position);
        engine.cancel(id).await.unwrap();
        assert_eq!(engine.instances().state(InstanceState::Active).await.unwrap().len(), 0);
        assert!(engine.verify().await.unwrap().problems.is_empty());
    }
}

#[tokio::test]
async fn a_hundred_tokens_at_a_limit_halt_their_instance() {
    let site = Site::new();
    let bomb = process(&format!(r#"<task id="a"/>{}{}"#, flow("once", "a", "a"), flow("twice", "a", "a")));
    let engine = lowered(&site, |limits| limits.live_tokens = 1000, &bomb).await;
    let id = start(&engine, 0).await;
    engine.idle().await.unwrap();
    assert_eq!(engine.instance(id).await.unwrap().incidents.len(), 101);
}

#[tokio::test]
async fn nested_loops_that_are_far_too_wide_are_stopped_before_they_fill_the_instance() {
    let site = Site::new();
    let jobs = format!(r#"<serviceTask id="b">{}</serviceTask>"#, each("n", false));
    let nested = process(&subprocess(&each("n", false), &jobs));
    let engine = lowered(&site, |limits| limits.live_tokens = 1000, &nested).await;
    let (fits, far_over) = (start(&engine, 30).await, start(&engine, 200).await);
    engine.idle().await.unwrap();
    assert_eq!(engine.instance(fits).await.unwrap().jobs.len(), 900);
    let stopped = engine.instance(far_over).await.unwrap();
    assert!(
        stopped.jobs.is_empty() && stopped.incidents.iter().any(|found| found.message.contains("heading"))
    );
}

#[tokio::test]
async fn work_that_is_wide_or_waits_is_no_runaway() {
    let site = Site::new();
    let wide = process(&subprocess(&each("n", false), r#"<task id="b"/>"#));
    let mut limits = Limits::default();
    (limits.nodes_without_waiting, limits.repeated_work) = (100, 300);
    let engine =
        site.with(Engine::builder().limits(limits).fallback_handler(|_| async { Ok(()) }), &wide).await;
    assert_completes(&engine, 2000).await;

    let jobs = format!(r#"<serviceTask id="b">{}</serviceTask>"#, each("n", false));
    engine.deploy(process(&subprocess(&each("n", false), &jobs))).await.unwrap();
    assert_completes(&engine, 40).await;

    let waits_first = recursion(&each("2", false)).replace(
        r#"targetRef="a"/>"#,
        &format!(r#"targetRef="job"/><serviceTask id="job"/>{}"#, flow("on", "job", "a")),
    );
    engine.deploy(waits_first).await.unwrap();
    assert_completes(&engine, 6).await;

    // Multi-instances have an end, within each other too.
    for is_sequential in [false, true] {
        let tasks = format!(r#"<task id="b">{}</task>"#, each("n", is_sequential));
        engine.deploy(process(&subprocess(&each("n", is_sequential), &tasks))).await.unwrap();
        assert_completes(&engine, 40).await;
    }

    // Each iteration that ends renews the allowance.
    let rounds = r#"<task id="b"><standardLoopCharacteristics loopMaximum="50"/></task>"#;
    engine.deploy(process(&subprocess(&each("n", true), rounds))).await.unwrap();
    assert_completes(&engine, 40).await;
}

#[tokio::test]
async fn the_repeated_work_of_an_instance() {
    let site = Site::new();
    let rounds = r#"<standardLoopCharacteristics><loopCondition>=n > loopCounter</loopCondition>
        </standardLoopCharacteristics>"#;
    let source = process(&format!(r#"<task id="a">{rounds}</task>"#));
    let engine = lowered(&site, |limits| limits.repeated_work = 100, &source).await;
    // Its first round repeats nothing, and the loop itself is one more node.
    assert_completes(&engine, 99).await;
    assert_stopped(&engine, start(&engine, 100).await, "repeated_work").await;
}

#[tokio::test]
async fn lists_and_objects_are_more_repeated_work_than_numbers_of_their_length() {
    for (item, count, limit) in [("[]", 600, 200), ("{}", 600, 200), ("[]", 200_000, 200_000)] {
        let site = Site::new();
        let rounds = r#"<standardLoopCharacteristics loopMaximum="8"/></scriptTask>"#;
        let source = process(&script("items").replace("</scriptTask>", rounds));
        let engine = lowered(&site, |limits| limits.repeated_work = limit, &source).await;
        let run = async |item: &str| {
            let items = vec![serde_json::from_str::<serde_json::Value>(item).unwrap(); count];
            let id = engine.start("p").variables(&json!({ "items": items })).await.unwrap();
            engine.idle().await.unwrap();
            id
        };
        assert_eq!(engine.instance(run("10").await).await.unwrap().state, InstanceState::Completed);
        assert_stopped(&engine, run(item).await, "repeated_work").await;
    }
}
