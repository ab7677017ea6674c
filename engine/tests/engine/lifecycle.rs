use std::pin::pin;
use std::task::{Context, Waker};
use std::time::Duration;

use perdure::{Engine, ErrorKind, IncidentKind, InstanceState, JobStatus};

use crate::{CASE, ORDER, Site, gated, incident, json, kind};

#[tokio::test]
async fn a_shutdown_lets_running_handlers_finish_and_begins_no_more() {
    let site = Site::new();
    let (builder, mut shown) = gated(Engine::builder());
    let engine = site.with_order(builder, false).await;
    let running = engine.start("order").await.unwrap();
    let (_, gate) = shown.recv().await.unwrap();
    let mut shutdown = pin!(engine.shutdown());
    assert!(shutdown.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    let late = engine.start("order").await.unwrap();
    gate.send(()).unwrap();
    shutdown.await.unwrap();

    assert_eq!(kind(engine.start("order").await), ErrorKind::Closed);
    assert_eq!(kind(engine.ended(late).await), ErrorKind::Closed);
    assert_eq!(kind(engine.idle().await), ErrorKind::Closed);
    engine.shutdown().await.unwrap();
    let next = site.open(Engine::builder().lock_timeout(Duration::ZERO)).await;
    assert_eq!(next.instance(running).await.unwrap().state, InstanceState::Completed);
    assert_eq!(next.instance(late).await.unwrap().jobs[0].status, JobStatus::Ready);
}

#[tokio::test]
async fn past_the_deadline_a_non_idempotent_job_is_interrupted_and_not_run_again() {
    let site = Site::new();
    let (builder, mut shown) = gated(Engine::builder().shutdown_deadline(Duration::ZERO));
    let engine = site.with_order(builder, false).await;
    let id = engine.start("order").await.unwrap();
    let (job, mut gate) = shown.recv().await.unwrap();
    let reader = site.open(Engine::builder().read_only(true)).await;
    assert_eq!(reader.jobs().await.unwrap()[0].status, JobStatus::Running);
    engine.shutdown().await.unwrap();
    gate.closed().await;
    assert_eq!(reader.instance(id).await.unwrap().jobs[0].status, JobStatus::Abandoned);

    let (builder, mut shown) = gated(Engine::builder());
    let engine = site.open(builder).await;
    assert_eq!(reader.jobs().await.unwrap()[0].status, JobStatus::Interrupted);
    assert_eq!(incident(&engine, id).await.0, IncidentKind::Interrupted);
    assert!(shown.try_recv().is_err());
    engine.complete(job.id()).await.unwrap();
    assert_eq!(reader.ended(id).await.unwrap().state, InstanceState::Completed);
}

#[tokio::test]
async fn dropping_the_last_clone_frees_the_file_and_an_idempotent_job_is_offered_again() {
    let site = Site::new();
    let (builder, mut shown) = gated(Engine::builder());
    let engine = site.with_order(builder, true).await;
    engine.start("order").await.unwrap();
    let (first, _gate) = shown.recv().await.unwrap();
    drop(engine);

    let (builder, mut shown) = gated(Engine::builder().lock_timeout(Duration::ZERO));
    let _engine = site.open(builder).await;
    let (again, _gate) = shown.recv().await.unwrap();
    assert_eq!(
        (again.id(), again.attempt(), again.idempotency_key()),
        (first.id(), 1, first.idempotency_key())
    );
}

#[test]
fn an_engine_that_outlives_its_runtime_uses_up_no_attempts() {
    let site = Site::new();
    let runtime = || tokio::runtime::Runtime::new().unwrap();
    let (builder, mut shown) = gated(Engine::builder());
    let (engine, _held) = runtime().block_on(async {
        let engine = site.with_order(builder, true).await;
        engine.start("order").await.unwrap();
        (engine, shown.recv().await)
    });
    runtime().block_on(async {
        engine.shutdown().await.unwrap();
        assert_eq!(site.open(Engine::builder()).await.jobs().await.unwrap()[0].failures, 0);
    });
}

#[tokio::test]
async fn the_writer_wakes_for_a_timer() {
    let site = Site::new();
    let engine = site.open(Engine::builder()).await;
    engine.deploy(CASE).await.unwrap();
    let id =
        engine.start("case").variables(&json(r#"{"patience":"PT0.02S","reviewer":"ada"}"#)).await.unwrap();
    assert!(engine.ended(id).await.unwrap().passed.contains(&("late".into(), 1)));
}

#[tokio::test]
async fn a_second_writer_is_refused_or_waits_its_turn() {
    let site = Site::new();
    let first = site.with_order(Engine::builder(), true).await;
    let refusal = Engine::builder().lock_timeout(Duration::ZERO).open(&site.path).await.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Locked);
    assert!(refusal.to_string().contains(site.path.to_str().unwrap()));

    let waiting = tokio::spawn(Engine::builder().lock_timeout(Duration::MAX).open(site.path.clone()));
    let id = first.start("order").await.unwrap();
    first.shutdown().await.unwrap();
    waiting.await.unwrap().unwrap().cancel(id).await.unwrap();
}

#[tokio::test]
async fn a_missing_or_foreign_file_is_refused_and_left_alone() {
    for builder in [|| Engine::builder().create(false), || Engine::builder().read_only(true)] {
        let site = Site::new();
        assert_eq!(kind(builder().open(&site.path).await), ErrorKind::StoreMissing);
        assert!(!site.path.exists());
        std::fs::write(&site.path, ORDER).unwrap();
        assert_eq!(kind(builder().open(&site.path).await), ErrorKind::NotAStore);
        assert_eq!(std::fs::read_to_string(&site.path).unwrap(), ORDER);
    }
}

#[tokio::test]
async fn a_read_only_engine_changes_no_byte() {
    let site = Site::new();
    site.with_order(Engine::builder(), true).await.start("order").await.unwrap();
    let before = std::fs::read(&site.path).unwrap();
    let reader = site.open(Engine::builder().read_only(true)).await;
    assert_eq!(kind(reader.start("order").await), ErrorKind::ReadOnly);
    assert!(reader.verify().await.unwrap().is_ok());
    assert!(std::fs::read(&site.path).unwrap() == before);
}

/// The test runs itself again as a process whose files may not grow past a few MiB, as on a full disk.
#[cfg(unix)]
#[tokio::test]
async fn after_a_failed_commit_the_outcome_is_unknown_and_the_engine_goes_on() {
    const CONFINED: &str = "PERDURE_TEST_CONFINED";
    if std::env::var_os(CONFINED).is_none() {
        let mut confined = std::process::Command::new("sh");
        confined.args(["-c", r#"trap '' XFSZ; ulimit -f 8192; exec "$0" after_a_failed_commit"#]);
        let output = confined.arg(std::env::current_exe().unwrap()).env(CONFINED, "1").output().unwrap();
        let said = String::from_utf8_lossy(&output.stdout);
        return assert!(output.status.success() && said.contains("1 passed"), "{said}");
    }
    let site = Site::new();
    let (builder, mut shown) = gated(Engine::builder());
    let engine = site.with_order(builder, false).await;
    let running = engine.start("order").await.unwrap();
    let (_, gate) = shown.recv().await.unwrap();

    let large = serde_json::json!({"text": "x".repeat(9 << 20)});
    assert_eq!(kind(engine.start("order").variables(&large).await), ErrorKind::OutcomeUnknown);
    assert_eq!(engine.instances().await.unwrap().len(), 1);
    gate.send(()).unwrap();
    assert_eq!(engine.ended(running).await.unwrap().state, InstanceState::Completed);
    assert_eq!(engine.verify().await.unwrap().problems, []);
}

#[test]
fn a_shutdown_drops_the_handlers_that_are_left_and_ends_even_if_their_runtime_stands_still() {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    for is_own_runtime in [true, false] {
        let (own, other, site) = (runtime(), runtime(), Site::new());
        let (builder, mut shown) = gated(Engine::builder().shutdown_deadline(Duration::ZERO));
        let engine = own.block_on(site.with_order(builder, true));
        own.block_on(engine.start("order").into_future()).unwrap();
        let (_, gate) = own.block_on(shown.recv()).unwrap();
        if is_own_runtime { &own } else { &other }.block_on(engine.shutdown()).unwrap();
        assert_eq!(gate.is_closed(), is_own_runtime);
    }
}
