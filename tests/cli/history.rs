//! Looking back: `history`, `show --at` and `diff`.

use serde_json::json;

use crate::sandbox::{AWAIT_PAID, JOB, ON_PLACED, ORDER, Sandbox, assert_has, chain, flows, model};

#[test]
fn the_story_names_nodes_choices_and_people_and_folds_the_bookkeeping() {
    let s = Sandbox::new();
    s.ok(&["deploy", ORDER]);
    s.ok(&["start", "order", "--actor", "u1", "--reason", "by phone"]);
    let story = s.ok(&["history", "1"]);
    for part in [
        "by u1 (claimed): by phone",
        "large (Over 1,000?)",
        "chose flow `large-accepted` to `accepted`",
        "total = 59.97",
    ] {
        assert_has(&story, part);
    }
    assert!(!story.contains("a token is placed"), "{story}");
    assert_has(&s.ok(&["history", "1", "--all"]), "a token is placed");

    let record = s.lines(&["history", "1"]).remove(0);
    assert_eq!((&record["actor"], &record["authenticated"]), (&json!("u1"), &json!(false)));
    let placed =
        record["events"].as_array().unwrap().iter().find(|event| event["type"] == "token-placed").unwrap();
    assert_eq!((&placed["node_name"], &placed["bookkeeping"]), (&json!("Order placed"), &json!(true)));
}

#[test]
fn the_story_tells_which_message_came_and_what_it_brought() {
    let path = flows(&["onPlaced", "awaitPaid", "job"]);
    let s = Sandbox::deployed(&model(&format!("{ON_PLACED}{AWAIT_PAID}{JOB}{path}")));
    s.ok(&["publish", "paid", "--key", "42", "--var", "amount=9.50"]);
    s.ok(&["publish", "placed", "--key", "42", "--var", "by=web"]);
    let story = s.ok(&["history", "1"]);
    assert_has(&story, r#"with key `42`, on message `placed`, bringing by = "web""#);
    assert_has(&story, "waits for message `paid` with key `42`");
    assert_has(&story, "took the held message `paid` with key `42`, bringing amount = 9.5");
    assert_has(&story, "no longer waits for message `paid`");
}

#[test]
fn diff_tells_each_kind_of_change_between_positions_or_times() {
    let s = Sandbox::deployed(&chain(&[JOB, r#"<userTask id="check" camunda:assignee="u1"/>"#]));
    s.start(&["--var", "kept=1", "--var", "rate=0.1"]);
    let first = s.show("1")["position"].to_string();
    (0..3).for_each(|_| drop(s.ok(&["job", "fail", "1", "--message", "down"])));
    let failed = s.show("1")["position"].to_string();
    s.ok(&["job", "complete", "1", "--var", "rate=0.2", "--var", "note=null"]);

    let diff = s.json(&["diff", "1", &first, &failed]);
    assert_eq!(
        (&diff["incidents"][0]["change"], &diff["incidents"][0]["after"]["kind"]),
        (&json!("added"), &json!("job"))
    );
    assert_eq!((&diff["variables"], &diff["nodes"], &diff["state"]), (&json!([]), &json!([]), &json!(null)));

    let diff = s.json(&["diff", "1", &failed, "2200-01-01T00:00:00Z"]);
    let variables = json!([
        {"name": "note", "change": "added", "before": null, "after": null},
        {"name": "rate", "change": "changed", "before": 0.1, "after": 0.2},
    ]);
    assert_eq!(diff["variables"], variables);
    assert_eq!(
        diff["nodes"],
        json!([{"node": "check", "before": 0, "after": 1}, {"node": "job", "before": 1, "after": 0}])
    );
    assert_eq!(
        (&diff["incidents"][0]["change"], &diff["tasks"][0]["after"]["actors"]),
        (&json!("removed"), &json!(["u1"]))
    );

    assert_eq!(s.json(&["diff", "1", "999", &first])["variables"][0]["change"], "removed");
    assert_eq!(s.json(&["diff", "1", "0", &first])["state"]["after"], "active");
    assert_has(&s.ok(&["diff", "1", &first, "999"]), "0.1 → 0.2");
    assert_has(&s.ok(&["diff", "1", &first, &first]), "No change");
    s.refused(&["diff", "1", "0", "1"], "had not begun");
    s.refused(&["diff", "2", "1", "9"], "there is no instance 2");
    s.exits(2, &["diff", "1", "noon", "9"]);
}

#[test]
fn diff_tells_of_a_runs_steps() {
    let s = Sandbox::new();
    s.write("p.yaml", "pipeline: p\nsteps: [{id: a, bodyKey: ask}, {id: b, after: [a], bodyKey: ask}]");
    s.ok(&["deploy", "p.yaml"]);
    s.start(&[]);
    s.ok(&["job", "complete", "1", "--cost", "0.25"]);
    assert_has(&s.ok(&["diff", "1", "2", "3"]), "running → completed, cost 0.25");
    assert_eq!(s.json(&["diff", "1", "2", "3"])["steps"][1]["after"]["status"], "running");
}

#[tokio::test]
async fn looking_back_works_beside_an_engine_and_on_a_read_only_copy_and_changes_no_byte() {
    let s = Sandbox::deployed(&chain(&[JOB, AWAIT_PAID]));
    let engine = perdure::Engine::builder().open(s.path("perdure.db")).await.unwrap();
    engine.start("p").await.unwrap();
    engine.complete(1).variables(&json!({"done": true})).await.unwrap();
    engine.idle().await.unwrap();
    // Taken while the store is open, it is what a crash would leave.
    std::fs::copy(s.path("perdure.db"), s.path("copy.db")).unwrap();
    let mut permissions = std::fs::metadata(s.path("copy.db")).unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(s.path("copy.db"), permissions).unwrap();

    for store in ["perdure.db", "copy.db"] {
        let before = s.read(store);
        assert_eq!(s.json(&["--store", store, "show", "1", "--at", "2"])["waiting"], json!(["job"]));
        assert_eq!(s.lines(&["--store", store, "history", "1"]).len(), 2);
        assert_eq!(s.json(&["--store", store, "diff", "1", "2", "3"])["variables"][0]["name"], "done");
        assert_has(&s.ok(&["--store", store, "history", "1", "--as-scenario"]), "- complete: {node: job");
        assert!(s.read(store) == before, "{store} has changed");
    }
    engine.publish("paid").await.unwrap();
    assert!(engine.diff(1, 3, std::time::SystemTime::now()).await.unwrap().state.is_some());
    engine.shutdown().await.unwrap();
}

#[test]
fn test_keeps_each_scenarios_store_even_if_it_fails() {
    let s = Sandbox::new();
    s.write("p.bpmn", chain(&[JOB]));
    let scenario =
        |waiting| format!("steps: [{{deploy: p.bpmn}}, {{start: p}}, {{expect: {{waiting: [{waiting}]}}}}]");
    s.write("p.scenario.yaml", format!("{}\n---\n{}", scenario("job"), scenario("")));
    let (output, _) = s.exits(1, &["test", ".", "--keep", "kept", "--check-history"]);
    assert!(output.ends_with("1 repeated, 0 refused\n1 passed, 1 failed\n"), "{output}");
    for store in ["kept/p-1.db", "kept/p-2.db"] {
        assert_eq!(s.json(&["--store", store, "show", "1"])["waiting"], json!(["job"]));
    }
}
