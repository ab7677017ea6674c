use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use perdure::{Engine, IncidentKind, InstanceState, Job, JobError, JobStatus, Json, Limits};
use tokio::task::JoinSet;

use crate::{Site, gated, incident, json};

#[tokio::test]
async fn a_handler_sees_its_job_and_no_digit_is_lost() {
    let site = Site::new();
    let builder = Engine::builder().handler("charge", |job: Job| async move {
        assert_eq!((job.job_type(), job.node(), job.definition()), ("charge", "charge", "order"));
        assert_eq!((job.key(), job.header("currency"), job.attempt()), (Some("42"), Some("EUR"), 1));
        Ok(Json::parse(&format!(r#"{{"seen":{}}}"#, job.variables_json()))?)
    });
    let engine = site.with_order(builder, true).await;
    let fields = r#""id":9007199254740993,"rate":0.10000000000000000001"#;
    let id = engine.start("order").key("42").variables(&json(&format!("{{{fields}}}"))).await.unwrap();
    engine.idle().await.unwrap();
    let order = engine.instance(id).await.unwrap();
    assert_eq!((order.state, order.incidents), (InstanceState::Completed, vec![]));
    assert_eq!(order.variables.as_str(), format!(r#"{{{fields},"seen":{{{fields}}}}}"#));
}

#[tokio::test]
async fn failures_use_up_attempts_under_one_idempotency_key_and_retry_renews_them() {
    let site = Site::new();
    let keys = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&keys);
    let builder = Engine::builder().fallback_handler(move |job: Job| {
        seen.lock().unwrap().push(job.idempotency_key().to_owned());
        async move { Ok(job.variables_json().fields()[0].1.to::<String>()?.parse::<u8>().map(drop)?) }
    });
    let engine = site.with_order(builder, true).await;
    let id = engine.start("order").variables(&json(r#"{"n":"many"}"#)).await.unwrap();
    let (kind, message) = incident(&engine, id).await;
    assert!(kind == IncidentKind::Job && message.contains("invalid digit"), "{message}");

    engine.set_variables(id, &json(r#"{"n":"7"}"#)).await.unwrap();
    engine.retry(id).await.unwrap();
    assert_eq!(engine.ended(id).await.unwrap().state, InstanceState::Completed);
    let keys = keys.lock().unwrap();
    assert_eq!(*keys, vec![keys[0].clone(); 4]);
}

#[tokio::test]
async fn a_panic_or_an_unusable_result_is_a_failed_attempt_unless_the_job_must_not_run_twice() {
    type Answer = fn() -> Result<Json, JobError>;
    let answers: [(Answer, &str); 4] = [
        (|| panic!("out of paper"), "out of paper"),
        (|| Ok(json("[1]")), "found a list"),
        (|| Ok(Json::of(&"x".repeat(200))?), "variables_bytes"),
        (|| Err(JobError::throw("declined").variables(&7)), "found a number"),
    ];
    let mut limits = Limits::default();
    limits.variables_bytes = 100;
    for (answer, words) in answers {
        for (idempotent, expected) in
            [(true, (IncidentKind::Job, 3)), (false, (IncidentKind::Interrupted, 1))]
        {
            let (site, calls) = (Site::new(), Arc::new(AtomicU32::new(0)));
            let counted = Arc::clone(&calls);
            let builder = Engine::builder().limits(limits).handler("charge", move |_| {
                counted.fetch_add(1, SeqCst);
                std::future::ready(answer())
            });
            let engine = site.with_order(builder, idempotent).await;
            let (kind, message) = incident(&engine, engine.start("order").await.unwrap()).await;
            assert_eq!((kind, calls.load(SeqCst)), expected, "{words}");
            assert!(message.contains(words), "{message}");
        }
    }
}

#[tokio::test]
async fn a_handler_can_throw_or_ask_for_a_backoff() {
    let site = Site::new();
    let builder = Engine::builder().handler("charge", |job: Job| async move {
        Err::<(), _>(match job.key() {
            Some(_) => JobError::throw("declined").variables(&json(r#"{"why":"expired"}"#)),
            None => JobError::new("busy").backoff(Duration::from_secs(3600)),
        })
    });
    let engine = site.with_order(builder, true).await;
    let declined = engine.ended(engine.start("order").key("k").await.unwrap()).await.unwrap();
    assert!(declined.passed.contains(&("unpaid".into(), 1)));
    assert_eq!(declined.variables, json(r#"{"why":"expired"}"#));

    engine.start("order").await.unwrap();
    engine.idle().await.unwrap();
    let job = engine.jobs().await.unwrap().remove(0);
    assert_eq!((job.status, job.failures, job.until.is_some()), (JobStatus::BackingOff, 1, true));
}

#[tokio::test]
async fn a_cancelled_jobs_handler_is_told_and_its_result_is_not_taken() {
    let site = Site::new();
    let (builder, mut shown) = gated(Engine::builder());
    let engine = site.with_order(builder, false).await;
    let id = engine.start("order").await.unwrap();
    let (job, gate) = shown.recv().await.unwrap();
    engine.cancel(id).await.unwrap();
    job.cancelled().await;
    let cancelled = engine.ended(id).await.unwrap();
    gate.send(()).unwrap();
    engine.idle().await.unwrap();
    assert_eq!(cancelled.state, InstanceState::Cancelled);
    assert_eq!(engine.instance(id).await.unwrap(), cancelled);
}

#[tokio::test]
async fn a_handler_has_no_more_jobs_than_its_concurrency() {
    let site = Site::new();
    let (builder, mut shown) = gated(Engine::builder().concurrency(2));
    let engine = site.with_order(builder, false).await;
    for _ in 0..3 {
        engine.start("order").await.unwrap();
    }
    let statuses: Vec<_> = engine.jobs().await.unwrap().iter().map(|job| job.status).collect();
    assert_eq!(statuses, [JobStatus::Running, JobStatus::Running, JobStatus::Ready]);
    for _ in 0..3 {
        shown.recv().await.unwrap().1.send(()).unwrap();
    }
    engine.idle().await.unwrap();
    assert_eq!(engine.jobs().await.unwrap(), []);
}

/// On one thread, which a caller who blocked would keep from every handler.
#[tokio::test]
async fn more_callers_than_the_channel_holds_are_all_served() {
    let site = Site::new();
    let engine = site.with_order(Engine::builder().handler("charge", |_| async { Ok(()) }), true).await;
    let starts: JoinSet<_> = (0..10_000).map(|_| engine.start("order").into_future()).collect();
    assert!(starts.join_all().await.iter().all(Result::is_ok));
    engine.idle().await.unwrap();
    assert_eq!(engine.instances().state(InstanceState::Active).await.unwrap(), []);
    assert_eq!(engine.instances().after(9_999).await.unwrap().len(), 1);
}

#[test]
fn any_error_that_can_be_boxed_is_a_failed_attempt_with_its_causes() {
    #[derive(Debug)]
    struct Unpaid(std::io::Error);
    impl std::fmt::Display for Unpaid {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("unpaid")
        }
    }
    impl std::error::Error for Unpaid {
        fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
            Some(&self.0)
        }
    }
    let unpaid = || Unpaid(std::io::Error::other("no line"));
    let boxed: Box<dyn std::error::Error + Send + Sync> = unpaid().into();
    for error in [JobError::from(unpaid()), boxed.into(), "unpaid: no line".into()] {
        assert_eq!(error.to_string(), "unpaid: no line");
    }
}
