//! A durable workflow engine that lives in your process and in one file.
//!
//! It runs BPMN 2.0 processes, YAML pipelines and approval flows. Every change is an event in a journal, and is on
//! disk before anyone hears of it. Handlers are ordinary async Rust with no rules of determinism, because replay
//! never runs them.
//!
//! ```
//! use perdure::{Engine, InstanceState, Job};
//! use serde::{Deserialize, Serialize};
//!
//! #[derive(Serialize, Deserialize)]
//! struct Order {
//!     total: u64,
//! }
//!
//! #[derive(Serialize, Deserialize)]
//! struct Receipt {
//!     paid: u64,
//! }
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("perdure.db");
//! # let source = include_str!("../tests/engine/order.bpmn");
//! let engine = Engine::builder()
//!     .handler("charge", |job: Job| async move {
//!         let order: Order = job.variables()?;
//!         Ok(Receipt { paid: order.total })
//!     })
//!     .open(path)
//!     .await?;
//!
//! engine.deploy(source).await?; // the same bytes again change nothing
//! let published = engine.publish("order placed").key("42").variables(&Order { total: 120 }).await?;
//!
//! let order = engine.ended(published.instances[0]).await?;
//! assert_eq!(order.variables.to::<Receipt>()?.paid, 120);
//!
//! let first = engine.history(order.id).await?[0].position;
//! let then = engine.instance(order.id).at(first).await?; // the instance as it was
//! assert_eq!((then.state, then.waiting), (InstanceState::Active, vec!["charge".to_owned()]));
//! engine.shutdown().await?;
//! # Ok(())
//! # }
//! ```
//!
//! `source` is a model as a BPMN tool exports it. In this one, the message `order placed` starts a process with one
//! service task, whose job type is `charge`.
//!
//! # Where to look
//!
//! | to | see |
//! |---|---|
//! | open a store, with handlers and settings | [`Engine::builder`] and [`Builder`]. It needs a tokio runtime with its timers on |
//! | write a handler | [`Builder::handler`], [`Job`] and [`JobError`] |
//! | deploy, start, send and repair | the methods of [`Engine`] that give a [`Request`], such as [`start`](Engine::start) |
//! | look at the present or the past | those that give a [`Query`], such as [`instance`](Engine::instance) |
//! | act for people | [`Engine::tasks`], [`Engine::act`] and [`Directory`] |
//! | hear of what happens | [`Builder::named_listener`] |
//! | tell errors apart | [`ErrorKind`] |
//! | stop | [`Engine::shutdown`] |
//!
//! # Cargo features
//!
//! None is on by default.
//!
//! | feature | adds |
//! |---|---|
//! | `scenarios` | the module `scenario`, which tests a model on a virtual clock, and `Engine::as_scenario` |
//! | `draw` | diagrams as SVG: `draw`, `Engine::draw` and `Engine::draw_definition` |
//! | `http` | the body `http` of pipelines, and with it an HTTP client: `Builder::allow_http` |
//!
//! # What stays
//!
//! All that is documented here is kept by later releases. Structs may gain fields and enums variants; the words of
//! messages and of `Debug` may change. It shows no other crate's types, and needs only `serde`'s traits. The crates
//! `perdure-…` that it depends on are its own parts, and promise nothing.

#![warn(missing_docs, unnameable_types, clippy::exhaustive_enums, clippy::exhaustive_structs)]

mod activity;
mod bodies;
mod builder;
#[cfg(test)]
mod crash_tests;
mod directory;
#[cfg(feature = "draw")]
mod drawing;
mod engine;
mod error;
mod hooks;
mod host;
mod input;
mod job;
mod job_error;
mod json;
mod limits;
mod metrics;
mod names;
mod profile;
mod progress;
pub mod query;
mod read;
pub mod request;
mod runtime;
#[cfg(feature = "scenarios")]
pub mod scenario;
mod script;
mod signature;
mod standalone;
mod step;
mod text;
mod time;
mod upkeep;

pub use builder::Builder;
pub use directory::{Directory, FileDirectory};
#[cfg(feature = "draw")]
pub use drawing::draw;
pub use engine::{Engine, Handled};
pub use error::{Error, ErrorKind, Finding, Result};
pub use hooks::{Interceptor, Visit};
pub use job::{Job, Lease};
pub use job_error::JobError;
pub use json::Json;
pub use limits::Limits;
pub use metrics::{DefinitionMetrics, Histogram, Metrics};
pub use names::{
    DefinitionKind, DeliveryOutcome, HoldCause, IncidentKind, InstanceState, JobStatus, Outcome, StarterKind,
    StepKind, StepStatus, TaskAction, TriggerKind,
};
pub use profile::Profile;
pub use progress::Progress;
pub use query::Query;
pub use read::definition::{Definition, Starter};
pub use read::diff::{Change, Diff, LocalName, Moment};
pub use read::history::{Event, Record};
pub use read::instance::{Incident, Instance, Locals, Subscription, Summary, Timer};
pub use read::journal::JournalEntry;
pub use read::load::{NodeLoad, Unfinished};
pub use read::message::{HeldMessage, Hold};
pub use read::notice::{Notice, NoticeKind};
pub use read::outline::{IncidentEntry, Outline, Variable};
pub use read::people::{CarbonCopy, DoneTask, Task};
pub use read::pipeline::{Run, Step, Trigger};
pub use read::task_entry::TaskEntry;
pub use read::verification::{Head, Problem, Verification};
pub use read::version::Version;
pub use read::webhook::{Delivery, Webhook};
pub use read::work::OpenJob;
pub use request::Request;
pub use request::answers::{Delivered, Deployed, Deployment, Erased, Pruned, Published};
pub use script::Script;
pub use standalone::{Checked, check, evaluate, parse_duration, pipeline_schema};
pub use step::StepOutput;
pub use upkeep::copy::{Copied, Rewrite, compact, rebuild};
pub use upkeep::export::ExportFormat;

type BoxFuture<T> = std::pin::Pin<Box<dyn Future<Output = T> + Send>>;
