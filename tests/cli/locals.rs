//! Local variables: setting them, seeing them, and repeating their repair.

use perdure::Engine;
use serde_json::{Value, json};

use crate::repeat::repeated;
use crate::sandbox::*;

const EACH: &str = r#"<serviceTask id="each" xmlns:zeebe="http://camunda.org/schema/zeebe/1.0">
<extensionElements><zeebe:taskDefinition type="=item.kind"/></extensionElements>
<multiInstanceLoopCharacteristics><extensionElements>
<zeebe:loopCharacteristics inputCollection="=items" inputElement="item"/>
</extensionElements></multiInstanceLoopCharacteristics></serviceTask>"#;

/// An iteration whose kind is a number has an incident. Their tokens are numbered from 3.
fn with_kinds(kinds: Value) -> Sandbox {
    let s = Sandbox::deployed(&chain(&[EACH]));
    let items: Value = kinds.as_array().unwrap().iter().map(|kind| json!({"kind": kind})).collect();
    s.start(&["--var", &format!("items={items}")]);
    s
}

fn set<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&["set", "1", "--var", r#"item={"kind":"mended"}"#], more].concat()
}

fn job_types(s: &Sandbox) -> Value {
    s.lines(&["job", "list"]).iter().map(|job| job["type"].clone()).collect()
}

#[test]
fn a_loops_item_is_mended_at_the_token_that_has_the_incident() {
    let s = with_kinds(json!(["good", 1]));
    let mend = set(&["--node", "each", "--request-id", "once"]);
    s.ok(&mend);
    s.ok(&["retry", "1"]);
    assert_eq!(job_types(&s), json!(["good", "mended"]));
    assert_eq!(s.show("1")["variables"].get("item"), None);
    s.ok(&["work", "--exec", "*=true"]);
    s.ok(&mend);
    s.refused(&set(&["--node", "each"]), "completed");
    assert_has(&repeated(&s, "1"), "set: {variables: {item: {kind: mended}}, node: each, nth: 2}");
}

#[test]
fn of_several_tokens_one_must_be_named() {
    let s = with_kinds(json!([1, 2]));
    s.refused(&set(&["--node", "each"]), "tokens 3, 4 have incidents");
    s.refused(&set(&["--node", "each", "--token", "9"]), "no token 9");
    s.refused(&set(&["--node", "end"]), "no token at `end`");
    s.refused(&set(&["--node", "other"]), "no node `other`");
    s.ok(&set(&["--node", "each", "--token", "4"]));
    s.ok(&["retry", "1"]);
    assert_eq!(job_types(&s), json!(["mended"]));
}

#[tokio::test]
async fn a_write_to_two_scopes_and_the_resolution_of_one_incident_are_repeated() {
    let s = with_kinds(json!([1, 2]));
    let engine = Engine::builder().open(s.path("perdure.db")).await.unwrap();
    engine.set_variables(1, &json!({"item": {"kind": "mended"}, "own": 1})).at_token(4).await.unwrap();
    engine.resolve_incident(1, 2).await.unwrap();
    engine.shutdown().await.unwrap();
    let scenario = repeated(&s, "1");
    for step in
        ["set: {variables: {own: 1}}", "{kind: mended}}, node: each, nth: 2}", "retry: {node: each, nth: 2}"]
    {
        assert_has(&scenario, step);
    }
}

#[test]
fn locals_are_shown_and_compared_and_set_warns_of_one_that_hides() {
    let s = with_kinds(json!([1]));
    assert_has(&s.exits(0, &set(&["--json"])).1, "at `each` a local `item` hides");
    assert_eq!(s.exits(0, &["set", "1", "--var", "other=1"]).1, "");
    let before = s.show("1");
    let local = &before["locals"][0];
    assert_eq!(
        json!([local["node"], local["token"], local["iteration"], local["variables"]["item"]]),
        json!(["each", 3, 0, {"kind": 1}])
    );
    assert_has(&s.ok(&["show", "1"]), "each #1  token 3  item");

    assert_eq!(s.exits(0, &set(&["--node", "each"])).1, "");
    let diff = ["diff", "1", &before["position"].to_string(), "999"];
    let change = json!({"node": "each", "token": 3, "name": "item", "change": "changed", "before": {"kind": 1}, "after": {"kind": "mended"}});
    assert_eq!(s.json(&diff)["locals"], json!([change]));
    assert_has(&s.ok(&diff), "~  item at each, token 3");
}

#[tokio::test]
async fn the_locals_that_a_failure_leaves_are_repeated() {
    let s = with_kinds(json!(["good"]));
    let engine = Engine::builder().open(s.path("perdure.db")).await.unwrap();
    engine.fail(1, "later").attempts_left(5).variables(&json!({"page": 2})).await.unwrap();
    engine.shutdown().await.unwrap();
    assert_has(&repeated(&s, "1"), "set: {variables: {page: 2}, node: each}");
}
