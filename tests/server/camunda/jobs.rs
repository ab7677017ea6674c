//! Jobs and their incidents.

use std::time::Duration;

use perdure::{IncidentKind, JobStatus};
use serde_json::{Value, json};

use super::key;
use crate::rig::{Call, ONCE_ONLY, Rig, one_job};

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
