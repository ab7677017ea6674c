//! What runs have come to, so that one can see that they come to anything.

use std::collections::BTreeMap;
use std::ops::AddAssign;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Those that have struck, by kind.
    pub faults: BTreeMap<&'static str, u64>,
    /// Commits, recoveries and the like.
    pub events: BTreeMap<&'static str, u64>,
}

impl Tally {
    pub fn all_faults(&self) -> u64 {
        self.faults.values().sum()
    }

    pub(crate) fn fault(&mut self, kind: &'static str) {
        *self.faults.entry(kind).or_default() += 1;
    }

    pub(crate) fn event(&mut self, kind: &'static str) {
        *self.events.entry(kind).or_default() += 1;
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        for (own, other) in [(&mut self.faults, other.faults), (&mut self.events, other.events)] {
            other.into_iter().for_each(|(kind, count)| *own.entry(kind).or_default() += count);
        }
    }
}
