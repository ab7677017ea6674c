//! Replay: loading a stream, its state at any position, its history, and verifying a whole store.
//!
//! Nothing here reads a definition's source or evaluates an expression. A deployment's stored table of nodes is
//! all that replay knows of it.

mod history;
mod load;
mod notices;
mod people;
mod reader;
pub mod rows;
mod source;
mod verify;

pub use history::{Entry, Told};
pub use load::{Loaded, TableOf, deployment, load, past, replay_whole};
pub use notices::{Notice, NoticeKind};
pub use reader::{At, Filter, Reader, Seen};
pub use source::{Committed, Source, fault_of};
pub use verify::{Problem, Verification};
