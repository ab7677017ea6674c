//! Deploying, starting, variables and messages.

use perdure_server::Access;
use reqwest::RequestBuilder;
use serde_json::json;

use super::{ORDER, REVIEW, key};
use crate::rig::{Call, Rig, one_job};

impl Rig {
    pub fn upload(&self, files: &[(&str, &str)]) -> RequestBuilder {
        let part = |(name, source): &(&str, &str)| {
            format!(
                "--cut\r\nContent-Disposition: form-data; name=\"resources\"; filename=\"{name}\"\r\n\r\n{source}\r\n"
            )
        };
        let body = files.iter().map(part).collect::<String>() + "--cut--\r\n";
        self.by("operator", "POST /v2/deployments")
            .header("content-type", "multipart/form-data; boundary=cut")
            .body(body)
    }
}

#[tokio::test]
async fn files_are_deployed_together_or_not_at_all_and_keep_their_options() {
    let rig = Rig::new(Access::Loopback).await;
    let detail = rig
        .upload(&[("order.bpmn", ORDER), ("cut.bpmn", "<definitions>")])
        .refused(400, "bad-definition")
        .await;
    assert!(detail.starts_with("cut.bpmn:1:"), "{detail}");
    rig.upload(&[("order.bpmn", ORDER), ("again.bpmn", ORDER)]).refused(400, "invalid").await;
    rig.upload(&[("order.bpmn", ORDER), ("rules.DMN", "")]).refused(400, "unsupported").await;
    rig.upload(&[]).refused(400, "invalid").await;
    assert_eq!(rig.engine.definitions().await.unwrap(), []);

    rig.engine.deploy(ORDER).non_idempotent("charge").await.unwrap();
    let large = format!("{ORDER}<!-- {} -->", "x".repeat(3 << 20));
    let deployed = rig.upload(&[("order.bpmn", &large), ("review.bpmn", REVIEW)]).ok().await;
    let versions = deployed["deployments"].as_array().unwrap().iter().map(|one| &one["processDefinition"]);
    let versions: Vec<_> = versions
        .map(|one| format!("{} {}", key(one, "resourceName"), one["processDefinitionVersion"]))
        .collect();
    assert_eq!(versions, ["order.bpmn 2", "review.bpmn 1", "review.bpmn 1"]);
    rig.engine.start("order").await.unwrap();
    assert!(!rig.engine.jobs().await.unwrap()[0].idempotent);
}

#[tokio::test]
async fn an_older_version_starts_by_its_key_or_its_number_and_finds_its_held_message() {
    let rig = Rig::deployed(ORDER).await;
    rig.engine.deploy(ORDER.replace(r#"name="paid""#, r#"name="settled""#)).await.unwrap();
    rig.v2(
        "POST messages/publication",
        json!({"name": "paid", "correlationKey": "7", "timeToLive": 600_000}),
    )
    .ok()
    .await;
    let first = rig.found("process-definitions", json!({"version": 1})).await.remove(0);
    for (mut asked, version) in [
        (json!({"processDefinitionKey": first["processDefinitionKey"]}), 1),
        (json!({"processDefinitionId": "order", "processDefinitionVersion": 1}), 1),
        (json!({"processDefinitionId": "order", "processDefinitionVersion": -1}), 2),
    ] {
        asked["variables"] = json!({"orderId": "7"});
        let started = rig.v2("POST process-instances", asked).ok().await;
        assert_eq!(started["processDefinitionVersion"], version);
        assert_eq!(started["processDefinitionKey"] == first["processDefinitionKey"], version == 1);
    }
    rig.v2("POST jobs/1/completion", json!({})).ok().await;
    assert_eq!(rig.engine.instance(1).await.unwrap().waiting, ["ship"]);
    for asked in [
        json!({"processDefinitionId": "order", "processDefinitionVersion": 3}),
        json!({"processDefinitionKey": "1"}),
    ] {
        rig.v2("POST process-instances", asked).refused(404, "not-found").await;
    }
    assert_eq!(rig.engine.verify().await.unwrap().problems, []);
}

#[tokio::test]
async fn an_awaited_start_tells_what_became_of_its_instance() {
    let rig = Rig::deployed(&one_job("")).await;
    let start = |wait| {
        rig.v2(
            "POST process-instances",
            json!({"processDefinitionId": "p", "awaitCompletion": true, "requestTimeout": wait}),
        )
    };
    assert!(start(1).refused(504, "not-ended").await.contains("instance 1"));
    rig.v2("POST process-instances/1/cancellation", json!({})).ok().await;
    rig.v2("POST process-instances/1/cancellation", json!({})).refused(404, "not-found").await;
    let job = async || rig.engine.take("job").wait_until(std::future::pending()).await.unwrap().remove(0);
    tokio::join!(start(60_000).refused(409, "not-completed"), async {
        rig.engine.cancel(job().await.instance()).await.unwrap()
    });
    let exact = r#"{"variables": {"id": 9007199254740993.25}}"#;
    let complete = async {
        rig.request(&format!("POST /v2/jobs/{}/completion", job().await.id())).body(exact).ok().await
    };
    let (answer, _) = tokio::join!(start(60_000).send(), complete);
    assert!(answer.unwrap().text().await.unwrap().contains(r#""variables":{"id":9007199254740993.25}"#));
}

#[tokio::test]
async fn variables_go_to_their_scopes_and_keep_their_keys() {
    let rig = Rig::deployed(&one_job("")).await;
    rig.engine.start("p").variables(&json!({"m": 1, "long": "é".repeat(9000)})).await.unwrap();
    let element = key(&rig.activate("job").await[0], "elementInstanceKey").to_owned();
    let set = |scope: &str, body| rig.v2(format!("PUT element-instances/{scope}/variables"), body);
    let before = rig.found("variables", json!({"name": "m"})).await.remove(0);
    set(&element, json!({"variables": {"own": 1}, "local": true})).ok().await;
    set(&element, json!({"variables": {"own": 2, "a": 3}})).ok().await;
    set("1", json!({"variables": {"m": 4}})).ok().await;
    rig.v2("POST jobs/1/failure", json!({"retries": 2, "variables": {"tried": true}})).ok().await;
    assert_eq!(
        rig.v2(format!("GET variables/{}", key(&before, "variableKey")), json!({})).ok().await["value"],
        "4"
    );
    let names = async |scope: &str| {
        rig.found("variables", json!({"scopeKey": scope}))
            .await
            .iter()
            .map(|one| one["name"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(names(&element).await, ["own", "tried"]);
    assert_eq!(names("1").await, ["long", "m", "a"]);
    let cut = rig.found("variables", json!({"isTruncated": true, "value": {"$like": "*é\""}})).await;
    assert_eq!(key(&cut[0], "value").len(), 8191);
    let whole =
        rig.v2("POST variables/search?truncateValues=false", json!({"filter": {"name": "long"}})).ok().await;
    assert_eq!(key(&whole["items"][0], "value").len(), 18_002);

    let asked = json!({"type": "job", "timeout": 1000, "maxJobsToActivate": 1, "fetchVariable": ["own", "tried", "a", "none"]});
    assert_eq!(
        rig.v2("POST jobs/activation", asked).ok().await["jobs"][0]["variables"],
        json!({"own": 2, "tried": true, "a": 3})
    );
    rig.v2("POST jobs/1/completion", json!({"result": {"type": "userTask", "denied": false}})).ok().await;
    for scope in [&element, "1"] {
        set(scope, json!({"variables": {"a": 5}})).refused(404, "not-found").await;
    }
}

#[tokio::test]
async fn a_message_has_no_time_to_live_unless_it_says_so() {
    let rig = Rig::deployed(ORDER).await;
    let publish = |body| rig.v2("POST messages/publication", body);
    let correlate = || rig.v2("POST messages/correlation", json!({"name": "paid", "correlationKey": "7"}));
    publish(json!({"name": "paid", "correlationKey": "7"})).ok().await;
    correlate().refused(404, "not-found").await;
    rig.engine.start("order").variables(&json!({"orderId": 7})).await.unwrap();
    rig.v2("POST jobs/1/completion", json!({})).ok().await;
    assert_eq!(rig.engine.instance(1).await.unwrap().waiting, ["payment"]);
    assert_eq!(correlate().ok().await["processInstanceKey"], "1");
    let once = json!({"name": "paid", "correlationKey": "8", "messageId": "m", "timeToLive": 600_000});
    publish(once.clone()).ok().await;
    publish(once).refused(409, "duplicate").await;
}
