//! What docs/json.md promises of values and events.

use serde_json::{Value, json};

use crate::sandbox::*;

fn event(s: &Sandbox, history: &[&str], kind: &str) -> Value {
    let records = s.lines(&[&["history"], history].concat());
    let mut events = records.iter().flat_map(|record| record["events"].as_array().unwrap());
    events.find(|event| event["type"] == kind).unwrap().clone()
}

#[test]
fn an_events_fields_are_named_and_spelled_as_elsewhere() {
    let s = Sandbox::new();
    let at_noon = timer("noon", "2999-01-01T12:00:00Z").replace("timeDuration", "timeDate");
    s.write("p.bpmn", chain(&[AWAIT_PAID, r#"<userTask id="sign"/>"#, JOB, &at_noon]));
    s.ok(&["deploy", "p.bpmn", "--max-rate", "10/60s"]);
    s.ok(&["publish", "paid"]);
    s.start(&[]);
    s.ok(&["task", "approve", "1", "--actor", "ann"]);
    assert_eq!(s.json(&["job", "list"])["max_attempts"], 3);
    s.ok(&["work", "--exec", "job=true"]);

    assert_eq!(event(&s, &["--definition", "p"], "deployed")["max_rate"], "10/PT1M");
    for (kind, field, value) in [
        ("waiter-opened", "awaits", json!("message")),
        ("waiter-fired", "message_id", json!(1)),
        ("task-completed", "actor", json!("ann")),
        ("job-created", "max_attempts", json!(3)),
    ] {
        assert_eq!(event(&s, &["1"], kind)[field], value, "{kind}");
    }
    assert_has(&s.ok(&["history", "1", "--json"]), r#""due":"2999-01-01T12:00:00.000Z""#);
}

#[test]
fn a_definition_tells_its_kind_and_both_its_switches() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    s.write("q.yaml", "pipeline: q\nsteps:\n- {id: tick, kind: trigger, every: PT1H}\n- {id: a, after: [tick], bodyKey: work}");
    s.write("r.json", crate::repair::approval_flow().replace(r#""name":"p""#, r#""name":"r""#));
    s.ok(&["deploy", "q.yaml", "r.json"]);
    let kinds: Value = s.lines(&["definitions"]).iter().map(|one| one["kind"].clone()).collect();
    assert_eq!(kinds, json!(["process", "pipeline", "approval"]));
    assert_eq!(s.json(&["trigger", "list", "q"])["name"], "PT1H");
    s.ok(&["undeploy", "p"]);
    assert_eq!(s.json(&["enable", "p"]), json!({"definition": "p", "deployed": false, "enabled": true}));
}
