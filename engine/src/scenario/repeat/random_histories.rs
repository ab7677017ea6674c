//! Histories of random steps, each of which must be repeated.

use perdure_model::yaml;

use super::super::past::Witness;
use super::super::rig::{Rig, Stop};
use super::super::{Options, YAML_LIMITS, act, read};

const PROCESS: &str = r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:perdure="urn:perdure:bpmn">
  <message id="m" name="m"/><signal id="s" name="s"/><error id="e" errorCode="E"/>
  <process id="p" isExecutable="true">
    <startEvent id="start"/><parallelGateway id="split"/>
    <serviceTask id="a" perdure:retryBackoff="PT2S"><multiInstanceLoopCharacteristics>
      <loopCardinality>3</loopCardinality></multiInstanceLoopCharacteristics></serviceTask>
    <serviceTask id="b" perdure:idempotent="false"/><userTask id="c"/><callActivity id="call" calledElement="q"/>
    <boundaryEvent id="caught" attachedToRef="b"><errorEventDefinition errorRef="e"/></boundaryEvent>
    <boundaryEvent id="tick" attachedToRef="c" cancelActivity="false">
      <timerEventDefinition><timeCycle>R3/PT7S</timeCycle></timerEventDefinition></boundaryEvent>
    <boundaryEvent id="told" attachedToRef="call" cancelActivity="false"><signalEventDefinition signalRef="s"/></boundaryEvent>
    <receiveTask id="wait" messageRef="m"/>
    <sequenceFlow id="f0" sourceRef="start" targetRef="split"/><sequenceFlow id="f1" sourceRef="split" targetRef="a"/>
    <sequenceFlow id="f2" sourceRef="split" targetRef="b"/><sequenceFlow id="f3" sourceRef="split" targetRef="c"/>
    <sequenceFlow id="f4" sourceRef="split" targetRef="call"/><sequenceFlow id="f5" sourceRef="b" targetRef="wait"/>
    <sequenceFlow id="f6" sourceRef="wait" targetRef="b"/><sequenceFlow id="f7" sourceRef="caught" targetRef="b"/>
    <sequenceFlow id="f8" sourceRef="tick" targetRef="b"/><sequenceFlow id="f9" sourceRef="told" targetRef="c"/>
  </process></definitions>"#;

/// Among them are 114, where a worker passes over a handler's job, and 99, where a message outlives one taker.
const SEEDS: std::ops::Range<u64> = 90..120;

const CALLED: &str = "
pipeline: q
suspendedStepTimeout: PT40S
steps:
  - {id: a, bodyKey: ask, outputKey: answer, timeout: PT9S, retry: {maxAttempts: 3}}
  - {id: b, bodyKey: pay, outputKey: paid, idempotent: false, continueOnFail: true}
  - {id: c, after: [a], bodyKey: human.gate, outputKey: verdict}
  - {id: d, after: [b], bodyKey: wait, with: {message: m}, outputKey: heard}";

/// `@` stands for a node, `%` for an instance and `$` for a number.
const STEPS: &[&str] = &[
    "take: {node: @, instance: %}",
    "take: {node: @, instance: %, lease: PT$S}",
    "extend: {node: @, instance: %, lease: PT$S}",
    "complete: {node: @, instance: %, variables: {v: $.10, 'no': '$'}}",
    "complete: {node: @, instance: %, nth: 2, operator: true}",
    "complete: {node: @, instance: 2, output: [$], cost: 0.$, tokens: $}",
    "complete: {node: @, instance: 2, no_output: true}",
    "await: {node: @, instance: 2, message: m}",
    "fail: {node: @, instance: %, message: 'no: $', cost: 0.$}",
    "fail: {node: @, instance: %, backoff: PT$S}",
    "fail: {node: @, instance: %, panic: true}",
    "throw: {node: @, instance: %, code: E, message: why, variables: {e: $}}",
    "throw: {node: @, instance: %, code: other}",
    "act: {node: c, instance: %, actor: u$, action: claim}",
    "act: {node: c, instance: %, operator: true, action: transfer, to: u$}",
    "act: {node: c, instance: %, actor: u$, operator: true, comment: fine}",
    "publish: {name: m, variables: {m: $}, ttl: PT$S}",
    "signal: {name: s, variables: {s: $}}",
    "advance: PT$S",
    "advance: PT0.$S",
    "stall: PT$.$S",
    "restart: {after: PT$S}",
    "set: {variables: {v: $}, instance: %}",
    "retry: %",
    "suspend: %",
    "resume: %",
    "resume: %",
    "deploy: {file: q.yaml, non_idempotent: [ask], max_active: $}",
];

/// They have seeds of their own, so that the others keep their histories.
const REPAIRS: &[&str] = &["set: {variables: {w: $}, node: @, instance: %}", "retry: {node: @, instance: %}"];
const SEEDS_WITH_REPAIRS: std::ops::Range<u64> = 0..8;

#[test]
fn whatever_happened_is_repeated() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("p.bpmn"), PROCESS).unwrap();
    std::fs::write(folder.path().join("q.yaml"), CALLED).unwrap();
    let mut all_accepted = 0;
    let failures: Vec<_> = SEEDS
        .chain(SEEDS_WITH_REPAIRS)
        .filter_map(|seed| {
            let steps = [STEPS, &REPAIRS.repeat(if SEEDS.contains(&seed) { 0 } else { 3 })].concat();
            let mut random = fastrand::Rng::with_seed(seed);
            let mut text = String::from("steps:\n- deploy: q.yaml\n- deploy: p.bpmn\n- start: p\n");
            for _ in 0..50 {
                let step = random.choice(&steps).unwrap().chars().map(|c| match c {
                    '@' => random.char('a'..='b'),
                    '%' => random.char('1'..='2'),
                    '$' => random.char('1'..='9'),
                    c => c,
                });
                text += &format!("- {}\n", step.collect::<String>());
            }
            text += "- expect: {held: 0}";
            let document = yaml::documents(&text, YAML_LIMITS).next().unwrap().unwrap();
            let scenario = read::scenario(&document).unwrap();
            let mut rig =
                Rig::new(scenario.now_ms, None, &Options::default().check_history(true)).ok().unwrap();
            let (mut witness, mut accepted) = (Witness::default(), String::new());
            for (step, line) in scenario.steps.iter().zip(text.lines().skip(1)) {
                if act::perform(&mut rig, &step.action, step.actor.as_ref(), folder.path()).is_ok() {
                    accepted += &format!("{line}\n");
                }
                assert!(witness.note(&mut rig).is_ok());
            }
            all_accepted += accepted.lines().count();
            let failure = witness
                .check(&mut rig)
                .map_or_else(|stop: Stop| Some(stop.to_string()), |mut repeats| repeats.remove(0).refusal);
            failure.map(|failure| format!("seed {seed}: {failure}\n{accepted}"))
        })
        .collect();
    assert!(all_accepted > 20 * SEEDS.count(), "too little happened: {all_accepted} steps");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
