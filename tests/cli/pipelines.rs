//! Pipelines, with real shell steps.

use std::time::UNIX_EPOCH;

use serde_json::{Value, json};

use crate::exec::{LINGER, await_death, spawn};
use crate::sandbox::*;

fn with_steps(steps: &str) -> Sandbox {
    let s = Sandbox::new();
    s.write("p.yaml", format!("pipeline: p\nsteps:\n{steps}"));
    s
}

fn statuses(run: &Value) -> Value {
    let status = |step: &Value| (step["step"].as_str().unwrap().to_owned(), step["status"].clone());
    Value::Object(run["steps"].as_array().unwrap().iter().map(status).collect())
}

/// `ship` hangs the first time, and the engine is killed then. Returns once all its processes are gone.
fn killed_while_shipping(idempotent: bool) -> Sandbox {
    let s = with_steps(&format!(
        "- {{id: build, bodyKey: shell, with: {{run: echo build >>log}}}}
- id: ship
  after: [build]
  bodyKey: shell
  with: {{run: 'echo ship >>log; [ -e began ] && exit; touch began; {LINGER}'}}
  idempotent: {idempotent}
  retry: {{maxAttempts: 3}}
- {{id: tell, after: [ship], bodyKey: shell, with: {{run: echo tell >>log}}}}"
    ));
    let (mut engine, alive) = spawn(&s, &["run", "p.yaml"]);
    engine.kill().unwrap();
    engine.wait().unwrap();
    await_death(alive);
    s
}

#[test]
fn a_kill_during_a_step_that_is_not_idempotent_fails_the_run_and_retry_finishes_it() {
    let s = killed_while_shipping(false);
    assert_has(&s.ok(&["show", "1"]), "cut off");
    s.ok(&["work"]);
    let run = s.show("1");
    assert_eq!(run["state"], "failed");
    assert_eq!(statuses(&run), json!({"build": "completed", "ship": "failed", "tell": "pending"}));
    assert_eq!(s.json(&["work"])["completed"], 0);
    assert_eq!(s.read("log"), b"build\nship\n");

    assert_has(&s.ok(&["retry", "1"]), "Next: perdure work");
    assert_has(&s.ok(&["work"]), "Completed 2 jobs");
    assert_eq!(s.json(&["list"])["state"], "completed");
    assert_eq!(s.read("log"), b"build\nship\nship\ntell\n");
    s.ok(&["verify"]);
    assert_eq!(s.json(&["run", "p.yaml"])["instance"], 2);
}

#[test]
fn work_tells_of_a_run_that_its_recovery_has_failed() {
    let printed = killed_while_shipping(false).ok(&["work"]);
    for part in ["Run 1 of p, version 1: failed", "Step ship failed", "Next: perdure retry 1"] {
        assert_has(&printed, part);
    }
}

#[test]
fn after_a_kill_work_goes_on() {
    let s = killed_while_shipping(true);
    s.ok(&["work"]);
    assert_eq!(s.json(&["list"])["state"], "completed");
    assert_eq!(s.read("log"), b"build\nship\nship\ntell\n");
}

#[test]
fn after_a_kill_run_says_how_to_go_on_and_starts_nothing() {
    for (idempotent, way_on) in [(false, "perdure retry 1 && perdure work"), (true, "perdure work")] {
        let s = killed_while_shipping(idempotent);
        for _ in 0..2 {
            let (_, refusal) = s.exits(1, &["run", "p.yaml"]);
            for part in ["run 1 of p is unfinished", "`ship`", way_on] {
                assert_has(&refusal, part);
            }
        }
        assert_eq!(s.read("log"), b"build\nship\n");
    }
}

#[test]
fn another_run_can_be_asked_for() {
    let s = killed_while_shipping(false);
    assert_eq!(s.json(&["run", "p.yaml", "--key", "other"])["instance"], 2);
    assert_eq!(s.json(&["run", "p.yaml", "--new"])["instance"], 3);
    assert_eq!(s.json(&["run", "p.yaml"])["instance"], 4);
}

#[test]
fn a_run_starts_beside_one_that_waits_for_a_delay() {
    let s = with_steps("- {id: pause, bodyKey: delay, with: {duration: PT1H}}");
    s.exits(3, &["run", "p.yaml"]);
    let (run, note) = s.exits(3, &["run", "p.yaml", "--json"]);
    assert_eq!(parse(&run)["instance"], 2);
    assert_has(&note, "run 1 of p is unfinished, at `pause`");
}

#[test]
fn a_gate_that_names_nobody_is_warned_of() {
    for (assignee, warning) in [("", "open to anyone"), ("''", "names nobody"), ("[]", "names nobody")] {
        let s = with_steps(&format!("- id: gate\n  bodyKey: human.gate\n  with:\n    assignee: {assignee}"));
        assert_has(&s.exits(0, &["check", "p.yaml"]).1, warning);
    }
}

#[test]
fn a_failed_step_shows_the_end_of_its_standard_error_in_plain_lines() {
    let s = with_steps(
        r#"- {id: fetch, bodyKey: shell, with: {run: "true"}}
- id: build
  after: [fetch]
  bodyKey: shell
  with: {run: 'seq 5000 >&2; printf "no \033[2Jcompiler\n" >&2; exit 2'}
  retry: {maxAttempts: 2, initialDelay: PT0.01S}"#,
    );
    let (printed, error) = s.exits(1, &["run", "p.yaml"]);
    for part in ["run 1: fetch completed, attempt 1", "run 1: build failed, attempt 2", "  5000\n", "retry 1"]
    {
        assert_has(&printed, part);
    }
    assert!(!printed.contains('\x1b') && !printed.contains("  17\n"), "{printed}");
    assert_has(&error, "run 1 failed at the step `build`");
    assert_eq!(parse(&s.exits(1, &["run", "p.yaml", "--json"]).0)["instance"], 2);
}

#[test]
fn a_gate_says_how_to_answer_and_keeps_the_comment() {
    let s = with_steps("- {id: review, bodyKey: human.gate, with: {assignee: ann}, outputKey: verdict}");
    assert_has(&s.exits(3, &["run", "p.yaml"]).0, "task approve 1 --actor ann");
    assert_has(&s.exits(3, &["run", "p.yaml"]).1, "run 1 of p is unfinished, at `review`");
    s.ok(&["task", "reject", "1", "--actor", "ann", "--comment", "not today"]);
    assert_eq!(s.show("1")["variables"]["verdict"], json!({"decision": "rejected", "reason": "not today"}));
}

#[test]
fn an_outside_worker_gives_a_step_its_output_route_and_cost() {
    let s = with_steps(
        "- {id: ask, kind: router, bodyKey: model, outputKey: answer, retry: {maxAttempts: 2, initialDelay: PT0S}}
- {id: left, after: [{step: ask, route: left}], bodyKey: set, with: {value: 1}}
- {id: right, after: [{step: ask, route: right}], bodyKey: set, with: {value: 2}}",
    );
    assert_has(&s.exits(3, &["run", "p.yaml"]).1, "nothing here serves the body `model`");
    s.ok(&["job", "fail", "1", "--cost", "0.1", "--tokens", "5"]);
    s.ok(&["job", "complete", "1", "--output", "[1]", "--route", "left", "--cost", "0.2", "--tokens", "7"]);
    let run = s.show("1");
    assert_eq!(statuses(&run), json!({"ask": "completed", "left": "completed", "right": "skipped"}));
    assert_eq!(json!([run["variables"]["answer"], run["cost"], run["tokens"]]), json!([[1], 0.3, 12]));
}

#[test]
fn a_fan_out_shows_how_many_items_are_done() {
    let s = with_steps("- {id: each, kind: forEach, iterableKey: list, concurrency: 2, bodyKey: outside}");
    assert_has(&s.exits(3, &["run", "p.yaml", "--var", "list=[1,2,3,4]"]).0, "0 of 4 items");
    s.ok(&["job", "complete", "2"]);
    assert_has(&s.ok(&["show", "1"]), "1 of 4 items");
}

#[test]
fn a_version_that_reads_as_a_number_is_refused_with_the_way_to_write_it() {
    let s = with_steps("- {id: a, kind: join}\ninputs: {version: {type: text}}");
    s.refused(&["run", "p.yaml", "--var", "version=1.10"], r#"'version="…"'"#);
    assert_eq!(s.json(&["run", "p.yaml", "--var", r#"version="1.10""#])["variables"]["version"], "1.10");
}

#[test]
fn work_waits_for_a_delay_if_asked() {
    let s = with_steps(
        "- {id: first, bodyKey: shell, with: {run: 'true'}}
- {id: pause, after: [first], bodyKey: delay, with: {duration: PT0.05S}}",
    );
    assert_eq!(s.exits(0, &["deploy", "p.yaml"]).1, "");
    let id = s.start(&[]);
    s.ok(&["work", "--wait", "1m"]);
    assert_eq!(s.show(&id)["state"], "completed");
}

#[test]
fn triggers_are_listed_and_switched() {
    let s = with_steps(
        "- {id: pushed, kind: trigger, event: Pushed}\n- {id: a, after: [pushed], bodyKey: set, with: {value: 1}}",
    );
    s.ok(&["deploy", "p.yaml"]);
    s.ok(&["trigger", "disable", "p", "pushed"]);
    let listed =
        json!({"trigger": "pushed", "kind": "event", "name": "Pushed", "enabled": false, "due": null});
    assert_eq!(s.json(&["trigger", "list", "p"]), listed);
    assert_eq!(s.json(&["signal", "Pushed"])["instances"], json!([]));
    s.ok(&["trigger", "enable", "p", "pushed"]);
    assert_eq!(s.json(&["signal", "Pushed"])["instances"], json!([1]));
    s.refused(&["trigger", "enable", "p", "pulled"], "it has pushed");
    s.ok(&["disable", "p"]);
    assert_has(&s.ok(&["trigger", "list", "p"]), "Next: perdure enable p");
}

#[test]
fn a_process_keeps_its_job_of_the_type_http_for_an_outside_worker() {
    let s = Sandbox::new();
    s.write("p.bpmn", chain(&[r#"<serviceTask id="http"/>"#]));
    s.exits(3, &["run", "p.bpmn"]);
    assert_eq!(s.json(&["work"])["failed"], 0);
    assert_eq!(s.json(&["job", "take", "http"])["attempt"], 1);
}

#[test]
fn the_schema_is_json() {
    assert!(parse(&Sandbox::new().ok(&["schema"]))["properties"]["steps"].is_object());
}

#[test]
fn the_examples_compress_and_back_up_real_files() {
    let (s, examples) = (Sandbox::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/examples"));
    std::fs::create_dir(s.path("data")).unwrap();
    s.write("data/new.log", "");
    let old = ["data/a.log", "data/it's $(b) c.log"];
    for name in old {
        std::fs::File::create(s.path(name)).unwrap().set_modified(UNIX_EPOCH).unwrap();
    }
    s.ok(&["run", &format!("{examples}/compress-logs.yaml"), "--var", "folder=data"]);
    assert!(old.iter().all(|name| s.path(&format!("{name}.gz")).exists()) && s.path("data/new.log").exists());
    let run = s.json(&["run", &format!("{examples}/backup.yaml")]);
    assert!(s.path(run["variables"]["archive"].as_str().unwrap()).exists());
}

#[test]
fn a_deployed_webhook_leads_to_its_address() {
    let s = Sandbox::new();
    s.write("p.yaml", "pipeline: p\nsteps:\n  - {id: t, kind: trigger, webhook: true}\n  - {id: a, after: [t], bodyKey: work}");
    assert_has(&s.ok(&["deploy", "p.yaml"]), "Next: perdure webhook show p");
}

#[test]
fn a_non_idempotent_type_that_no_job_has_is_warned_of() {
    let s = Sandbox::new();
    s.write("p.yaml", "pipeline: p\nsteps:\n  - {id: pay, bodyKey: shell, with: {run: 'true'}}");
    s.write("p.bpmn", chain(&[JOB]));
    for (file, right, wrong) in [("p.yaml", "shell", "pay"), ("p.bpmn", "job", "jbo")] {
        let warnings = |job_type| s.exits(0, &["deploy", file, "--non-idempotent", job_type]).1;
        assert_eq!(warnings(right), "");
        assert_has(&warnings(wrong), &format!("warning: no job in this file has the type `{wrong}`"));
    }
}

#[test]
fn an_error_from_deep_calls_keeps_its_cause_and_a_bounded_length() {
    let s = Sandbox::new();
    s.write("p.yaml", "pipeline: p\nsteps:\n  - {id: a, bodyKey: pipeline, with: {id: p}}");
    let (_, error) = s.exits(1, &["run", "p.yaml", "--limit", "call_depth=200"]);
    assert_has(&error, "call_depth");
    assert!(s.show("1")["steps"].to_string().len() < 5000);
}

#[test]
fn a_refused_placeholder_names_its_line_of_the_script() {
    let s = Sandbox::new();
    s.write(
        "p.yaml",
        "pipeline: p\nsteps:\n  - {id: a, bodyKey: shell, with: {run: \"echo {{ v }}\\neval {{ v }}\"}}",
    );
    s.refused(&["check", "p.yaml"], "on line 2 of the script");
}

#[test]
fn a_gate_blames_a_missing_initiator_only_if_it_names_the_applicant() {
    let s = Sandbox::new();
    s.write("p.yaml", "pipeline: p\nsteps:\n  - {id: g, bodyKey: human.gate, with: {assignee: '{{ who }}'}}");
    for (who, is_blamed) in [("who=applicant", true), ("who=[]", false)] {
        let (_, error) = s.exits(1, &["run", "p.yaml", "--var", who]);
        assert_has(&error, "gets nobody");
        assert_eq!(error.contains("initiator"), is_blamed);
    }
}
