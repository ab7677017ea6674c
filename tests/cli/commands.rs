use serde_json::{Value, json};

use crate::sandbox::*;

fn event_types(records: &[Value]) -> Vec<&str> {
    let events = records.iter().flat_map(|record| record["events"].as_array().unwrap());
    events.map(|event| event["type"].as_str().unwrap()).collect()
}

#[test]
fn run_takes_the_example_to_its_end_and_shows_the_path() {
    let shown = Sandbox::new().ok(&["run", ORDER, "--exec", "*=true"]);
    assert_has(&shown, "completed");
    assert_has(&shown, "59.97");
    assert_has(
        &shown,
        "Path\n  placed\n  price\n  large\n  accepted\n  reserve\n  charge\n  ship\n  shipped\n",
    );
}

#[test]
fn run_exits_with_3_when_it_needs_the_outside() {
    let (shown, _) = Sandbox::new().exits(3, &["run", ORDER, "--json"]);
    assert_eq!(parse(&shown)["waiting"], json!(["reserve"]));
}

#[test]
fn run_waits_only_for_timers_that_are_near() {
    let s = Sandbox::new();
    s.write("near.bpmn", chain(&[&timer("nap", "PT0.05S"), JOB]));
    s.write("far.bpmn", chain(&[&timer("nap", "PT1H")]));
    assert_eq!(s.json(&["run", "near.bpmn", "--exec", "job=true"])["state"], "completed");
    assert_has(&s.exits(3, &["run", "far.bpmn"]).0, "timer, due at");
}

#[test]
fn run_gives_up_on_a_cycle_that_leads_nowhere() {
    let s = Sandbox::new();
    let reminder = r#"<boundaryEvent id="remind" attachedToRef="awaitPaid" cancelActivity="false">
        <timerEventDefinition><timeCycle>R/PT0.05S</timeCycle></timerEventDefinition></boundaryEvent>"#;
    s.write("p.bpmn", model(&(row(&[AWAIT_PAID]) + reminder)));
    assert_has(&s.exits(3, &["run", "p.bpmn", "--wait", "0.2s"]).0, "Next: perdure publish paid");
}

#[test]
fn definitions_are_versioned_and_switched() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    assert_eq!(s.json(&["deploy", "p.bpmn"]), json!({"definition": "p", "version": 1, "changed": false}));
    assert_eq!(s.json(&["deploy", "p.bpmn", "--max-active", "1", "--max-rate", "5/1m"])["version"], 2);
    s.ok(&["disable", "p"]);
    assert_eq!(s.json(&["definitions"])["enabled"], false);
    s.refused(&["start", "p"], "disabled");
    s.ok(&["enable", "p"]);
    s.start(&[]);
    s.exits(1, &["start", "p"]);
    s.ok(&["undeploy", "p"]);
    assert_has(&s.ok(&["definitions"]), "undeployed");
    s.refused(&["enable", "nothing"], "nothing");
}

#[test]
fn messages_start_reach_and_wait_for_instances() {
    let s = Sandbox::deployed(&model(&[ON_PLACED, AWAIT_PAID, &flows(&["onPlaced", "awaitPaid"])].concat()));
    let started = s.json(&["publish", "placed", "--key", "42", "--id", "m"]);
    assert_eq!(started["outcome"], "started");
    for (arguments, outcome) in [
        (&["placed", "--key", "42", "--id", "m"][..], "duplicate"),
        (&["placed", "--key", "42"], "joined"),
        (&["paid", "--key", "7"], "held"),
        (&["paid", "--key", "8", "--ttl", "0s"], "dropped"),
        (&["paid", "--key", "42"], "delivered"),
    ] {
        assert_eq!(s.json(&[&["publish"], arguments].concat())["outcome"], outcome);
    }
    let records = s.lines(&["history", &started["instances"][0].to_string()]);
    assert!(event_types(&records).contains(&"waiter-opened"));
    assert!(event_types(&s.lines(&["history", "--definition", "p"])).contains(&"starter-opened"));
    assert_eq!(s.json(&["list", "--state", "completed", "--definition", "p", "--key", "42"])["key"], "42");
    assert!(s.lines(&["list", "--state", "active"]).is_empty());
}

#[test]
fn a_signal_names_the_instances_that_it_reaches() {
    let catch = r#"<intermediateCatchEvent id="wait"><signalEventDefinition signalRef="go"/></intermediateCatchEvent>"#;
    let s = Sandbox::deployed(&chain(&[catch]));
    let ids = [s.start(&[]), s.start(&[])];
    assert_eq!(
        s.json(&["signal", "go", "--var", "a=1"])["instances"],
        json!([parse(&ids[0]), parse(&ids[1])])
    );
    assert_eq!(s.show(&ids[1])["variables"], json!({"a": 1}));
}

#[test]
fn an_outside_worker_takes_fails_and_completes_a_job() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    let id = s.start(&["--var", "a=1"]);
    let taken = s.json(&["job", "take", "job", "--lease", "PT1H"]);
    assert_eq!((&taken["node"], &taken["variables"]), (&json!("job"), &json!({"a": 1})));
    s.refused(&["job", "take", "job"], "no job of type `job`");
    let job = taken["job"].to_string();
    s.ok(&["job", "fail", &job, "--message", "no luck"]);
    assert_eq!(s.json(&["job", "list"])["failures"], 1);
    let done = s.json(&["job", "complete", &job, "--var", "b=2"]);
    assert_eq!(done, json!({"job": taken["job"], "type": "job", "node": "job", "instance": parse(&id)}));
    assert_eq!(s.show(&id)["variables"], json!({"a": 1, "b": 2}));
    s.refused(&["job", "complete", &job], &job);
}

#[test]
fn a_large_order_is_approved_and_its_card_declined() {
    let s = Sandbox::new();
    s.exits(3, &["run", ORDER, "--var", r#"items=[{"price": 600, "quantity": 2}]"#]);
    assert!(s.lines(&["task", "list", "--for", "bob"]).is_empty());
    let task = s.json(&["task", "list", "--for", "ada"])["task"].to_string();
    s.refused(&["task", "approve", &task], "--actor");
    s.refused(&["task", "approve", &task, "--actor", "bob"], "bob");
    assert_eq!(
        s.json(&["task", "approve", &task, "--actor", "ada", "--comment", "fine"])["actors"],
        json!(["ada"])
    );
    s.ok(&["work", "--exec", "reserve=true"]);
    s.ok(&["job", "throw", &s.json(&["job", "list"])["job"].to_string(), "DECLINED"]);
    assert_eq!(s.json(&["job", "list"])["type"], "release");
}

#[test]
fn repairs_are_on_record_and_the_past_can_be_shown() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    let id = s.start(&["--var", "a=1"]);
    let before = s.show(&id);
    s.ok(&["set", &id, "--var", "a=2", "--actor", "ada", "--reason", "a typo"]);
    let last = s.lines(&["history", &id]).pop().unwrap();
    assert_eq!((&last["actor"], &last["reason"]), (&json!("ada"), &json!("a typo")));
    assert_eq!(s.json(&["show", &id, "--at", &before["position"].to_string()]), before);
    assert_eq!(s.json(&["show", &id, "--at", last["time"].as_str().unwrap()])["variables"]["a"], 2);
    s.refused(&["show", &id, "--at", "2001-01-01T00:00:00Z"], &id);
    for (command, state) in [("suspend", "suspended"), ("resume", "active"), ("cancel", "cancelled")] {
        s.ok(&[command, &id]);
        assert_eq!(s.show(&id)["state"], state);
    }
    s.refused(&["show", "999"], "999");
}

#[test]
fn a_repeated_request_id_has_no_effect() {
    let s = Sandbox::new();
    let run = ["run", ORDER, "--exec", "*=true", "--request-id", "r"];
    assert_eq!(s.json(&run), s.json(&run));
    assert_eq!(s.lines(&["list"]).len(), 1);
}

#[test]
fn verify_finds_a_journal_that_was_cut_short() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    let earlier = s.read("perdure.db");
    s.start(&[]);
    let verified = s.json(&["verify"]);
    let against_head = ["verify", "--head", verified["head"].as_str().unwrap()];
    assert_eq!(s.json(&against_head)["ok"], true);
    s.write("perdure.db", earlier);
    s.refused(&against_head, "does not verify");
}

#[test]
fn eval_prints_the_bare_value() {
    let s = Sandbox::new();
    assert_eq!(s.ok(&["eval", "0.1 + a", "--var", "a=0.2"]), "0.3\n");
    assert_eq!(s.ok(&["eval", "-1 - 1"]), "-2\n");
    assert_eq!(s.ok(&["eval", "${name}", "--var", "name=Ada", "--json"]), "\"Ada\"\n");
    assert_eq!(s.ok(&["eval", r#"date("2030-01-31") + duration("P1D")"#]), "\"2030-02-01\"\n");
    s.refused(&["eval", "1 +"], "error");
}

#[test]
fn test_counts_documents_and_shows_where_one_fails() {
    let s = Sandbox::new();
    s.write("p.bpmn", chain(&[JOB]));
    let scenario = |state| {
        format!("name: n\nsteps:\n  - deploy: p.bpmn\n  - start: p\n  - expect: {{state: {state}}}\n")
    };
    s.write("a.scenario.yaml", scenario("active"));
    assert!(s.ok(&["test", ".", "--restart-each-step"]).ends_with("\n1 passed, 0 failed\n"));
    s.write("b.scenario.yaml", scenario("completed") + "---\n" + &scenario("active"));
    let (report, _) = s.exits(1, &["test", "."]);
    assert_has(&report, "b.scenario.yaml:5");
    assert!(report.ends_with("\n2 passed, 1 failed\n"));
    assert!(!s.path("perdure.db").exists());
}

#[test]
fn the_store_is_named_by_the_flag_or_else_the_environment() {
    let s = Sandbox::new();
    for (flag, file) in [(&["--store", "flag.db"][..], "flag.db"), (&[], "env.db")] {
        assert!(
            s.command(&["deploy", ORDER])
                .args(flag)
                .env("PERDURE_STORE", "env.db")
                .output()
                .unwrap()
                .status
                .success()
        );
        assert!(s.path(file).exists());
    }
    assert_has(&s.ok(&["start", "order", "--store", "flag.db"]), "Next: perdure --store flag.db show");
}

#[test]
fn work_waits_for_the_timers_of_all_instances_that_are_due_in_time() {
    let s = Sandbox::deployed(&chain(&[JOB, &timer("nap", "PT0.1S"), &timer("sleep", "PT1H")]));
    let ids = [s.start(&[]), s.start(&[])];
    s.ok(&["work", "--wait", "1m", "--exec", "job=true"]);
    ids.iter().for_each(|id| assert_eq!(s.show(id)["waiting"], json!(["sleep"])));
}

#[test]
fn a_report_brings_its_backoff_and_its_message() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    s.start(&[]);
    s.ok(&["job", "fail", "1", "--backoff", "2h"]);
    assert_eq!(s.json(&["job", "list"])["status"], "backing-off");
    s.ok(&["job", "throw", "1", "E", "--message", "out of stock"]);
    assert_has(&s.ok(&["history", "1", "--json"]), r#""message":"out of stock""#);
}

#[test]
fn an_erasure_by_key_can_be_repeated() {
    let s = Sandbox::deployed(&chain(&[]));
    s.start(&["--key", "k"]);
    assert_eq!(s.json(&["erase", "--key", "k"])["instances"], json!([1]));
    assert_eq!(s.json(&["erase", "--key", "k"])["instances"], json!([]));
    s.refused(&["erase", "2"], "no instance");
}

#[test]
fn bash_completes_commands_and_flags() {
    let s = Sandbox::new();
    s.write("perdure.bash", s.ok(&["completions", "bash"]));
    for (words, expected) in [
        ("perdure undep", "undeploy"),
        ("perdure set --no", "--node"),
        ("perdure list --state su", "suspended"),
    ] {
        let script = format!(
            r#". ./perdure.bash; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _perdure perdure "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"; echo "${{COMPREPLY[@]}}""#
        );
        let bash = std::process::Command::new("bash").args(["-c", &script]).current_dir(s.path("")).output();
        assert_eq!(String::from_utf8(bash.unwrap().stdout).unwrap().trim(), expected);
    }
}

#[test]
fn an_empty_environment_variable_counts_as_unset() {
    let s = Sandbox::deployed(&chain(&[JOB]));
    let empty = ["PERDURE_STORE", "PERDURE_PROFILE", "PERDURE_MAX_SIZE"].map(|name| (name, ""));
    let started = s.command(&["start", "p"]).envs(empty).output().unwrap();
    assert_has(&String::from_utf8_lossy(&started.stdout), "Next: perdure show 1");
}
