//! The stored format: events, the records that hold them, and the hashes that chain the records.
//!
//! The encoding is positional, so every type here is frozen: a change is a new kind of event, and a new format version
//! (docs/format.md). No stored type holds a `usize`, a `HashMap` or an untagged enum.

pub mod codec;
mod digest;
mod events;
mod record;
mod table;
mod tip;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use digest::Digest;
pub use events::definition::*;
pub use events::instance::*;
pub use events::message::*;
pub use events::receipt::*;
pub use events::store::*;
pub use events::task::*;
pub use events::{Awaits, Due, Event, Layout, Occurrence};
pub use record::{Actor, Draft, Hash, Header, Link, Parts, Record};
pub use table::{FlowRow, NodeRow, NodeTable};
pub use tip::{Counters, Time, Tip};

/// The newest format that this release reads and writes.
pub const FORMAT_VERSION: u32 = 1;

/// A record's place in the journal, from 1.
pub type Position = u64;
pub type InstanceId = u64;
pub type MessageId = u64;
/// Jobs and human tasks are numbered together.
pub type WorkId = u64;
/// Stands for all versions of one definition.
pub type DefinitionId = u32;
/// An activation of a node, numbered within its instance.
pub type TokenId = u64;
/// Numbered within its instance or, for a starter, its definition.
pub type WaiterId = u64;
pub type NodeIx = u32;
pub type FlowIx = u32;
/// A random id, or a keyed hash that stands for an id that a caller chose.
pub type Nonce = [u8; 16];

/// Most names and values are short. They then cost no allocation, and no count that two threads would contend for.
pub type Text = smol_str::SmolStr;
/// Names, each with its value as JSON text.
pub type Variables = Vec<(Text, Text)>;

/// Whose history a record belongs to. State is the fold of one stream's events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Stream {
    Store,
    Definition(DefinitionId),
    Instance(InstanceId),
    Message(MessageId),
    Receipt(Nonce),
}

impl fmt::Display for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Store => write!(f, "the store's own stream"),
            Self::Definition(id) => write!(f, "definition number {id}"),
            Self::Instance(id) => write!(f, "instance {id}"),
            Self::Message(id) => write!(f, "message {id}"),
            Self::Receipt(_) => write!(f, "a receipt"),
        }
    }
}

/// Stored bytes that are not what was written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub String);
