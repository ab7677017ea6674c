//! Long polls, leases and batches.

use std::time::Duration;

use perdure::JobStatus;
use serde_json::{Value, json};

use crate::rig::{Call, ONCE_ONLY, Rig, one_job, tokens};

fn take(rig: &Rig, mut body: Value) -> reqwest::RequestBuilder {
    body["type"] = "job".into();
    rig.request("POST /api/v1/jobs/take").with(body)
}

fn report(rig: &Rig, job: &Value, verb: &str, mut body: Value) -> reqwest::RequestBuilder {
    body["lease"] = job["lease"].clone();
    rig.request(&format!("POST /api/v1/jobs/{}/{verb}", job["job"])).with(body)
}

async fn next(rig: &Rig) -> Value {
    take(rig, json!({"wait": "1m"})).ok().await["jobs"][0].take()
}

#[tokio::test]
async fn each_job_reaches_just_one_of_those_who_wait() {
    let rig = Rig::deployed(&one_job("")).await;
    assert_eq!(take(&rig, json!({"wait": "1ms"})).ok().await, json!({"jobs": []}));
    let polls: Vec<_> = (0..20).map(|_| tokio::spawn(take(&rig, json!({"wait": "1m"})).ok())).collect();
    rig.waiters_are(20).await;
    let starts: Vec<_> = (0..20).map(|_| tokio::spawn(rig.engine.start("p").into_future())).collect();
    let mut jobs = Vec::new();
    for (poll, start) in polls.into_iter().zip(starts) {
        start.await.unwrap().unwrap();
        jobs.push(poll.await.unwrap()["jobs"][0]["job"].as_u64().unwrap());
    }
    jobs.sort();
    assert_eq!(jobs, (1..=20).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_poll_wakes_however_a_job_comes_on_offer() {
    let rig = Rig::deployed(&one_job("")).await;
    rig.engine.start("p").await.unwrap();
    take(&rig, json!({"lease": "20ms"})).ok().await;
    let after_a_lease = next(&rig).await;
    report(&rig, &after_a_lease, "fail", json!({"backoff": "20ms"})).ok().await;
    let after_a_backoff = next(&rig).await;
    assert_eq!(after_a_backoff["attempt"], 2);
    rig.engine.suspend(1).await.unwrap();
    report(&rig, &after_a_backoff, "release", json!({})).ok().await;
    let (after_a_suspension, ()) = tokio::join!(next(&rig), async {
        rig.waiters_are(1).await;
        rig.engine.resume(1).await.unwrap();
    });
    assert_eq!(after_a_suspension["attempt"], 2);
}

#[tokio::test]
async fn a_stale_lease_gets_409_and_changes_nothing() {
    let rig = Rig::deployed(&one_job("")).await;
    rig.engine.start("p").await.unwrap();
    let stale = take(&rig, json!({"lease": "1ms"})).ok().await["jobs"][0].take();
    let fresh = next(&rig).await;
    let position = rig.engine.position().await.unwrap();
    for (verb, body) in [
        ("complete", json!({})),
        ("fail", json!({})),
        ("throw", json!({"code": "E"})),
        ("extend", json!({"for": "1m"})),
        ("release", json!({})),
    ] {
        report(&rig, &stale, verb, body).refused(409, "stale-lease").await;
    }
    assert_eq!(rig.engine.position().await.unwrap(), position);
    report(&rig, &fresh, "extend", json!({"for": "1h"})).ok().await;
    assert_eq!(report(&rig, &fresh, "complete", json!({})).ok().await, json!({"job": 1, "instance": 1}));
    report(&rig, &fresh, "complete", json!({})).refused(409, "stale-lease").await;
}

#[tokio::test]
async fn only_an_operator_may_report_with_no_lease() {
    let rig = Rig::new(tokens()).await;
    rig.engine.deploy(one_job(ONCE_ONLY)).await.unwrap();
    rig.engine.start("p").await.unwrap();
    rig.engine.take("job").await.unwrap();
    let position = rig.engine.position().await.unwrap();
    for (verb, body) in [
        ("complete", json!({})),
        ("fail", json!({})),
        ("throw", json!({"code": "E"})),
        ("extend", json!({"for": "1m"})),
    ] {
        let batch = json!({"reports": [{"job": 1, verb: body}]});
        rig.by("worker", &format!("POST /api/v1/jobs/1/{verb}")).with(body).refused(403, "forbidden").await;
        let answer = rig.by("worker", "POST /api/v1/jobs/reports").with(batch).ok().await;
        assert_eq!(answer["results"][0]["problem"]["code"], "forbidden");
    }
    assert_eq!(rig.engine.position().await.unwrap(), position);
    rig.by("operator", "POST /api/v1/jobs/1/complete").ok().await;
}

#[tokio::test]
async fn a_worker_that_hangs_up_loses_no_job_that_may_run_only_once() {
    let rig = Rig::deployed(&one_job(ONCE_ONLY)).await;
    let body = json!({"type": "job", "wait": "1m", "lease": "1h"}).to_string();
    let head =
        format!("POST /api/v1/jobs/take HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}", body.len());
    for connection in ["keep-alive", "close"].repeat(5) {
        let connection = rig.raw(format!("{head}\r\nconnection: {connection}\r\n\r\n{body}")).await;
        rig.waiters_are(1).await;
        drop(connection);
        let instance = rig.request("POST /api/v1/instances").with(json!({"definition": "p"})).ok().await;
        let job = next(&rig).await;
        assert_eq!((&job["instance"], &job["attempt"]), (&instance["instance"], &1.into()));
        rig.waiters_are(0).await;
    }
}

#[tokio::test]
async fn a_take_that_is_dropped_once_it_is_sent_gives_its_jobs_back() {
    let rig = Rig::deployed(&one_job(ONCE_ONLY)).await;
    rig.engine.start("p").await.unwrap();
    loop {
        tokio::select! {
            biased;
            // The writer has answered within the first poll.
            jobs = rig.engine.take("job").lease(Duration::from_secs(3600)).into_future() => {
                let job = jobs.unwrap().remove(0);
                rig.engine.release(job.id(), job.lease().unwrap()).await.unwrap();
            }
            () = async {} => break,
        }
    }
    assert_eq!(next(&rig).await["attempt"], 1);
    let instance = rig.engine.instance(1).await.unwrap();
    assert_eq!((instance.jobs[0].status, instance.incidents.len()), (JobStatus::Leased, 0));
    assert!(rig.engine.verify().await.unwrap().is_ok());
}

#[tokio::test]
async fn a_long_poll_that_is_repeated_gets_the_same_jobs() {
    let rig = Rig::deployed(&one_job(ONCE_ONLY)).await;
    let poll = || take(&rig, json!({"wait": "1m"})).header("Idempotency-Key", "k").ok();
    let (first, _) = tokio::join!(poll(), async {
        rig.waiters_are(1).await;
        rig.engine.start("p").await.unwrap()
    });
    rig.engine.start("p").await.unwrap();
    assert_eq!(first["jobs"][0]["instance"], 1);
    assert_eq!(poll().await, first);
}

#[tokio::test]
async fn many_are_taken_and_reported_at_once_each_by_itself() {
    let rig = Rig::deployed(&one_job("")).await;
    for _ in 0..5 {
        rig.engine.start("p").await.unwrap();
    }
    let jobs = take(&rig, json!({"limit": 100})).ok().await["jobs"].take();
    let reports = json!({"reports": [
        {"job": 1, "complete": {"lease": jobs[0]["lease"], "variables": {"paid": true}}},
        {"job": 2, "complete": {"lease": jobs[0]["lease"]}},
        {"job": 3, "fail": {"lease": jobs[2]["lease"], "message": "no"}},
        {"job": 4, "throw": {"lease": jobs[3]["lease"], "code": "E"}},
        {"job": 5, "complete": {}, "fail": {}},
    ]});
    let send =
        || rig.request("POST /api/v1/jobs/reports").with(reports.clone()).header("Idempotency-Key", "k").ok();
    let answer = send().await;
    let codes: Vec<_> = answer["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|result| result["problem"]["code"].as_str())
        .collect();
    assert_eq!(codes, [None, Some("stale-lease"), None, None, Some("invalid")]);
    assert_eq!(rig.engine.instance(1).await.unwrap().variables.as_str(), r#"{"paid":true}"#);
    assert_eq!(rig.engine.instance(3).await.unwrap().jobs[0].failures, 1);
    assert_eq!(send().await, answer);
}

#[tokio::test]
async fn a_start_can_wait_for_its_end_and_keeps_every_digit() {
    let rig = Rig::deployed(&one_job("")).await;
    let variables = r#"{"n":9007199254740993,"r":0.10000000000000000001}"#;
    let start = rig
        .request("POST /api/v1/instances")
        .body(format!(r#"{{"definition": "p", "wait": "1m", "variables": {variables}}}"#));
    let (answer, _) = tokio::join!(start.send(), async {
        report(&rig, &next(&rig).await, "complete", json!({})).ok().await
    });
    assert_eq!(
        answer.unwrap().text().await.unwrap(),
        format!(r#"{{"instance":1,"state":"completed","variables":{variables}}}"#)
    );
    let impatient = rig.request("POST /api/v1/instances").with(json!({"definition": "p", "wait": "1ms"}));
    assert_eq!(impatient.ok().await, json!({"instance": 2}));
    assert_eq!(rig.request("GET /api/v1/instances/2?wait=1ms").ok().await["state"], "active");
}

#[tokio::test]
async fn a_stop_ends_the_polls() {
    let rig = Rig::deployed(&one_job("")).await;
    let polls = [(); 3].map(|()| tokio::spawn(take(&rig, json!({"wait": "5m"})).ok()));
    rig.waiters_are(3).await;
    rig.server.stop();
    for poll in polls {
        assert_eq!(poll.await.unwrap(), json!({"jobs": []}));
    }
}
