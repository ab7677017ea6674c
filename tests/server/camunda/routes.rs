//! Every route, with every role and with odd values.

use perdure::InstanceState;
use serde_json::{Value, json};

use super::{ORDER, REVIEW, key};
use crate::rig::{Call, Rig, tokens};

/// Each route, the roles beside the operator that may call it, and a body with every field that it honours.
pub(super) fn routes() -> Vec<(&'static str, &'static str, Value)> {
    let search = json!({"filter": {"tenantId": "<default>"}, "sort": [{"field": "tenantId"}], "page": {"from": 0, "limit": 1}});
    let start = json!({
        "processDefinitionId": "order", "processDefinitionVersion": 1, "variables": {}, "businessId": "b", "tenantId": "",
        "startInstructions": [{"elementId": "begun"}], "fetchVariables": [], "awaitCompletion": false, "requestTimeout": 1,
    });
    let message =
        json!({"name": "m", "correlationKey": "k", "timeToLive": 1, "messageId": "i", "variables": {}});
    let activation =
        json!({"type": "charge", "timeout": 1, "maxJobsToActivate": 1, "requestTimeout": 1, "worker": "w"});
    vec![
        ("GET topology", "reader worker u1", json!({})),
        ("GET process-definitions/1", "reader", json!({})),
        ("GET process-instances/1", "reader u1", json!({})),
        ("GET incidents/1", "reader", json!({})),
        ("GET user-tasks/1", "reader u1", json!({})),
        ("GET variables/1", "reader", json!({})),
        ("POST process-definitions/search", "reader", search.clone()),
        ("POST process-instances/search", "reader u1", search.clone()),
        ("POST incidents/search", "reader", search.clone()),
        ("POST user-tasks/search", "reader u1", search.clone()),
        ("POST variables/search", "reader", search),
        ("POST deployments", "", json!({})),
        ("POST process-instances", "worker u1", start),
        ("POST jobs/activation", "worker", activation),
        ("PATCH jobs/2", "worker", json!({"changeset": {"retries": 1}, "operationReference": 1})),
        (
            "POST jobs/2/failure",
            "worker",
            json!({"retries": 1, "errorMessage": "e", "retryBackOff": 0, "variables": {}}),
        ),
        ("POST jobs/2/error", "worker", json!({"errorCode": "c", "errorMessage": "e", "variables": {}})),
        ("POST jobs/2/completion", "worker", json!({"variables": {}, "jobLeaseToken": null})),
        ("POST messages/publication", "worker", message),
        ("POST messages/correlation", "worker", json!({"name": "m", "correlationKey": "k"})),
        ("POST signals/broadcast", "worker", json!({"signalName": "s", "variables": {}})),
        ("PUT element-instances/1/variables", "", json!({"variables": {"a": 1}, "local": true})),
        ("POST incidents/1/resolution", "", json!({"operationReference": 1})),
        (
            "POST user-tasks/1/assignment",
            "u1",
            json!({"assignee": "u1", "allowOverride": true, "action": "a"}),
        ),
        ("POST user-tasks/1/completion", "u1", json!({"variables": {}, "action": "a"})),
        ("POST process-instances/1/cancellation", "", json!({"operationReference": 1})),
    ]
}

async fn with_a_task_and_a_job() -> Rig {
    let rig = Rig::new(tokens()).await;
    for (source, id) in [(REVIEW, "review"), (ORDER, "order")] {
        rig.engine.deploy(source).await.unwrap();
        rig.engine.start(id).actor("u1").await.unwrap();
    }
    rig
}

#[tokio::test]
async fn every_route_lets_in_just_its_roles_and_no_read_adds_a_record() {
    let rig = with_a_task_and_a_job().await;
    let routes = routes();
    let router = include_str!("../../../server/src/camunda/mod.rs");
    assert_eq!(routes.len(), router.matches(".route(").count() - router.matches("not_served").count());
    for (line, roles, mut body) in routes {
        // A lease that ran out would add a record.
        body.get_mut("timeout").into_iter().for_each(|timeout| *timeout = 600_000.into());
        body.get_mut("timeToLive").into_iter().for_each(|ttl| *ttl = 600_000.into());
        let is_read = line.starts_with("GET") || line.ends_with("/search");
        rig.request(&line.replacen(' ', " /v2/", 1)).refused(401, "unauthenticated").await;
        for actor in ["nobody", "reader", "worker", "u1", "operator"] {
            let position = rig.engine.position().await.unwrap();
            let (status, answer) = rig.v2_by(actor, line, body.clone()).answer().await;
            let refusal = match actor {
                "nobody" => Some(401),
                _ => (actor != "operator" && !roles.contains(actor)).then_some(403),
            };
            assert_eq!(
                [401, 403].contains(&status).then_some(status),
                refusal,
                "{line} by {actor}: {answer}"
            );
            assert!(status < 500 && (status != 400 || line == "POST deployments"), "{line}: {answer}");
            if status >= 400 {
                assert_eq!(Some(key(&answer, "instance")), line.replacen(' ', " /v2/", 1).split(' ').nth(1));
            }
            if is_read || refusal.is_some() {
                assert_eq!(rig.engine.position().await.unwrap(), position, "{line} by {actor}");
            }
        }
    }
    assert_eq!(rig.engine.instance(1).await.unwrap().state, InstanceState::Cancelled);
}

#[tokio::test]
async fn no_value_in_any_field_is_a_fault_of_the_servers() {
    let rig = with_a_task_and_a_job().await;
    let odd =
        json!([null, -1, 0, i64::MIN, u64::MAX, 1.5, "", "\0é".repeat(600), [], [{}], {"a": {"$in": [[]]}}]);
    for (line, _, body) in routes() {
        let fields: Vec<_> = body
            .as_object()
            .unwrap()
            .iter()
            .flat_map(|(name, value)| {
                let inner =
                    value.as_object().into_iter().flatten().map(move |(inner, _)| format!("/{name}/{inner}"));
                inner.chain([format!("/{name}")])
            })
            .collect();
        for (field, value) in
            fields.iter().flat_map(|field| odd.as_array().unwrap().iter().map(move |value| (field, value)))
        {
            let mut body = body.clone();
            *body.pointer_mut(field).unwrap() = value.clone();
            // These would wait, as they are asked to.
            if field != "/requestTimeout" {
                let (status, answer) = rig.v2(line, body).answer().await;
                assert!(status < 500, "{line} with {field} as {value}: {answer}");
            }
        }
        if !line.starts_with("GET") && line != "POST deployments" {
            assert!(rig.v2(line, json!({"unheard": 1})).refused(400, "invalid").await.contains("unheard"));
            rig.v2(line, json!({})).body("{").refused(400, "invalid").await;
        }
        for (text, status) in [("x", 400), ("-1", 404), ("18446744073709551616", 404), (&"9".repeat(60), 404)]
        {
            let other = line.replace(['1', '2'], text);
            assert!(other == line || rig.v2(&other, body.clone()).answer().await.0 == status, "{other}");
        }
    }
    assert_eq!(rig.engine.verify().await.unwrap().problems, []);
}

#[tokio::test]
async fn what_is_not_honoured_is_refused_by_name_and_changes_nothing() {
    let rig = with_a_task_and_a_job().await;
    let position = rig.engine.position().await.unwrap();
    let start =
        |name: &str, value| ("POST process-instances", json!({"processDefinitionId": "order", name: value}));
    for ((line, body), word) in [
        (start("tenantId", json!("acme")), "acme"),
        (start("tags", json!(["a"])), "tags"),
        (start("runtimeInstructions", json!([{}])), "runtimeInstructions"),
        (start("processDefinitionVersionTag", json!("v1")), "processDefinitionVersionTag"),
        (("POST jobs/2/completion", json!({"result": {"denied": true}})), "result"),
        (("PATCH jobs/2", json!({"changeset": {"retries": 9, "priority": 1}})), "priority"),
        (("POST messages/publication", json!({"name": "m", "businessId": "b"})), "businessId"),
        (("POST process-instances/search", json!({"filter": {"$or": [{"elementId": "a"}]}})), "elementId"),
        (("POST user-tasks/search", json!({"filter": {"candidateGroup": "g"}})), "candidateGroup"),
        (("POST user-tasks/search", json!({"sort": [{"field": "dueDate"}]})), "dueDate"),
        (("POST incidents/search", json!({"filter": {"elementId": {"$gt": "a"}}})), "$gt"),
        (("POST incidents/search?state=ACTIVE", json!({})), "state=ACTIVE"),
    ] {
        assert!(rig.v2(line, body).refused(400, "unsupported").await.contains(word), "{word}");
    }
    rig.v2("POST user-tasks/search", json!({"filter": {"state": "CANCELED"}})).refused(400, "invalid").await;
    for line in
        ["POST decision-definitions/evaluation", "POST jobs/search", "POST process-instances/1/migration"]
    {
        rig.v2(line, json!({})).refused(404, "no-route").await;
    }
    assert_eq!(rig.engine.position().await.unwrap(), position);
}
