//! `fork`, `move` and `set`, in all three kinds of definition.

use serde_json::{Value, json};

use crate::sandbox::{AWAIT_PAID, CHARGE, JOB, Sandbox, assert_has, chain, flows, model};

const SIGNED: [&str; 4] = ["--actor", "ops", "--reason", "ticket 7"];

const PIPELINE: &str = "pipeline: p
steps:
  - {id: a, bodyKey: work, outputKey: a}
  - {id: b, after: [a], bodyKey: work, idempotent: false}
  - {id: c, after: [b], bodyKey: work}";

pub fn approval_flow() -> String {
    let task = |id, user| json!({"id": id, "type": "task", "properties": {"assignee": user}});
    let nodes = [
        json!({"id": "start", "type": "start"}),
        task("first", "u1"),
        task("second", "u2"),
        json!({"id": "end", "type": "end"}),
    ];
    let edges = nodes.windows(2).map(|ends| json!({"id": format!("to_{}", ends[1]["id"].as_str().unwrap()), "sourceNodeId": ends[0]["id"], "targetNodeId": ends[1]["id"]}));
    json!({"name": "p", "edges": edges.collect::<Vec<_>>(), "nodes": nodes}).to_string()
}

/// Does it as an operator, and checks that the instance's last record says so.
fn signed(s: &Sandbox, arguments: &[&str]) -> String {
    let id = s.json(&[arguments, &SIGNED].concat())["instance"].to_string();
    let last = s.lines(&["history", &id]).pop().unwrap();
    assert_eq!((&last["actor"], &last["reason"]), (&json!("ops"), &json!("ticket 7")));
    assert_has(&s.ok(&["history", &id]), "by ops (claimed): ticket 7");
    id
}

/// Checks that the original stays as it was.
fn fork(s: &Sandbox, at: &Value) -> String {
    let original = || (s.show("1"), s.lines(&["history", "1"]));
    let before = original();
    let fork = signed(s, &["fork", "1", "--at", &at.to_string()]);
    assert_eq!(original(), before);
    assert_eq!(s.json(&["verify"])["ok"], true);
    fork
}

#[test]
fn a_fork_names_its_source_and_finds_a_non_idempotent_job_interrupted() {
    let s = Sandbox::deployed(&chain(&[JOB, CHARGE]));
    s.start(&["--key", "k"]);
    s.ok(&["job", "complete", "1", "--var", "total=5"]);
    let at = s.show("1")["position"].clone();
    s.ok(&["job", "complete", "2"]);

    let id = fork(&s, &at);
    let shown = s.show(&id);
    assert_eq!(
        (&shown["state"], &shown["key"], &shown["variables"]),
        (&json!("suspended"), &json!(null), &json!({"total": 5}))
    );
    assert_eq!((&shown["forked_from"], &shown["forked_at"]), (&json!(1), &at));
    assert_eq!(
        (&shown["incidents"][0]["kind"], &shown["jobs"][0]["job"]),
        (&json!("interrupted"), &json!(3))
    );
    assert_has(&s.ok(&["show", &id]), &format!("instance 1 at position {at}"));
    let story = s.ok(&["history", &id]);
    assert_has(&story, &format!("as a fork of instance 1 at position {at}"));
    assert_has(&story, "events are copied from its source");
    assert!(!story.contains("job 1 is completed"), "{story}");
    assert_has(&s.ok(&["history", &id, "--all"]), "job 1 is completed");

    s.ok(&["resume", &id]);
    s.ok(&["job", "complete", "3"]);
    assert_eq!(s.show(&id)["state"], "completed");
    s.refused(&["history", &id, "--as-scenario"], "`fork`");
}

#[test]
fn a_forks_open_call_is_an_incident_and_a_retry_calls_anew() {
    let s = Sandbox::deployed(&chain(&[r#"<callActivity id="call" calledElement="q"/>"#]));
    s.write("q.bpmn", chain(&[JOB]).replace(r#"process id="p""#, r#"process id="q""#));
    s.ok(&["deploy", "q.bpmn"]);
    s.start(&[]);
    let id = fork(&s, &s.show("1")["position"]);
    assert_eq!(
        (&s.show(&id)["incidents"][0]["kind"], &s.show("2")["state"]),
        (&json!("call"), &json!("active"))
    );
    let stopped = || s.ok(&["list", "--incident", "--json"]).lines().count();
    assert_eq!(stopped(), 1);
    s.ok(&["resume", &id]);
    s.ok(&["retry", &id]);
    assert_eq!(stopped(), 0);
    assert_eq!((&s.show(&id)["children"], &s.show("1")["children"]), (&json!([4]), &json!([2])));
    assert_has(&s.ok(&["history", "4"]), "from instance 3");
}

#[test]
fn a_token_moves_into_and_out_of_a_subprocess() {
    let inner = format!(
        r#"<subProcess id="sub"><startEvent id="in"/>{AWAIT_PAID}{}</subProcess>"#,
        flows(&["in", "awaitPaid"])
    );
    let s = Sandbox::deployed(&chain(&[JOB, &inner, CHARGE]));
    s.start(&[]);
    signed(&s, &["move", "1", "--from", "job", "--to", "awaitPaid"]);
    assert_eq!(s.show("1")["waiting"], json!(["awaitPaid"]));
    s.refused(&["job", "complete", "1"], "no open job");
    signed(&s, &["move", "1", "--from", "awaitPaid", "--to", "job"]);
    assert_eq!((&s.show("1")["waiting"], &s.show("1")["messages"]), (&json!(["job"]), &json!([])));
    signed(&s, &["move", "1", "--from", "job", "--to", "awaitPaid"]);
    s.ok(&["publish", "paid"]);
    assert_eq!(s.show("1")["waiting"], json!(["charge"]));
    assert_has(&s.ok(&["history", "1"]), "the token is moved to `awaitPaid`");
    s.refused(&["move", "1", "--from", "job", "--to", "end"], "it waits at: charge");
    s.refused(&["history", "1", "--as-scenario"], "`move`");
}

#[test]
fn a_run_is_set_moved_and_forked() {
    let s = Sandbox::deployed(PIPELINE);
    s.start(&[]);
    let first = s.show("1")["position"].clone();
    signed(&s, &["set", "1", "--var", "a=1"]);
    signed(&s, &["move", "1", "--from", "a", "--to", "b"]);
    let moved = s.show("1");
    assert_eq!((&moved["waiting"], &moved["steps"][0]["status"]), (&json!(["b"]), &json!("skipped")));
    s.refused(&["move", "1", "--from", "b", "--to", "a"], "fork it");

    let early = fork(&s, &first);
    s.ok(&["resume", &early]);
    assert_eq!((&s.show(&early)["waiting"], &s.show(&early)["variables"]), (&json!(["a"]), &json!({})));

    // A run has no incidents: the interruption fails it.
    let late = fork(&s, &moved["position"]);
    s.ok(&["resume", &late]);
    assert_eq!(s.show(&late)["state"], "failed");
    assert_has(&s.show(&late)["steps"][1]["error"].to_string(), "the fork's source had this job open");
}

#[test]
fn an_approval_is_set_moved_and_forked() {
    let s = Sandbox::deployed(&approval_flow());
    s.start(&["--actor", "u9"]);
    let first = s.show("1")["position"].clone();
    signed(&s, &["set", "1", "--var", "amount=3"]);
    signed(&s, &["move", "1", "--from", "first", "--to", "second"]);
    assert_eq!(s.show("1")["tasks"][0]["actors"], json!(["u2"]));
    s.refused(&["task", "approve", "1", "--actor", "u1"], "no open task");

    let id = fork(&s, &first);
    s.ok(&["resume", &id]);
    let task = s.show(&id)["tasks"][0].clone();
    assert_eq!((&task["node"], &task["initiator"]), (&json!("first"), &json!("u9")));
    s.ok(&["task", "approve", &task["task"].to_string(), "--actor", "u1"]);
    assert_eq!(s.lines(&["task", "list", "--for", "u2"]).len(), 2);
}

#[test]
fn an_incident_that_a_retry_cannot_mend_is_told_and_a_move_suggested() {
    let thrown =
        r#"<startEvent id="start"/><endEvent id="fail"><errorEventDefinition errorRef="E"/></endEvent>"#;
    let s = Sandbox::deployed(&model(&(thrown.to_owned() + &flows(&["start", "fail"]))));
    s.start(&[]);
    assert_has(&s.ok(&["show", "1"]), "Next: perdure move 1 --from fail --to NODE");
    assert_has(&s.ok(&["retry", "1"]), "it has an incident: uncaught-error at fail");

    let s = Sandbox::deployed(&chain(&[JOB]));
    s.start(&[]);
    s.ok(&["job", "throw", "1", "E"]);
    assert_has(&s.ok(&["show", "1"]), "Next: perdure retry 1");
    assert!(!s.ok(&["retry", "1"]).contains("incident"));
}
