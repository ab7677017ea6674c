//! What requests answer, where that is more than an id.

use crate::{DeliveryOutcome, Finding, Outcome};

/// What deploying a file did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Deployment {
    /// In the order of the file.
    pub definitions: Vec<Deployed>,
    /// What in the file will not act as its author may expect, with each body that this engine does not serve.
    pub warnings: Vec<Finding>,
}

/// One definition of a deployed file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Deployed {
    /// The id of its process, pipeline or flow.
    pub id: String,
    /// Counted from 1.
    pub version: u32,
    /// False if the same bytes were deployed already, with the same options.
    pub changed: bool,
}

/// What became of a message.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Published {
    /// Whether anything took it.
    pub outcome: Outcome,
    /// Those that it started, reached or joined.
    pub instances: Vec<u64>,
}

/// What became of a delivery to a webhook.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Delivered {
    /// Whether it started a run.
    pub outcome: DeliveryOutcome,
    /// Its [number](crate::Delivery::number), if it is on record.
    pub number: Option<u64>,
    /// The run that it started or, for a duplicate, that the first did.
    pub instance: Option<u64>,
    /// Why it was turned away, unless it is a duplicate.
    pub message: Option<String>,
}

/// What an erasure has reached. What was erased before is not counted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Erased {
    /// Their ids, rising.
    pub instances: Vec<u64>,
    /// How many messages.
    pub message_count: u64,
}

/// What a pruning has removed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pruned {
    /// How many instances.
    pub instance_count: u64,
    /// How many records, of these and of messages, receipts and definitions.
    pub record_count: u64,
    /// The [named listener](crate::Builder::named_listener) that has yet to hear of what comes next.
    pub held_by: Option<String>,
}
