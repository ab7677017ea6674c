//! Keeping the index up with a turn's events, by comparing the rows of each part before and after.

use std::collections::BTreeMap;

use crate::index::Row;
use crate::instance::{Part, Rows};
use crate::{Effect, Fault, Index, State, Turn};

const FEW_PARTS: usize = 6;
const FEW_ROWS: usize = 8;

/// A slot of the turn, and a part of its stream.
type PartInSlot = (usize, Part);

/// Each with the rows that it had when the index was last brought up to date. Most commands change a few parts, and
/// these need no tree.
#[derive(Default)]
pub(super) struct ChangedParts {
    few: Vec<(PartInSlot, Rows)>,
    more: BTreeMap<PartInSlot, Rows>,
}

impl ChangedParts {
    fn note(&mut self, part: PartInSlot, rows: impl FnOnce() -> Rows) {
        if self.few.iter().any(|(known, _)| *known == part) {
            return;
        }
        match self.few.len() {
            FEW_PARTS => _ = self.more.entry(part).or_insert_with(rows),
            _ => self.few.push((part, rows())),
        }
    }

    pub fn pop(&mut self) -> Option<(PartInSlot, Rows)> {
        if self.more.is_empty() { self.few.pop() } else { self.more.pop_first() }
    }
}

impl Turn<'_> {
    /// To be called before a part's rows may change.
    pub(crate) fn touch(&mut self, slot: usize, part: Part) {
        self.changed.note((slot, part), || rows_of(&self.slots[slot].state, part));
    }

    pub(crate) fn touch_all(&mut self, slot: usize) {
        match &self.slots[slot].state {
            State::Instance(instance) => {
                instance.parts().collect::<Vec<_>>().into_iter().for_each(|part| self.touch(slot, part))
            }
            _ => self.touch(slot, Part::Own),
        }
    }

    /// For an instance that has come by its tokens and waiters without their rows.
    pub(crate) fn touch_as_new(&mut self, slot: usize) {
        if let State::Instance(instance) = &self.slots[slot].state {
            instance.parts().for_each(|part| self.changed.note((slot, part), Rows::new));
        }
    }

    /// The index, with this command's changes so far.
    pub(crate) fn index(&mut self) -> &dyn Index {
        self.update_index();
        self.view
    }

    pub(crate) fn count(&mut self, prefix: &[u8]) -> Result<u64, Fault> {
        self.update_index();
        self.view.count(prefix)
    }

    pub(crate) fn update_index(&mut self) {
        while let Some(((slot, part), before)) = self.changed.pop() {
            let after = rows_of(&self.slots[slot].state, part);
            // Most parts have few rows. Of a part with many, the view nets out those that are removed and added again.
            let are_few = before.len() <= FEW_ROWS && after.len() <= FEW_ROWS;
            if !are_few && before == after {
                continue;
            }
            for row in before.iter().filter(|row| !(are_few && after.contains(row))) {
                self.view.stage(row.key(), false);
            }
            for row in after.iter().filter(|row| !(are_few && before.contains(row))) {
                self.view.stage(row.key(), true);
                if let Row::ReadyJob { job_type, place, .. } = row {
                    self.effects.push(Effect::JobReady { job_type: job_type.clone(), place: *place });
                }
            }
        }
    }
}

fn rows_of(state: &State, part: Part) -> Rows {
    match state {
        State::Instance(instance) => instance.rows(part),
        _ => state.rows().into(),
    }
}
