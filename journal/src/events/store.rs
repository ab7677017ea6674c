//! What happens to the store as a whole.

use serde::{Deserialize, Serialize};

events! {
    StoreEvent {
        /// The wall clock was set back so far that schedules go on from its new time.
        500 ClockCorrected { from_wall_ms: i64 },
        /// All the kinds that it has ever been opened with.
        501 HooksRemembered { kinds: HookKinds },
        /// It was opened for writing without these, on purpose.
        502 HooksBypassed { kinds: HookKinds },
    }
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
