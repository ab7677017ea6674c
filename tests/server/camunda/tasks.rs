//! User tasks, and what is a user's own.

use serde_json::json;

use super::REVIEW;
use crate::rig::{Call, Rig, tokens};

#[tokio::test]
async fn users_see_and_do_only_their_own_and_the_journal_names_them() {
    let rig = Rig::new(tokens()).await;
    rig.engine.deploy(REVIEW).await.unwrap();
    for user in ["u1", "manager"] {
        rig.v2_by(user, "POST process-instances", json!({"processDefinitionId": "review"})).ok().await;
    }
    let count = async |user, subject: &str, filter| {
        rig.v2_by(user, format!("POST {subject}/search"), json!({"filter": filter})).ok().await["page"]["totalItems"].clone()
    };
    assert_eq!(count("u1", "process-instances", json!({})).await, 1);
    assert_eq!(count("u1", "process-instances", json!({"processInstanceKey": "2"})).await, 0);
    assert_eq!(count("manager", "user-tasks", json!({"processInstanceKey": "2"})).await, 0);
    rig.v2_by("u1", "GET process-instances/2", json!({})).refused(404, "not-found").await;
    rig.v2_by("manager", "GET user-tasks/1", json!({})).refused(404, "not-found").await;

    let assign = |actor, to, may| {
        rig.v2_by(actor, "POST user-tasks/1/assignment", json!({"assignee": to, "allowOverride": may}))
    };
    assign("manager", "manager", true).refused(403, "forbidden").await;
    assign("u1", "u1", false).ok().await;
    assign("u1", "u1", false).ok().await;
    assign("u2", "u2", true).refused(403, "forbidden").await;
    assign("operator", "u2", false).refused(409, "conflict").await;
    assign("operator", "u2", true).ok().await;
    assert_eq!(count("u1", "user-tasks", json!({"assignee": "u2"})).await, 0);
    rig.v2_by("u1", "POST user-tasks/1/completion", json!({})).refused(403, "forbidden").await;
    rig.v2_by("u2", "POST user-tasks/1/completion", json!({})).header("Perdure-Actor", "u1").ok().await;
    assert_eq!(count("reader", "user-tasks", json!({"assignee": "u2", "state": "COMPLETED"})).await, 1);
    assert_eq!(count("reader", "user-tasks", json!({"candidateUser": "u1", "state": "CREATED"})).await, 1);
    assert_eq!(count("u2", "user-tasks", json!({})).await, 2);
    let last = rig.engine.history(1).await.unwrap().pop().unwrap();
    assert_eq!((last.actor.as_deref(), last.authenticated), (Some("u2"), true));
    rig.is_sound(1).await;
}
