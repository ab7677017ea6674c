//! What the store as a whole remembers: its hooks, how far it is pruned, and whether it is a restored backup.

use std::ops::Deref;

use perdure_journal::{Answer, HookKinds, Nonce, Position, Restoration, StoreEvent, StoreState, Stream};
use serde::{Deserialize, Serialize};

use crate::index::Row;
use crate::{Error, Fault, Refusal, Stamp, State, Turn};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Store(Box<StoreState>);

/// What is old enough to be pruned.
#[derive(Clone, Copy, Debug)]
pub struct Horizon {
    /// The last position.
    pub up_to: Position,
    /// In elapsed time: the latest that a record may have been written, and now.
    pub written_by_ms: i64,
    pub now_ms: i64,
    /// The receipt of the pruning's own request. It is about to be issued anew, even if it has expired.
    pub request: Option<Nonce>,
}

impl Deref for Store {
    type Target = StoreState;

    fn deref(&self) -> &StoreState {
        &self.0
    }
}

impl Store {
    pub fn apply(&mut self, event: StoreEvent, stamp: Stamp) {
        let now_ms = stamp.time.elapsed_ms;
        match event {
            StoreEvent::HooksRemembered { kinds } => self.0.hooks = kinds,
            StoreEvent::Checkpoint { state } => self.0 = state,
            StoreEvent::Restored { backup, last_instance, last_message } => {
                self.0.restoration = Some(Restoration { backup, last_instance, last_message })
            }
            StoreEvent::LongDowntime { excess_ms } => self.0.uncounted_ms.push((now_ms - excess_ms, now_ms)),
            StoreEvent::ClockCorrected { .. } | StoreEvent::HooksBypassed { .. } => {}
        }
    }

    pub(crate) fn rows(&self) -> Vec<Row> {
        (self.anchor.position > 0).then_some(Row::Anchor(self.anchor.position)).into_iter().collect()
    }
}

impl Turn<'_> {
    pub(crate) fn store(&mut self) -> Result<&Store, Fault> {
        let slot = self.find_or_create(Stream::Store)?;
        let State::Store(store) = &self.slots[slot].state else { unreachable!("streams keep their kind") };
        Ok(store)
    }

    pub(crate) fn emit_store(&mut self, event: StoreEvent) -> Result<(), Fault> {
        let slot = self.find_or_create(Stream::Store)?;
        if let (State::Store(store), stamp) = self.record(slot, &event) {
            store.apply(event, stamp);
        }
        Ok(())
    }

    /// One slice. `is_automatic` pruning leaves long downtimes out of an age, so that one wrong clock deletes nothing.
    pub(crate) fn prune(
        &mut self,
        older_than_ms: u64,
        up_to: Position,
        is_automatic: bool,
    ) -> Result<Answer, Fault> {
        let (now_ms, mut state) = (self.time.elapsed_ms, self.store()?.0.clone());
        let mut written_by_ms = now_ms.saturating_sub_unsigned(older_than_ms);
        for (from, until) in state.uncounted_ms.iter().rev().filter(|_| is_automatic) {
            if written_by_ms < *until {
                written_by_ms = written_by_ms.saturating_sub(until - from);
            }
        }
        let horizon = Horizon {
            up_to: up_to.min(self.first_position - 1),
            written_by_ms,
            now_ms,
            request: self.request,
        };
        let pruned = self.view.prune(&mut state, horizon)?;
        if *state != **self.store()? {
            state.anchor.counters = self.counters;
            state.uncounted_ms.retain(|(_, until)| *until > state.anchor.time.elapsed_ms);
            self.emit_store(StoreEvent::Checkpoint { state })?;
        }
        Ok(Answer::Pruned(pruned))
    }

    pub(crate) fn compare_hooks(&mut self, may_bypass: bool) -> Result<(), Error> {
        let (given, known) = (self.hooks.map(|hooks| hooks.kinds()).unwrap_or_default(), self.store()?.hooks);
        let missing = known.without(given);
        if missing != HookKinds::default() {
            if !may_bypass {
                return Err(Refusal::forbidden(format!(
                    "the store is run with hooks that this program lacks ({}), so it may only read it; \
                     to change it all the same, on record, open it without hooks (--without-hooks)",
                    missing.names().join(", ")
                ))
                .into());
            }
            self.emit_store(StoreEvent::HooksBypassed { kinds: missing })?;
        }
        if known.with(given) != known {
            self.emit_store(StoreEvent::HooksRemembered { kinds: known.with(given) })?;
        }
        Ok(())
    }
}
