use std::time::Duration;

use perdure::{Engine, ErrorKind, IncidentKind, InstanceState, JobStatus, Lease, Limits, Outcome};

use crate::limits::process;
use crate::{CASE, ORDER, Site, incident, json, kind};

#[tokio::test]
async fn deploying_gives_versions_and_a_refusal_has_every_finding() {
    let site = Site::new();
    let engine = site.open(Engine::builder()).await;
    let deploy = async |types: [&str; 2]| {
        let deployment =
            engine.deploy(ORDER).non_idempotent(types[0]).non_idempotent(types[1]).await.unwrap();
        (deployment.definitions[0].version, deployment.definitions[0].changed)
    };
    assert_eq!(
        [deploy(["a", "b"]).await, deploy(["b", "a"]).await, deploy(["a", "c"]).await],
        [(1, true), (1, false), (2, true)]
    );

    let broken = ORDER.replace(r#"targetRef="charge""#, r#"targetRef="nowhere""#);
    let refusal = engine.deploy(&broken).file_name("order.bpmn").await.unwrap_err();
    assert_eq!((refusal.kind(), refusal.errors().len()), (ErrorKind::Definition, 2));
    assert!(refusal.to_string().starts_with("order.bpmn:18: f1: "), "{refusal}");
    assert_eq!(perdure::check(&broken, &Limits::default()).errors, refusal.errors());
}

#[tokio::test]
async fn a_disabled_or_undeployed_definition_starts_nothing() {
    let site = Site::new();
    let engine = site.with_order(Engine::builder(), true).await;
    assert_eq!(engine.definitions().await.unwrap()[0].starters[0].name.as_deref(), Some("order placed"));
    engine.disable("order").await.unwrap();
    assert_eq!(engine.publish("order placed").await.unwrap().outcome, Outcome::Held);
    assert_eq!(engine.publish("order placed").ttl(Duration::ZERO).await.unwrap().outcome, Outcome::Dropped);
    engine.enable("order").await.unwrap();
    assert_eq!(engine.instances().await.unwrap().len(), 1);
    engine.undeploy("order").await.unwrap();
    assert!(engine.start("order").await.is_err());
    let order = engine.definitions().await.unwrap().remove(0);
    assert_eq!((order.deployed, order.enabled, order.starters), (false, true, vec![]));
}

#[tokio::test]
async fn a_request_id_gives_the_first_answer_after_reopening() {
    let site = Site::new();
    let engine = site.with_order(Engine::builder(), true).await;
    let first = engine.start("order").request_id("r1").await.unwrap();
    drop(engine);
    let engine = site.open(Engine::builder()).await;
    assert_eq!(engine.start("order").request_id("r1").await.unwrap(), first);
    assert_eq!(kind(engine.publish("order placed").request_id("r1").await), ErrorKind::Conflict);
    assert_eq!(engine.instances().await.unwrap().len(), 1);
}

#[tokio::test]
async fn bad_input_is_refused_by_kind() {
    let site = Site::new();
    let engine = site.with_order(Engine::builder(), true).await;
    let nested = |depth| json(&format!(r#"{{"a":{}{}}}"#, "[".repeat(depth), "]".repeat(depth)));
    assert_eq!(kind(engine.start("nothing").await), ErrorKind::NotFound);
    assert_eq!(kind(engine.start("order").variables("text").await), ErrorKind::Invalid);
    assert_eq!(kind(engine.start("order").key("k".repeat(1025)).await), ErrorKind::Limit);
    assert_eq!(kind(engine.start("order").variables(&nested(129)).await), ErrorKind::Limit);
    assert_eq!(kind(engine.start("order").variables(&nested(100_000)).await), ErrorKind::Limit);
    let id = engine.start("order").key("k").variables(&nested(128)).await.unwrap();
    assert_eq!(engine.instance(id).await.unwrap().variables, nested(128));
    assert_eq!(kind(engine.start("order").key("k").await), ErrorKind::Conflict);
    assert_eq!(kind(perdure::evaluate("1 +", &(), &Limits::default())), ErrorKind::Expression);
    assert_eq!(kind(perdure::parse_duration("soon")), ErrorKind::Invalid);
}

#[tokio::test]
async fn a_lease_outlives_a_restart_and_is_its_holders_alone() {
    let site = Site::new();
    let engine = site.with_order(Engine::builder(), true).await;
    let id = engine.start("order").await.unwrap();
    let job = engine.take("charge").await.unwrap().remove(0);
    drop(engine);

    let engine = site.open(Engine::builder()).await;
    assert!(engine.take("charge").await.unwrap().is_empty());
    let first: Lease = job.lease().unwrap().to_string().parse().unwrap();
    let before = engine.jobs().await.unwrap().remove(0);
    engine.extend_lease(job.id(), Duration::MAX).lease(first).await.unwrap();
    assert!(before.status == JobStatus::Leased && engine.jobs().await.unwrap()[0].until > before.until);

    engine.fail(job.id(), "no line").lease(first).await.unwrap();
    let again = engine.take("charge").await.unwrap().remove(0);
    assert_eq!((again.id(), again.attempt()), (job.id(), 2));
    assert_eq!(kind(engine.complete(job.id()).lease(first).await), ErrorKind::StaleLease);
    assert_eq!(engine.throw(job.id(), "stolen").lease(again.lease().unwrap()).await.unwrap(), id);
    assert_eq!(incident(&engine, id).await.0, IncidentKind::UncaughtError);
}

#[tokio::test]
async fn a_suspended_instance_offers_no_job() {
    let site = Site::new();
    let engine = site.with_order(Engine::builder(), true).await;
    let id = engine.start("order").await.unwrap();
    engine.suspend(id).await.unwrap();
    assert!(engine.take("charge").await.unwrap().is_empty());
    assert_eq!(engine.jobs().await.unwrap()[0].status, JobStatus::Suspended);
    engine.resume(id).await.unwrap();
    assert_eq!(engine.take("charge").await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_task_is_its_actors_and_a_signal_reaches_the_rest() {
    let site = Site::new();
    let engine = site.open(Engine::builder()).await;
    engine.deploy(CASE).await.unwrap();
    let mut cases = Vec::new();
    for reviewer in ["ada", "bob"] {
        let variables = serde_json::json!({"patience": "P1D", "reviewer": reviewer});
        cases.push(engine.start("case").variables(&variables).await.unwrap());
    }
    let task = engine.tasks().for_user("bob").limit(1).await.unwrap().remove(0);
    assert_eq!(kind(engine.approve(task.id).actor("ada").await), ErrorKind::Forbidden);
    engine.approve(task.id).actor("bob").comment("fine").await.unwrap();
    assert_eq!(engine.ended(cases[1]).await.unwrap().state, InstanceState::Completed);
    assert_eq!(engine.signal("closing").await.unwrap(), [cases[0]]);
    assert_eq!(engine.tasks().await.unwrap(), []);
}

#[tokio::test]
async fn a_suspended_fork_holds_back_no_message_with_the_key_of_its_source() {
    let site = Site::new();
    let source = process(r#"<receiveTask id="a" messageRef="m"/>"#)
        .replace("<process", r#"<message id="m" name="m"/><process"#)
        .replace(r#""start"/>"#, r#""start"><messageEventDefinition messageRef="m"/></startEvent>"#);
    let engine = site.with(Engine::builder(), &source).await;
    engine.publish("m").key("k").await.unwrap();
    engine.fork(1, engine.instance(1).await.unwrap().position).await.unwrap();
    engine.cancel(1).await.unwrap();
    assert_eq!(engine.publish("m").key("k").await.unwrap().outcome, perdure::Outcome::Started);
}

#[tokio::test]
async fn a_request_id_is_refused_for_another_kind_of_command() {
    let site = Site::new();
    let engine = site.with(Engine::builder(), ORDER).await;
    let id = engine.start("order").await.unwrap();
    let job = engine.take("charge").await.unwrap()[0].id();
    engine.fail(job, "busy").request_id("report").await.unwrap();
    assert_eq!(kind(engine.complete(job).request_id("report").await), ErrorKind::Conflict);
    engine.suspend(id).request_id("once").await.unwrap();
    let refusal = engine.disable("order").request_id("once").await.unwrap_err();
    assert!(refusal.to_string().contains("suspend"), "{refusal}");
    engine.suspend(id).request_id("once").await.unwrap();
}

#[tokio::test]
async fn a_request_id_is_refused_for_another_subject() {
    let site = Site::new();
    let engine = site.with(Engine::builder(), ORDER).await;
    let ids = [engine.start("order").await.unwrap(), engine.start("order").await.unwrap()];
    let jobs = engine.take("charge").limit(2).request_id("take").await.unwrap();
    assert_eq!(kind(engine.take("ship").request_id("take").await), ErrorKind::Conflict);
    engine.complete(jobs[0].id()).request_id("report").await.unwrap();
    assert_eq!(kind(engine.complete(jobs[1].id()).request_id("report").await), ErrorKind::Conflict);
    engine.cancel(ids[1]).request_id("once").await.unwrap();
    let refusal = engine.cancel(ids[0]).request_id("once").await.unwrap_err();
    assert!(refusal.to_string().contains("(cancel, instance 2)"), "{refusal}");
    engine.disable("order").request_id("switch").await.unwrap();
    assert_eq!(kind(engine.disable("other").request_id("switch").await), ErrorKind::Conflict);
    engine.disable("order").request_id("switch").await.unwrap();
}

#[tokio::test]
async fn a_repeated_pruning_gives_the_total_of_its_slices_and_removes_nothing_more() {
    let site = Site::new();
    let engine = site.with(Engine::builder(), &process(r#"<task id="a"/>"#)).await;
    // The first two fill a slice.
    for bytes in [9 << 20, 9 << 20, 1] {
        engine.start("p").variables(&serde_json::json!({"v": "x".repeat(bytes)})).await.unwrap();
    }
    let first = engine.prune(Duration::ZERO).request_id("daily").await.unwrap();
    assert_eq!(first.instance_count, 3);
    let later = engine.start("p").await.unwrap();
    assert_eq!(engine.prune(Duration::ZERO).request_id("daily").await.unwrap(), first);
    assert!(engine.instance(later).await.is_ok());
}
