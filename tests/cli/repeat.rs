//! `history --as-scenario`, on stores that a real clock and real handlers have written.

use perdure::Engine;
use serde_json::json;

use crate::sandbox::{AWAIT_PAID, CHARGE, JOB, ORDER, Sandbox, assert_has, chain, flows, model, timer};

/// Gives the scenario, which has passed.
#[track_caller]
pub fn repeated(s: &Sandbox, instance: &str) -> String {
    let written = s.json(&["history", instance, "--as-scenario", "--out", "case"]);
    let path = written["scenario"].as_str().unwrap();
    assert!(s.ok(&["test", path]).ends_with("1 passed, 0 failed\n"));
    String::from_utf8(s.read(path)).unwrap()
}

fn script(id: &str, expression: &str) -> String {
    format!(
        r#"<scriptTask id="{id}"><extensionElements><script xmlns="http://camunda.org/schema/zeebe/1.0"
        expression="={expression}" resultVariable="{id}"/></extensionElements></scriptTask>"#
    )
}

#[test]
fn an_edited_model_differs_at_the_step_where_it_goes_another_way() {
    let s = Sandbox::new();
    s.ok(&["run", ORDER, "--exec", r#"*=printf %s '{"said": "no: \"a\" #1\n", "id": 9007199254740993}'"#]);
    let scenario = repeated(&s, "1");
    assert_eq!(s.read("case/order.bpmn"), std::fs::read(ORDER).unwrap());
    assert_has(&scenario, "id: 9007199254740993");
    let lines: Vec<_> = scenario.lines().filter(|line| line.starts_with("  - ")).collect();
    for pair in lines.chunks(2) {
        ["- expect: ", "waiting: ", "variables: ", "incidents: "]
            .iter()
            .for_each(|part| assert_has(pair[1], part));
    }
    let (printed, note) = s.exits(0, &["history", "1", "--as-scenario"]);
    assert_eq!(printed, scenario);
    assert_has(&note, "--out");

    let edited = std::fs::read_to_string(ORDER).unwrap().replace("total &gt; 1000", "total &gt; 10");
    s.write("case/order.bpmn", &edited);
    assert_has(&s.exits(1, &["test", "case"]).0, ":7: waiting: expected [reserve], found [review]");
    s.refused(&["history", "1", "--as-scenario", "--out", "case"], "would be overwritten");
    assert_eq!(s.read("case/order.bpmn"), edited.as_bytes());
}

#[test]
fn real_timers_and_the_time_of_day_are_repeated() {
    let s = Sandbox::new();
    let now = |id| script(id, "string(now())");
    s.write(
        "p.bpmn",
        chain(&[&now("t0"), &timer("w1", "PT0.05S"), &now("t1"), JOB, &timer("w2", "PT0.02S"), &now("t2")]),
    );
    s.ok(&["run", "p.bpmn", "--exec", "job=true"]);
    assert_has(&repeated(&s, "1"), "state: completed");
}

#[test]
fn one_instance_of_many_is_repeated_on_its_own_version_with_its_options() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    s.start(&["--var", "secret=theirs"]);
    s.write("p.bpmn", chain(&[CHARGE, AWAIT_PAID, JOB]));
    s.ok(&["deploy", "p.bpmn", "--non-idempotent", "job", "--max-active", "5"]);
    s.ok(&["publish", "paid", "--key", "042", "--ttl", "2h", "--var", "amount=0.10"]);
    let id = s.start(&["--key", "042", "--actor", "u1"]);
    s.write("p.bpmn", chain(&[AWAIT_PAID]));
    s.ok(&["deploy", "p.bpmn"]);
    // Each command is a process of its own, which takes longer than this lease.
    s.ok(&["job", "take", "charge", "--lease", "PT0.001S"]);
    s.ok(&["job", "complete", "2", "--reason", "seen in\nthe bank's books"]);
    let scenario = repeated(&s, &id);
    for part in [
        "file: p.v2.bpmn, max_active: 5, non_idempotent: [job]",
        "deploy: p.v3.bpmn",
        r#"key: "042""#,
        "{charge: interrupted}",
        "bank's books",
    ] {
        assert_has(&scenario, part);
    }
    assert!(!scenario.contains("theirs"), "{scenario}");
}

#[cfg(unix)]
#[test]
fn a_crash_is_a_restart() {
    let s = Sandbox::deployed(&chain(&[CHARGE]));
    s.start(&[]);
    let mut engine = s.command(&["work", "--exec", "charge=echo > begun; exec sleep 60"]).spawn().unwrap();
    while !s.path("begun").exists() {
        std::thread::yield_now();
    }
    engine.kill().unwrap();
    engine.wait().unwrap();
    s.ok(&["retry", "1"]);
    s.ok(&["work", "--exec", "charge=true"]);
    let scenario = repeated(&s, "1");
    ["- take: charge", "- restart: ", "{charge: interrupted}", "- retry: "]
        .iter()
        .for_each(|part| assert_has(&scenario, part));
}

#[test]
fn a_called_instance_is_repeated_from_its_caller() {
    let s = Sandbox::deployed(&chain(&[r#"<callActivity id="call" calledElement="q"/>"#]));
    s.write("q.yaml", "pipeline: q\nsteps: [{id: a, bodyKey: ask, outputKey: a}]");
    s.ok(&["deploy", "q.yaml"]);
    s.start(&[]);
    s.start(&[]);
    s.ok(&["job", "complete", "2", "--output", "[1.50]", "--cost", "0.003"]);
    let scenario = repeated(&s, "4");
    assert_has(&scenario, "# Instance 2 here is instance 4 of the store.");
    assert_has(&scenario, "complete: {node: a, instance: 2, output: [1.5], cost: 0.003}");
}

#[test]
fn random_values_are_refused_by_name_only_where_they_were_drawn() {
    let s = Sandbox::deployed(&chain(&[JOB, &script("id", "uuid()")]));
    s.start(&[]);
    repeated(&s, "1");
    s.ok(&["job", "complete", "1"]);
    s.refused(&["history", "1", "--as-scenario", "--out", "other"], "`uuid()`");
    assert!(!s.path("other").exists());

    let toss = script("heads", "random number() &lt; 0.5");
    let s = Sandbox::deployed(&model(&format!(
        r#"<startEvent id="start"/>{toss}{}"#,
        flows(&["start", "heads"])
    )));
    s.start(&[]);
    s.refused(&["history", "1", "--as-scenario"], "`random number()`");
    s.refused(&["history", "2", "--as-scenario"], "there is no instance 2");
    s.exits(2, &["history", "1", "--out", "case"]);
}

#[tokio::test]
async fn a_stored_file_name_cannot_lead_out_of_the_folder() {
    let s = Sandbox::new();
    let engine = Engine::builder().open(s.path("perdure.db")).await.unwrap();
    engine.deploy(chain(&[JOB])).file_name("../up\\..\n a#.scenario.yaml").await.unwrap();
    let id = engine.start("p").variables(&json!({"<<": {"a": 1}})).await.unwrap();
    assert_eq!(engine.as_scenario(id).await.unwrap().definitions[0].0, "definition.yaml");
    engine.shutdown().await.unwrap();
    repeated(&s, "1");
}
