//! The memory that each turn uses again, and in which it leaves its outcome.

use std::collections::VecDeque;

use perdure_journal::{Draft, Stream};

use super::{ChangedParts, Slot};
use crate::{Effect, State};

/// What a rare large turn has needed beyond this is given back.
const KEPT: usize = 16;

#[derive(Default)]
pub struct Workbench {
    pub(super) slots: Vec<Slot>,
    /// By slot. There may be more than slots.
    pub(super) drafts: Vec<Draft>,
    pub(super) effects: Vec<Effect>,
    pub(super) awake: VecDeque<usize>,
    pub(super) changed: ChangedParts,
}

pub struct Change<'a> {
    pub stream: Stream,
    pub state: State,
    /// Empty if the stream was only read.
    pub draft: &'a Draft,
}

impl Workbench {
    pub(super) fn clear(&mut self) {
        self.slots.clear();
        self.slots.shrink_to(KEPT);
        self.drafts.truncate(KEPT);
        self.drafts.shrink_to(KEPT);
        self.effects.clear();
        self.effects.shrink_to(KEPT);
        self.awake.clear();
        self.awake.shrink_to(KEPT);
        while self.changed.pop().is_some() {}
    }

    /// Every stream that the turn has checked out: those with a new record in the order of these, after the others.
    pub fn changes(&mut self) -> impl Iterator<Item = Change<'_>> {
        self.slots.sort_unstable_by_key(|slot| slot.position);
        let drafts = &self.drafts;
        self.slots.drain(..).map(|Slot { stream, state, draft, .. }| Change {
            stream,
            state,
            draft: &drafts[draft],
        })
    }

    pub fn effects(&mut self) -> impl Iterator<Item = Effect> {
        self.effects.drain(..)
    }
}
