//! The memory of request ids and message ids.

use serde::{Deserialize, Serialize};

use crate::{Delivery, InstanceId, Nonce, Position, Text, TokenId, WorkId};

events! {
    ReceiptEvent {
        /// `command` is the kind and subject of a request, or empty for another id. `refusal` has the words of an answer that was one.
        400 Issued { lasts_ms: u64, command: Text, answer: Answer } data { refusal: Text },
        /// The words of its refusal are dropped.
        401 Erased {},
    }
}

/// What a command answered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    Done,
    Refused(RefusalKind),
    Deployed(Vec<Deployed>),
    Started(InstanceId),
    Published {
        outcome: Outcome,
        instances: Vec<InstanceId>,
    },
    Signalled(Vec<InstanceId>),
    Leased(Vec<Leased>),
    /// A job or task of this instance was acted on.
    Worked(InstanceId),
    Erased {
        instances: Vec<InstanceId>,
        messages: u64,
    },
    Pruned(Pruned),
    /// It has no `number` if it is not on record. `why` quotes nothing of the sender's.
    Delivered {
        number: Option<Position>,
        delivery: Delivery,
        why: Text,
    },
}

/// What one slice of a pruning has done, or under a request id, all its slices so far.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pruned {
    pub instances: u64,
    pub records: u64,
    /// How far it has gone through the journal, and how far it was to go at most.
    pub reached: Position,
    pub up_to: Position,
    /// The named listener that has yet to hear of the next record.
    pub held_by: Option<Text>,
    pub is_done: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RefusalKind {
    NotFound,
    /// The command makes no sense, whatever the state.
    Invalid,
    /// The state does not allow it.
    Conflict,
    Forbidden,
    /// What it brings is too large.
    Limit,
    /// A guard or a quota leaves no room for it now.
    NoRoom,
    /// The job is no longer its reporter's.
    StaleLease,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deployed {
    pub id: Text,
    pub version: u32,
    pub changed: bool,
}

/// What became of a message. Where definitions differ, the least of these is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Outcome {
    Started,
    Delivered,
    Joined,
    Held,
    Dropped,
    Duplicate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leased {
    pub job: WorkId,
    pub instance: InstanceId,
    pub token: TokenId,
    pub lease: Nonce,
}
