//! What happens to the store as a whole.

use serde::{Deserialize, Serialize};

use crate::{Digest, InstanceId, MessageId, Position, Tip};

events! {
    StoreEvent {
        /// The wall clock was set back so far that schedules go on from its new time.
        500 ClockCorrected { from_wall_ms: i64 },
        /// All the kinds that it has ever been opened with.
        501 HooksRemembered { kinds: HookKinds },
        /// It was opened for writing without these, on purpose.
        502 HooksBypassed { kinds: HookKinds },
        /// Records have been pruned. It restates the stream, whose earlier records can then go too.
        503 Checkpoint { state: Box<StoreState> },
        /// The store is a backup, and is written to for the first time since that was taken.
        504 Restored { backup: Position, last_instance: InstanceId, last_message: MessageId },
        /// The downtime that has just ended was so much longer than retention counts.
        505 LongDowntime { excess_ms: i64 },
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoreState {
    /// The tip as it was at the last record that pruning has passed, with the ids given out by the checkpoint's time.
    /// After it the journal has no gaps, and the chain goes on from here.
    pub anchor: Tip,
    /// Of the records up to the anchor that are still there.
    pub survivors: Digest,
    pub hooks: HookKinds,
    /// The last.
    pub restoration: Option<Restoration>,
    /// The spans of elapsed time since the anchor that retention does not count, oldest first.
    pub uncounted_ms: Vec<(i64, i64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Restoration {
    /// The last position that the backup has.
    pub backup: Position,
    pub last_instance: InstanceId,
    pub last_message: MessageId,
}

/// Which of the host's functions have a say in how instances run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HookKinds {
    pub interceptors: bool,
    pub assignment: bool,
    pub decision: bool,
}

impl HookKinds {
    pub fn with(self, other: Self) -> Self {
        self.combined(other, |one, other| one || other)
    }

    pub fn without(self, other: Self) -> Self {
        self.combined(other, |one, other| one && !other)
    }

    pub fn names(self) -> Vec<&'static str> {
        let kinds = [
            (self.interceptors, "interceptors"),
            (self.assignment, "a fallback assignment handler"),
            (self.decision, "a fallback decision handler"),
        ];
        kinds.into_iter().filter_map(|(is_set, name)| is_set.then_some(name)).collect()
    }

    fn combined(self, other: Self, by: fn(bool, bool) -> bool) -> Self {
        Self {
            interceptors: by(self.interceptors, other.interceptors),
            assignment: by(self.assignment, other.assignment),
            decision: by(self.decision, other.decision),
        }
    }
}
