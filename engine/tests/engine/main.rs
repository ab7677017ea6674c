//! The engine through its public API alone, on real files and threads.

mod assignment;
mod flash;
mod handlers;
mod hooks;
#[cfg(feature = "http")]
mod http;
mod lifecycle;
mod limits;
mod listeners;
mod manual;
mod overload;
mod people;
mod pipelines;
mod reads;
mod requests;
#[cfg(unix)]
mod shell;
mod traits;
mod upkeep;

use std::fmt::Debug;
use std::path::PathBuf;

use perdure::{Builder, Engine, ErrorKind, IncidentKind, Instance, Job, Json, Step};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::sync::oneshot;

const ORDER: &str = include_str!("order.bpmn");
const CASE: &str = include_str!("case.bpmn");
const LEAVE: &str = include_str!("leave.json");

/// A store's path, in a folder that goes with it.
struct Site {
    path: PathBuf,
    _folder: tempfile::TempDir,
}

impl Site {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { path: folder.path().join("perdure.db"), _folder: folder }
    }

    async fn open(&self, builder: Builder) -> Engine {
        builder.open(&self.path).await.unwrap()
    }

    async fn with(&self, builder: Builder, source: &str) -> Engine {
        let engine = self.open(builder).await;
        engine.deploy(source).await.unwrap();
        engine
    }

    async fn with_order(&self, builder: Builder, idempotent: bool) -> Engine {
        let engine = self.open(builder).await;
        let deploy = engine.deploy(ORDER);
        if idempotent { deploy } else { deploy.non_idempotent("charge") }.await.unwrap();
        engine
    }
}

/// A handler for `charge` that shows the test each job, and completes it when told.
fn gated(builder: Builder) -> (Builder, UnboundedReceiver<(Job, oneshot::Sender<()>)>) {
    let (show, shown) = unbounded_channel();
    let handler = move |job| {
        let (open, gate) = oneshot::channel();
        show.send((job, open)).unwrap();
        async { Ok(gate.await?) }
    };
    (builder.handler("charge", handler), shown)
}

/// The approval flow `p`, with these nodes (id, type and properties) in a row between `start` and `end`.
/// A decision also has a second edge, `ID_end`, which no condition takes.
fn flow(middle: &[(&str, &str, serde_json::Value)]) -> String {
    use serde_json::json;
    let nodes = [&[("start", "start", json!({}))], middle, &[("end", "end", json!({}))]].concat();
    let edges = nodes.windows(2).map(|ends| {
        json!({"id": format!("to_{}", ends[1].0), "sourceNodeId": ends[0].0, "targetNodeId": ends[1].0})
    });
    let shortcuts = nodes.iter().filter(|(_, kind, _)| *kind == "decision");
    let shortcuts = shortcuts
        .map(|(id, ..)| json!({"id": format!("{id}_end"), "sourceNodeId": id, "targetNodeId": "end"}));
    let edges: Vec<_> = edges.chain(shortcuts).collect();
    let nodes =
        nodes.iter().map(|(id, kind, properties)| json!({"id": id, "type": kind, "properties": properties}));
    json!({"name": "p", "nodes": nodes.collect::<Vec<_>>(), "edges": edges}).to_string()
}

/// The one task that an instance has once all is quiet.
async fn task(engine: &Engine, instance: u64) -> perdure::Task {
    engine.idle().await.unwrap();
    let mut instance = engine.instance(instance).await.unwrap();
    assert_eq!(instance.tasks.len(), 1, "{instance:?}");
    instance.tasks.remove(0)
}

fn json(text: &str) -> Json {
    Json::parse(text).unwrap()
}

fn kind<T: Debug>(result: perdure::Result<T>) -> ErrorKind {
    result.unwrap_err().kind()
}

/// The one incident that an instance has once all is quiet.
async fn incident(engine: &Engine, instance: u64) -> (IncidentKind, String) {
    engine.idle().await.unwrap();
    let incidents = engine.instance(instance).await.unwrap().incidents;
    assert_eq!(incidents.len(), 1, "{incidents:?}");
    (incidents[0].kind, incidents[0].message.clone())
}

/// Runs the pipeline `p` to its end.
async fn run(engine: &Engine, variables: &(impl serde::Serialize + ?Sized)) -> Instance {
    engine.ended(engine.start("p").variables(variables).await.unwrap()).await.unwrap()
}

fn step<'a>(instance: &'a Instance, id: &str) -> &'a Step {
    instance.run.as_ref().unwrap().steps.iter().find(|step| step.id == id).unwrap()
}

#[track_caller]
fn assert_failed(instance: &Instance, id: &str, words: &str) {
    let step = step(instance, id);
    let has_words = step.error.as_ref().is_some_and(|error| error.contains(words));
    assert!(step.status == perdure::StepStatus::Failed && has_words, "expected `{words}` in {step:?}");
}

/// Text full of what is syntax to a shell, a URL, a header, JSON or a template. Run as a command, it only prints.
fn awkward_values(seed: u64, count: usize) -> Vec<String> {
    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "'", "\"", "$(echo ran)", "`echo ran`", "`", "\n", "\r\n", "\t", " ", "\\", "$HOME", "${x}", "$", "; echo ran",
        "*", "~", "-n", "#", "?", "&a=b", "/", "../", "%2F", "%", "+", "{{ v }}", "\",\"b\":\"", "é", "🦀", "word",
    ];
    let mut random = fastrand::Rng::with_seed(seed);
    let mixed =
        (0..count).map(|_| (0..random.usize(2..7)).map(|_| *random.choice(PIECES).unwrap()).collect());
    PIECES.iter().chain(&[""]).map(|piece| piece.to_string()).chain(mixed).collect()
}
