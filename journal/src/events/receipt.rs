//! The memory of request ids and message ids.

use serde::{Deserialize, Serialize};

use crate::{InstanceId, Nonce, Text, TokenId, WorkId};

events! {
    ReceiptEvent {
        /// `refusal` has the words of an answer that was one.
        400 Issued { lasts_ms: u64, answer: Answer } data { refusal: Text },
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RefusalKind {
    NotFound,
    /// The command makes no sense, whatever the state.
    Invalid,
    /// The state does not allow it.
    Conflict,
    Forbidden,
    Limit,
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
