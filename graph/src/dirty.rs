//! The parts that a turn has changed, each with the rows that it had when the index was last brought up to date.

use std::collections::BTreeMap;

use crate::instance::{Part, Rows};

/// A slot of the turn, and a part of its stream.
type Changed = (usize, Part);

const FEW: usize = 6;

/// Most commands change a few parts, and these need no tree.
#[derive(Default)]
pub(crate) struct Dirty {
    few: Vec<(Changed, Rows)>,
    more: BTreeMap<Changed, Rows>,
}

impl Dirty {
    pub fn note(&mut self, part: Changed, rows: impl FnOnce() -> Rows) {
        if self.few.iter().any(|(known, _)| *known == part) {
            return;
        }
        match self.few.len() {
            FEW => _ = self.more.entry(part).or_insert_with(rows),
            _ => self.few.push((part, rows())),
        }
    }

    pub fn pop(&mut self) -> Option<(Changed, Rows)> {
        if self.more.is_empty() { self.few.pop() } else { self.more.pop_first() }
    }
}
