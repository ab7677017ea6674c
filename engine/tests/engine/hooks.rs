use std::sync::{Arc, Mutex};

use perdure::{Builder, Engine, ErrorKind, Incident, IncidentKind, InstanceState, Interceptor, Job, Visit};
use serde_json::json;

use crate::{LEAVE, Site, flow, incident, kind, task};

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn add(&self, line: impl Into<String>) {
        self.0.lock().unwrap().push(line.into());
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// Logs its calls at the node `review`, and misbehaves there as the instance's key says: `b refuses`.
struct Layer(&'static str, Log);

impl Layer {
    fn is_told(&self, visit: &Visit, what: &str) -> bool {
        visit.key() == Some(&format!("{} {what}", self.0))
    }
}

impl Interceptor for Layer {
    fn before(&self, visit: &Visit) -> Result<(), String> {
        if visit.node() != "review" {
            return Ok(());
        }
        self.1.add(format!("before {}", self.0));
        assert!(!self.is_told(visit, "panics before"), "out of ink");
        let is_lifted = visit.variables_json().as_str().contains("lifted");
        if self.is_told(visit, "refuses") && !is_lifted { Err("over budget".into()) } else { Ok(()) }
    }

    fn after(&self, visit: &Visit, failure: Option<&Incident>) {
        if visit.node() == "review" {
            self.1.add(format!(
                "after {}{}",
                self.0,
                failure.map_or(String::new(), |f| format!(": {}", f.kind))
            ));
            assert!(!self.is_told(visit, "panics after"), "out of ink");
        }
    }
}

fn layered(log: &Log) -> Builder {
    let layer = |name| Layer(name, log.clone());
    Engine::builder().interceptor(20, layer("b")).interceptor(20, layer("c")).interceptor(-5, layer("a"))
}

const ONION: [&str; 6] = ["before a", "before b", "before c", "after c", "after b", "after a"];

#[tokio::test]
async fn interceptors_wrap_a_node_like_an_onion_whether_it_succeeds_or_fails() {
    let (site, log) = (Site::new(), Log::default());
    let engine = site.with(layered(&log), &flow(&[("review", "task", json!({"assignee": "${who}"}))])).await;
    engine.start("p").variables(&json!({"who": "u1"})).await.unwrap();
    assert_eq!(log.take(), ONION);

    let id = engine.start("p").variables(&json!({"who": []})).await.unwrap();
    assert_eq!(incident(&engine, id).await.0, IncidentKind::NoActor);
    assert_eq!(
        log.take(),
        ["before a", "before b", "before c", "after c: no-actor", "after b: no-actor", "after a: no-actor"]
    );
}

#[tokio::test]
async fn a_refusal_holds_the_token_across_a_restart_until_a_retry() {
    let (site, log) = (Site::new(), Log::default());
    let id = site.with(layered(&log), LEAVE).await.start("leave").key("b refuses").await.unwrap();
    assert_eq!(log.take(), ["before a", "before b", "after a: blocked"]);

    let engine = site.open(layered(&log)).await;
    let (kind, reason) = incident(&engine, id).await;
    assert!(kind == IncidentKind::Blocked && reason.contains("over budget"), "{reason}");
    assert!(engine.tasks().await.unwrap().is_empty() && log.take().is_empty());
    engine.set_variables(id, &json!({"lifted": true})).await.unwrap();
    engine.retry(id).await.unwrap();
    assert_eq!(log.take(), ONION);
    assert_eq!(task(&engine, id).await.actors, ["manager"]);
}

#[tokio::test]
async fn a_panic_before_blocks_its_token_and_a_panic_after_stops_nothing() {
    let (site, log) = (Site::new(), Log::default());
    let engine = site.with(layered(&log), LEAVE).await;
    let (kind, reason) = incident(&engine, engine.start("leave").key("b panics before").await.unwrap()).await;
    assert!(kind == IncidentKind::Blocked && reason.contains("out of ink"), "{reason}");
    assert_eq!(log.take(), ["before a", "before b", "after a: blocked"]);

    let id = engine.start("leave").key("b panics after").await.unwrap();
    assert_eq!(log.take(), ONION);
    assert_eq!(task(&engine, id).await.node, "review");
    assert_eq!(engine.verify().await.unwrap().problems, []);
}

#[tokio::test]
async fn the_fallbacks_serve_what_names_nothing_and_may_panic_alone() {
    let site = Site::new();
    let builder = Engine::builder()
        .fallback_assignment(|visit| {
            assert_ne!(visit.key(), Some("assign"), "no rota");
            vec![format!("{}-of-{}", visit.node(), visit.initiator().unwrap())]
        })
        .fallback_decision(|visit| match visit.key() {
            Some("decide") => panic!("no map"),
            Some("lost") => Some("nowhere".into()),
            Some("chosen") => Some(visit.flows()[1].into()),
            _ => None,
        });
    let engine =
        site.with(builder, &flow(&[("way", "decision", json!({})), ("review", "task", json!({}))])).await;
    let start = async |key: &str| engine.start("p").actor("u1").key(key).await.unwrap();
    for (key, words) in [("assign", "no rota"), ("decide", "no map"), ("lost", "nowhere")] {
        let (_, message) = incident(&engine, start(key).await).await;
        assert!(message.contains(words), "{message}");
    }
    assert_eq!(engine.instance(start("chosen").await).await.unwrap().state, InstanceState::Completed);
    assert_eq!(task(&engine, start("declined").await).await.actors, ["review-of-u1"]);
    engine.deploy(LEAVE).await.unwrap();
    assert_eq!(task(&engine, engine.start("leave").await.unwrap()).await.actors, ["manager"]);
}

#[tokio::test]
async fn a_store_remembers_its_hooks_and_is_changed_without_them_only_when_told() {
    let (site, log) = (Site::new(), Log::default());
    let id = site.with(layered(&log), LEAVE).await.start("leave").await.unwrap();
    let reader = site.open(Engine::builder().read_only(true)).await;
    let head = reader.verify().await.unwrap().head;
    for builder in [Engine::builder(), Engine::builder().fallback_decision(|_| None)] {
        assert_eq!(kind(builder.open(&site.path).await), ErrorKind::Forbidden);
    }
    assert_eq!(reader.verify().await.unwrap().head, head);

    site.open(Engine::builder().without_hooks(true)).await.cancel(id).await.unwrap();
    assert_eq!(reader.instance(id).await.unwrap().state, InstanceState::Cancelled);
    assert_eq!(kind(Engine::builder().open(&site.path).await), ErrorKind::Forbidden);
    site.open(layered(&log)).await.start("leave").await.unwrap();
}

#[tokio::test]
async fn no_extension_point_is_called_during_replay() {
    let (site, log) = (Site::new(), Log::default());
    let builder = || {
        let [assigning, deciding, handling, routing, listening] = [(); 5].map(|()| log.clone());
        layered(&log)
            .fallback_assignment(move |_| {
                assigning.add("fallback assignment");
                vec!["u1".into()]
            })
            .fallback_decision(move |_| {
                deciding.add("fallback decision");
                None
            })
            .assignment_handler("rota", move |_: Job| {
                handling.add("assignment handler");
                async { Ok(["u1"]) }
            })
            .decision_handler("way", move |_: Job| {
                routing.add("decision handler");
                async { Ok("to_last") }
            })
            .named_listener("audit", move |_, _| {
                listening.add("listener");
                async { Ok(()) }
            })
    };
    let nodes = [
        ("plain", "decision", json!({})),
        ("review", "task", json!({})),
        ("way", "decision", json!({"handleClass": "way"})),
        ("last", "task", json!({"assignmentHandler": "rota"})),
    ];
    let engine = site.with(builder(), &flow(&nodes)).await;
    let id = engine.start("p").await.unwrap();
    engine.approve(task(&engine, id).await.id).actor("u1").await.unwrap();
    let last = task(&engine, id).await;
    engine.shutdown().await.unwrap();
    let live = log.take();
    for point in [
        "before a",
        "fallback assignment",
        "fallback decision",
        "assignment handler",
        "decision handler",
        "listener",
    ] {
        assert!(live.iter().any(|line| line == point), "{point} is not among {live:?}");
    }

    let engine = site.open(builder()).await;
    for record in engine.history(id).await.unwrap() {
        engine.instance(id).at(record.position).await.unwrap();
    }
    assert_eq!(engine.verify().await.unwrap().problems, []);
    // This makes the writer replay the instance too.
    engine.set_variables(id, &json!({"seen": true})).await.unwrap();
    assert_eq!(task(&engine, id).await, last);
    engine.shutdown().await.unwrap();
    assert_eq!(log.take(), [""; 0]);
}

#[cfg(feature = "scenarios")]
#[tokio::test]
async fn a_history_that_an_interceptor_blocked_is_not_written_as_a_scenario() {
    struct Closed;
    impl perdure::Interceptor for Closed {
        fn before(&self, visit: &perdure::Visit) -> Result<(), String> {
            if visit.node() == "charge" { Err("closed".into()) } else { Ok(()) }
        }
    }
    let site = Site::new();
    let engine = site.with(Engine::builder().interceptor(0, Closed), crate::ORDER).await;
    let id = engine.start("order").await.unwrap();
    let refusal = engine.as_scenario(id).await.unwrap_err();
    assert!(refusal.to_string().contains("an interceptor blocked instance 1"), "{refusal}");
}
