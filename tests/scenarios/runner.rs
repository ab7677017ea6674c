//! The runner fails when it should, and says where and why.

use std::fs;

use perdure::scenario::{self, Options, Outcome};

const MODEL: &str = r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"
    xmlns:camunda="http://camunda.org/schema/1.0/bpmn" targetNamespace="urn:test">
  <process id="order" isExecutable="true">
    <startEvent id="placed"/>
    <serviceTask id="pack" name="Work"/>
    <userTask id="sign" name="Work" camunda:assignee="ann"/>
    <sequenceFlow id="toPack" sourceRef="placed" targetRef="pack"/>
    <sequenceFlow id="toSign" sourceRef="pack" targetRef="sign"/>
  </process>
  <signal id="again" name="again"/>
  <process id="echo" isExecutable="true">
    <startEvent id="heard"><signalEventDefinition signalRef="again"/></startEvent>
    <intermediateCatchEvent id="pause">
      <timerEventDefinition><timeDuration>PT0S</timeDuration></timerEventDefinition>
    </intermediateCatchEvent>
    <endEvent id="said"><signalEventDefinition signalRef="again"/></endEvent>
    <sequenceFlow id="toPause" sourceRef="heard" targetRef="pause"/>
    <sequenceFlow id="toSaid" sourceRef="pause" targetRef="said"/>
  </process>
</definitions>"#;

fn run(text: &str) -> Vec<Outcome> {
    let folder = tempfile::tempdir().unwrap();
    let files = [("order.bpmn", MODEL), ("a.scenario.yaml", text)];
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let [file] = &scenario::find(folder.path()).unwrap()[..] else { panic!("one file is a scenario") };
    scenario::run_file(file, &Options::default())
}

/// The first of `steps` is on line 4.
fn after_a_start(steps: &str) -> String {
    format!(
        "steps:\n- deploy: order.bpmn\n- start: {{definition: order, key: 042, variables: {{n: 0.1}}}}\n{steps}"
    )
}

#[track_caller]
fn passes(text: &str) {
    assert_eq!(run(text).into_iter().map(|outcome| outcome.failure).collect::<Vec<_>>(), [None], "{text}");
}

#[track_caller]
fn fails(text: &str, line: u32, words: &str) {
    let failure = run(text).remove(0).failure.unwrap_or_else(|| panic!("this passed:\n{text}"));
    assert!(failure.line == line && failure.message.contains(words), "{text}\n{failure}");
}

#[test]
fn each_expectation_can_fail() {
    for (expectation, words) in [
        ("instances: 2", "instances: expected 2, found 1"),
        ("held: 1", "held: expected 1, found 0"),
        ("state: completed", "state: expected completed, found active"),
        ("version: 2", "version: expected 2, found 1"),
        ("key: 42", r#"key: expected "42", found "042""#),
        ("key: null", "key: expected none"),
        ("variables: {n: 0.10000000000000000001}", "expected 0.10000000000000000001, found 0.1"),
        ("variables: {n: '0.1'}", r#"expected "0.1", found 0.1"#),
        ("variables: {n: null}", "expected null, found 0.1"),
        ("variables: {m: 1}", "found no such variable"),
        ("waiting: []", "waiting: expected [], found [pack]"),
        ("waiting: [pack, pack]", "expected [pack, pack], found [pack]"),
        ("incidents: {pack: job}", "incidents: expected {pack: job}, found {}"),
        ("tasks: {sign: [ann]}", "tasks: expected {sign: [ann]}, found {}"),
        ("passed: {placed: 0}", "passed `placed`: expected 0, found 1"),
        ("passed: {plaecd: 0}", "no node has the id or the name `plaecd`"),
        ("instance: 2, waiting: []", "expected an instance 2"),
    ] {
        fails(&after_a_start(&format!("- expect: {{{expectation}}}")), 4, words);
    }
    fails(&after_a_start("- publish: late\n  outcome: started"), 4, "expected started, found held");
}

#[test]
fn only_the_engine_refuses() {
    passes(&after_a_start("- complete: sign\n  refused: true\n- start: nothing\n  refused: [nothing]"));
    fails(&after_a_start("- complete: pack\n  refused: true"), 4, "expected a refusal");
    fails(&after_a_start("- start: nothing\n  refused: [zebra]"), 4, "zebra");
    fails(&after_a_start("- complete: sign\n- expect: {held: 0}"), 4, "no open job or task at `sign`");
    fails(&after_a_start("- deploy: missing.bpmn\n  refused: true"), 4, "missing.bpmn cannot be read");
    fails(&after_a_start("- advance: soon\n  refused: true"), 4, "expected a duration");
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (steps, line, words) in [
        ("- complete: pack", 1, "checks nothing"),
        ("- expect: {instance: 1}", 4, "checks nothing"),
        ("- expect:\n    state: active\n    wating: []", 6, "unknown key `wating`"),
        ("- compleet: pack", 4, "unknown key `compleet`"),
        ("- complete: {node: pack, vars: {}}", 4, "unknown key `vars`"),
        ("- complete: pack\n  expect: {held: 0}", 5, "two steps"),
        ("- complete: pack\n  outcome: started", 4, "only beside a `publish`"),
        ("- throw: pack", 4, "`throw` needs `code`"),
        ("- take: {node: pack, nth: 0}", 4, "a number from 1"),
        ("- expect: {held: 0, held: 1}", 4, "`held` is given twice"),
        ("- set: {variables: {x: .inf}}", 4, "a finite number"),
        ("- act: {node: sign, actor: ann, action: delegate}", 4, "found `delegate`"),
        ("- expect: {copies: [u1]}", 4, "copies: expected [u1], found []"),
        ("- expect: {cost: 0}", 4, "expected a pipeline's run"),
        ("- expect: {cost: much}", 4, "expected a number"),
        ("- complete: {node: pack, output: 1, variables: {a: 1}}", 4, "or else `output` and `route`"),
    ] {
        fails(&after_a_start(steps), line, words);
    }
    fails("# nothing\n---\n", 1, "holds no scenario");
}

#[test]
fn values_keep_their_spelling() {
    passes(&after_a_start(
        r#"- set: {variables: {big: 9007199254740993, no: no, y: y, half: +.5, hex: 0x1F, text: !!str 7, all: &all {a: 1}}}
- expect: {key: "042", variables: {big: 9007199254740993, "no": "no", y: "y", half: 0.50, hex: 31, text: "7"}}
- expect: {variables: {all: {<<: *all}, missing: null}}"#,
    ));
    let nearly = "- set: {big: 9007199254740993}\n- expect: {variables: {big: 9007199254740992}}";
    fails(&after_a_start(nearly), 5, "found 9007199254740993");
}

#[test]
fn jobs_and_tasks_are_found_by_age_instance_and_actor() {
    passes(&after_a_start(
        "- start: order
- start: order
- complete: {node: pack, nth: 2}
- complete: {node: pack, instance: 3}
- expect: {waiting: [pack, sign, sign], tasks: {sign: [ann]}}
- act: {node: sign, actor: bob}
  refused: [bob]
- act: {node: sign, actor: ann}
- expect: {instance: 2, state: completed, passed: {Work: 2}}
- complete: sign
- expect: {waiting: [pack], tasks: {}, passed: {Work: 4}}",
    ));
}

#[test]
fn a_bad_document_fails_alone() {
    let good = after_a_start("- expect: {held: 0}\n");
    let text = format!("\u{feff}---\nname: first\n{good}---\nsteps: [}}\n--- # last\n{good}...\n")
        .replace('\n', "\r\n");
    let lines: Vec<_> =
        run(&text).into_iter().map(|outcome| outcome.failure.map(|failure| failure.line)).collect();
    assert_eq!(lines, [None, Some(8), None]);
}

#[test]
fn aliases_and_nesting_are_bounded() {
    let doubled: String = (0..40).map(|level| format!("&a{} [*a{level}, *a{level}], ", level + 1)).collect();
    fails(&format!("steps: [&a0 x, {doubled}]"), 1, "aliases expanded");
    fails(&format!("steps: {}{}", "[".repeat(200), "]".repeat(200)), 1, "nests past the limit");
}

#[test]
fn an_engine_that_is_never_idle_is_a_failure() {
    fails(&after_a_start("- signal: again\n- expect: {held: 0}"), 4, "never idle");
}

#[test]
fn asserting_panics_with_the_place_of_a_failure_and_where_there_is_nothing_to_run() {
    let folder = tempfile::tempdir().unwrap();
    let panic_of = |path: &std::path::Path| {
        let panic = std::panic::catch_unwind(|| scenario::assert_passes(path, &Options::default()));
        *panic.unwrap_err().downcast::<String>().unwrap()
    };
    assert!(panic_of(folder.path()).contains("there is no *.scenario.yaml"));
    assert!(panic_of(&folder.path().join("absent")).contains("cannot read"));
    fs::write(folder.path().join("a.scenario.yaml"), "steps:\n  - expect: {instances: 1}").unwrap();
    assert!(panic_of(folder.path()).contains("a.scenario.yaml:2: "));
}
