//! `/v2`: Camunda's rules for changes. The real clients are run by `.ci/clients`.

use std::time::Duration;

use perdure::{IncidentKind, InstanceState, JobStatus};
use perdure_server::Access;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::rig::{Call, ONCE_ONLY, Rig, one_job, tokens};

pub const ORDER: &str = include_str!("../../.ci/clients/order.bpmn");
pub const REVIEW: &str = include_str!("../../.ci/clients/review.bpmn");

impl Rig {
    /// `line` is like `POST jobs/activation`. It is an operator's.
    pub fn v2(&self, line: impl AsRef<str>, body: Value) -> RequestBuilder {
        self.v2_by("operator", line, body)
    }

    pub fn v2_by(&self, actor: &str, line: impl AsRef<str>, body: Value) -> RequestBuilder {
        self.by(actor, &line.as_ref().replacen(' ', " /v2/", 1)).with(body)
    }

    pub async fn found(&self, subject: &str, filter: Value) -> Vec<Value> {
        let answer = self.v2(format!("POST {subject}/search"), json!({"filter": filter})).ok().await;
        answer["items"].as_array().unwrap().clone()
    }

    pub async fn activate(&self, job_type: &str) -> Vec<Value> {
        let asked = json!({"type": job_type, "timeout": 600_000, "maxJobsToActivate": 9, "requestTimeout": -1, "withLease": true});
        self.v2("POST jobs/activation", asked).ok().await["jobs"].as_array().unwrap().clone()
    }

    fn upload(&self, files: &[(&str, &str)]) -> RequestBuilder {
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

    /// The index agrees with the journal, and the instance's history can be repeated.
    async fn is_sound(&self, instance: u64) -> String {
        assert_eq!(self.engine.verify().await.unwrap().problems, []);
        self.engine.as_scenario(instance).await.unwrap().text
    }
}

pub fn key<'a>(item: &'a Value, name: &str) -> &'a str {
    item[name].as_str().unwrap_or_else(|| panic!("no {name} in {item}"))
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
async fn a_failure_sets_the_retries_and_an_incident_needs_new_ones() {
    let rig = Rig::deployed(&one_job(r#"perdure:retryBackoff="PT1H""#)).await;
    rig.engine.start("p").await.unwrap();
    let fail = |body| rig.v2("POST jobs/1/failure", body);
    assert_eq!(rig.activate("job").await[0]["retries"], 3);
    fail(json!({"retries": 7})).ok().await;
    assert_eq!(rig.activate("job").await[0]["retries"], 7);
    fail(json!({"errorMessage": "no"})).ok().await;
    fail(json!({"retries": 1})).refused(409, "conflict").await;

    let incident = rig.found("incidents", json!({})).await.remove(0);
    let resolve = || {
        rig.v2(
            format!("POST incidents/{}/resolution", key(&incident, "incidentKey")),
            json!({"operationReference": 5}),
        )
    };
    resolve().refused(409, "conflict").await;
    rig.v2("PATCH jobs/1", json!({"changeset": {"retries": 2}})).ok().await;
    assert!(rig.activate("job").await.is_empty());
    resolve().ok().await;
    assert_eq!(rig.activate("job").await[0]["retries"], 2);
    fail(json!({"retries": 0})).ok().await;
    // The first incident's key does not reach the second.
    resolve().refused(404, "not-found").await;
    let states: Vec<_> =
        rig.found("incidents", json!({})).await.iter().map(|one| one["state"].clone()).collect();
    assert_eq!(states, ["RESOLVED", "ACTIVE"]);
    assert!(rig.is_sound(1).await.contains("attempts:"));
    let history = rig.engine.history(1).await.unwrap();
    assert!(history.iter().any(|record| record.reason.as_deref() == Some("operation reference 5")));
    assert!(
        history
            .iter()
            .flat_map(|record| &record.events)
            .any(|event| event.text == "job 1 has its attempts set to 8 in all")
    );

    rig.engine.start("p").await.unwrap();
    rig.v2("POST jobs/2/failure", json!({"retries": 1, "retryBackOff": 600_000})).ok().await;
    assert_eq!(rig.engine.instance(2).await.unwrap().jobs[0].status, JobStatus::BackingOff);
}

#[tokio::test]
async fn one_incident_is_resolved_and_its_neighbour_stays() {
    let second =
        r#"<serviceTask id="other"/><sequenceFlow id="c" sourceRef="start" targetRef="other"/></process>"#;
    let rig = Rig::deployed(&one_job("").replace("</process>", second)).await;
    rig.engine.start("p").await.unwrap();
    for job in 1..=2 {
        rig.v2(format!("POST jobs/{job}/error"), json!({"errorCode": "unheard"})).ok().await;
    }
    let incident = rig.found("incidents", json!({"elementId": "other"})).await.remove(0);
    assert_eq!(
        (&incident["errorType"], &incident["jobKey"]),
        (&json!("UNHANDLED_ERROR_EVENT"), &Value::Null)
    );
    rig.v2(format!("POST incidents/{}/resolution", key(&incident, "incidentKey")), json!({})).ok().await;
    assert_eq!((rig.activate("other").await.len(), rig.activate("job").await.len()), (1, 0));
}

#[tokio::test]
async fn a_non_idempotent_job_whose_timeout_passes_is_not_activated_again_unasked() {
    let rig = Rig::deployed(&one_job(ONCE_ONLY)).await;
    rig.engine.start("p").await.unwrap();
    let first = rig.activate("job").await.remove(0);
    assert_eq!(first["retries"], 1);
    rig.v2("PATCH jobs/1", json!({"changeset": {"timeout": 0}})).ok().await;
    loop {
        let instance = rig.engine.instance(1).await.unwrap();
        match instance.incidents.first() {
            Some(incident) => break assert_eq!(incident.kind, IncidentKind::Interrupted),
            None => rig.engine.written_after(instance.position).await.unwrap(),
        }
    }
    assert!(rig.activate("job").await.is_empty());
    let incident = rig.found("incidents", json!({"jobKey": "1", "errorType": "UNKNOWN"})).await.remove(0);
    rig.v2(format!("POST incidents/{}/resolution", key(&incident, "incidentKey")), json!({})).ok().await;
    let second = rig.activate("job").await.remove(0);
    let complete =
        |job: &Value| rig.v2("POST jobs/1/completion", json!({"jobLeaseToken": job["jobLeaseToken"]}));
    assert_eq!(complete(&first).answer().await.0, 409);
    complete(&second).ok().await;
    complete(&second).refused(404, "not-found").await;
    assert_eq!(rig.engine.verify().await.unwrap().problems, []);
}

#[tokio::test]
async fn a_report_by_key_reaches_no_other_attempt_at_a_non_idempotent_job() {
    let rig = Rig::deployed(&one_job(ONCE_ONLY)).await;
    rig.engine.start("p").await.unwrap();
    rig.engine.set_attempts(1, 5).await.unwrap();
    let report =
        |job: &Value, verb: &str, body| rig.v2(format!("POST jobs/{}/{verb}", key(job, "jobKey")), body);
    let fail = |job: &Value| report(job, "failure", json!({"retries": 4}));
    let time_out = |job: &Value| {
        rig.v2(format!("PATCH jobs/{}", key(job, "jobKey")), json!({"changeset": {"timeout": 0}}))
    };

    let first = rig.activate("job").await.remove(0);
    fail(&first).ok().await;
    fail(&first).refused(409, "conflict").await;
    let second = rig.activate("job").await.remove(0);
    let position = rig.engine.position().await.unwrap();
    for late in [
        fail(&first),
        time_out(&first),
        report(&first, "completion", json!({})),
        report(&first, "error", json!({"errorCode": "E"})),
    ] {
        late.refused(409, "stale-lease").await;
    }
    assert_eq!(rig.engine.position().await.unwrap(), position);

    time_out(&second).ok().await;
    while rig.found("incidents", json!({"jobKey": second["jobKey"]})).await.is_empty() {}
    fail(&first).refused(409, "conflict").await;
    rig.engine.retry(1).await.unwrap();
    fail(&second).refused(409, "conflict").await;
    // The work is done, so it need not be done again.
    report(&second, "completion", json!({})).ok().await;
    assert_eq!(rig.engine.verify().await.unwrap().problems, []);
}

#[tokio::test]
async fn an_idempotent_job_keeps_its_key_and_takes_a_late_completion() {
    let rig = Rig::deployed(&one_job("")).await;
    rig.engine.start("p").await.unwrap();
    rig.activate("job").await;
    rig.v2("POST jobs/1/failure", json!({"retries": 2})).ok().await;
    assert_eq!(rig.activate("job").await[0]["jobKey"], "1");
    rig.v2("POST jobs/1/completion", json!({})).ok().await;
}

#[tokio::test]
async fn a_failure_gives_a_non_idempotent_job_no_more_attempts() {
    let rig = Rig::deployed(&one_job(ONCE_ONLY)).await;
    rig.engine.start("p").await.unwrap();
    assert_eq!(rig.activate("job").await.len(), 1);
    rig.v2("POST jobs/1/failure", json!({"retries": 2})).ok().await;
    assert!(rig.activate("job").await.is_empty());
    assert_eq!(rig.engine.instance(1).await.unwrap().incidents[0].kind, IncidentKind::Job);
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

#[tokio::test]
async fn a_long_poll_gets_a_job_as_it_is_made() {
    let rig = Rig::deployed(&one_job("")).await;
    let poll = rig.v2(
        "POST jobs/activation",
        json!({"type": "job", "timeout": 1000, "maxJobsToActivate": 1, "requestTimeout": 60_000}),
    );
    let (answer, _) = tokio::join!(poll.timeout(Duration::from_secs(50)).ok(), async {
        rig.waiters_are(1).await;
        rig.engine.start("p").await.unwrap()
    });
    assert_eq!(
        (&answer["jobs"][0]["jobKey"], &answer["jobs"][0]["jobLeaseToken"]),
        (&json!("1"), &Value::Null)
    );
}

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

/// Each route, the roles beside the operator that may call it, and a body with every field that it honours.
fn routes() -> Vec<(&'static str, &'static str, Value)> {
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
    let router = include_str!("../../server/src/camunda/mod.rs");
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
