//! Replay: loading a stream, its state at any position, its history, verifying and rebuilding a whole store, and
//! working out what erasing and pruning remove.
//!
//! Nothing here reads a definition's source or evaluates an expression. A deployment's stored table of nodes is
//! all that replay knows of it.

mod deliveries;
mod derive;
mod event_log;
mod export;
mod history;
mod lists;
mod load;
mod notices;
mod people;
mod prune;
mod reader;
mod rebuild;
mod records;
mod removal;
mod resting;
pub mod rows;
mod select;
mod snapshots;
mod source;
mod stops;
mod tables;
mod trace;
mod verify;

pub use deliveries::RecordedDelivery;
pub use event_log::EVENT_LOG_HEADING;
pub use history::{Entry, Told};
pub use load::{Loaded, TableOf, deployment, load, past, replay_whole};
pub use notices::{Notice, NoticeKind};
pub use prune::prune;
pub use reader::{At, Reader, Seen};
pub use rebuild::rebuild;
pub use removal::{Removal, erase};
pub use resting::Resting;
pub use select::{Filter, Selection};
pub use snapshots::Growth;
pub use source::{Committed, Source, fault_of};
pub use stops::Raised;
pub use verify::{Problem, Verification};
