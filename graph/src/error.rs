//! The two ways in which a command comes to nothing: it is refused, or the store fails it.

use perdure_journal::{InstanceId, Malformed, RefusalKind};

/// Something stored could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("the store is damaged: {0}")]
    Damaged(String),
    #[error("the store could not be read: {0}")]
    Io(String),
}

impl From<Malformed> for Fault {
    fn from(cause: Malformed) -> Self {
        Self::Damaged(cause.0)
    }
}

/// Why a command had no effect.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Fault(#[from] Fault),
}

/// A command is refused before its first event.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub kind: RefusalKind,
    pub message: String,
}

impl Refusal {
    pub fn not_found(message: String) -> Self {
        Self { kind: RefusalKind::NotFound, message }
    }

    /// `last` is the last id that has been given out.
    pub fn no_instance(id: InstanceId, last: InstanceId) -> Self {
        let why = if (1..=last).contains(&id) { ": it has been pruned" } else { "" };
        Self::not_found(format!("there is no instance {id}{why}"))
    }

    pub fn invalid(message: String) -> Self {
        Self { kind: RefusalKind::Invalid, message }
    }

    pub fn conflict(message: String) -> Self {
        Self { kind: RefusalKind::Conflict, message }
    }

    pub fn forbidden(message: String) -> Self {
        Self { kind: RefusalKind::Forbidden, message }
    }

    pub fn limit(message: String) -> Self {
        Self { kind: RefusalKind::Limit, message }
    }

    pub(crate) fn no_room(message: String) -> Self {
        Self { kind: RefusalKind::NoRoom, message }
    }

    pub(crate) fn stale_lease(message: String) -> Self {
        Self { kind: RefusalKind::StaleLease, message }
    }
}
