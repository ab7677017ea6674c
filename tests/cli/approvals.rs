use perdure::{Engine, Interceptor};
use serde_json::json;

use crate::sandbox::{Sandbox, assert_has, chain};

const EXPENSE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/expense.json");
const PEOPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/directory.yaml");

/// With u1's expense 1 waiting at its first task, which is task 1.
fn claimed(amount: u32, flags: &[&str]) -> Sandbox {
    let s = Sandbox::new();
    s.ok(&[&["deploy", EXPENSE], flags].concat());
    s.ok(&["start", "expense", "--actor", "u1", "--var", &format!("amount={amount}")]);
    s
}

fn task_for(s: &Sandbox, user: &str) -> String {
    s.json(&["task", "list", "--for", user])["task"].to_string()
}

#[test]
fn a_command_with_a_directory_leaves_the_next_task_assigned() {
    let s = claimed(80, &[]);
    assert_has(&s.ok(&["task", "approve", "1", "--actor", "u1", "--directory", PEOPLE]), "--actor manager");
    let review = s.json(&["task", "list"]);
    assert_eq!((&review["name"], &review["actors"]), (&json!("Review"), &json!(["manager"])));

    let id = review["task"].to_string();
    let added = s.json(&["task", "add-actor", &id, "--to", "u2", "--actor", "manager"]);
    assert_eq!(added["actors"], json!(["manager", "u2"]));
    s.ok(&["task", "claim", &id, "--actor", "u2"]);
    assert_has(&s.ok(&["task", "list"]), "u2 (claimed)");
    s.refused(&["task", "approve", &id, "--actor", "admin"], "admin");
    s.ok(&["task", "approve", &id, "--actor", "admin", "--as-operator", "--comment", "by phone"]);
    let done = s.json(&["task", "list", "--done", "--actor", "admin"]);
    assert_eq!((&done["overridden"], &done["comment"]), (&json!(true), &json!("by phone")));
    assert_has(&s.ok(&["show", "1"]), "approve, as operator");

    s.ok(&["task", "reject", &task_for(&s, "cashier"), "--actor", "cashier"]);
    assert_eq!(s.json(&["list", "--initiator", "u1"])["state"], "rejected");
    assert!(s.lines(&["list", "--initiator", "u2"]).is_empty());
}

#[test]
fn a_task_that_waits_for_a_directory_or_a_handler_says_so() {
    let s = claimed(4000, &[]);
    for command in
        [&["task", "approve", "1", "--actor", "u1"][..], &["task", "list"], &["show", "1"], &["work"]]
    {
        assert_has(&s.ok(command), "work --directory FILE");
    }
    assert_eq!(s.json(&["work", "--directory", PEOPLE])["completed"], 1);
    assert_has(&s.ok(&["task", "approve", &task_for(&s, "manager"), "--actor", "manager"]), "--output USER");
    assert_has(&s.ok(&["show", "1"]), "the handler auditors to name its actors");
    s.ok(&["job", "complete", &s.json(&["job", "list"])["job"].to_string(), "--output", "a1,a2"]);
    assert_eq!(s.lines(&["task", "list"]).len(), 2);
}

#[test]
fn a_bad_directory_is_told_by_its_line_before_any_store_is_made() {
    let s = Sandbox::new();
    s.write("d.yaml", "users:\n  u1: {dept: sales}\n");
    s.refused(&["deploy", EXPENSE, "--directory", "d.yaml"], "d.yaml:2: unknown key `dept`");
    s.refused(&["deploy", EXPENSE, "--directory", "none.yaml"], "none.yaml");
    assert!(!s.path("perdure.db").exists());
}

#[test]
fn a_jump_needs_open_routing() {
    let jump = ["task", "jump", "1", "--to", "pay", "--actor", "u1"];
    claimed(80, &[]).refused(&jump, "routing");
    let s = claimed(80, &["--open-routing"]);
    s.ok(&jump);
    assert_eq!(s.show("1")["waiting"], json!(["pay"]));
}

#[test]
fn copies_are_sent_listed_and_read_and_only_the_initiator_withdraws() {
    let s = claimed(80, &[]);
    assert_eq!(s.json(&["cc", "1", "--to", "u2", "u3,u4", "--to", "u2"])["users"], json!(["u2", "u3", "u4"]));
    s.ok(&["cc", "--actor", "u2", "read", "1"]);
    assert_eq!(s.json(&["cc", "list", "--actor", "u2"])["read"], true);
    assert!(s.lines(&["cc", "list", "--for", "u2", "--unread"]).is_empty());
    assert_has(&s.ok(&["cc", "list", "--for", "u3"]), "unread");
    for misuse in
        [&["cc"][..], &["cc", "1"], &["cc", "list"], &["cc", "read", "1"], &["task", "list", "--done"]]
    {
        s.exits(2, misuse);
    }
    s.refused(&["withdraw", "1"], "--actor");
    s.refused(&["withdraw", "1", "--actor", "u2"], "only its initiator");
    s.ok(&["withdraw", "1", "--actor", "u1"]);
    assert_eq!(s.show("1")["state"], "withdrawn");
}

#[test]
fn a_token_is_moved_and_an_instance_forked() {
    let s = claimed(80, &[]);
    let position = s.show("1")["position"].to_string();
    s.ok(&["move", "1", "--from", "claim", "--to", "pay"]);
    assert_eq!(s.json(&["fork", "1", "--at", &position])["instance"], 2);
    assert_eq!((&s.show("1")["waiting"], &s.show("2")["waiting"]), (&json!(["pay"]), &json!(["claim"])));
}

#[tokio::test]
async fn a_store_with_hooks_is_read_freely_and_changed_only_when_told() {
    struct Watchful;
    impl Interceptor for Watchful {}
    let s = claimed(80, &[]);
    Engine::builder().interceptor(0, Watchful).open(s.path("perdure.db")).await.unwrap();
    assert_eq!(task_for(&s, "u1"), "1");
    s.refused(&["cancel", "1"], "--without-hooks");
    s.ok(&["cancel", "1", "--without-hooks"]);
    s.ok(&["work", "--without-hooks"]);
    assert_eq!(s.show("1")["state"], "cancelled");
}

#[test]
fn a_missing_initiator_is_blamed_only_by_a_task_that_needs_one() {
    for (assignee, is_blamed) in [("applicant", true), ("${nobody}", false)] {
        let s =
            Sandbox::deployed(&chain(&[&format!(r#"<userTask id="sign" camunda:assignee="{assignee}"/>"#)]));
        let shown = s.show(&s.start(&["--var", "nobody=[]"]));
        assert_eq!(shown["incidents"][0]["kind"], "no-actor");
        assert_eq!(shown["incidents"][0]["message"].to_string().contains("initiator"), is_blamed);
    }
}
