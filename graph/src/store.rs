//! What the store as a whole remembers.

use perdure_journal::{HookKinds, StoreEvent, Stream};
use serde::{Deserialize, Serialize};

use crate::{Error, Fault, Refusal, State, Turn};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Store {
    hooks: HookKinds,
}

impl Store {
    pub fn apply(&mut self, event: StoreEvent) {
        match event {
            StoreEvent::HooksRemembered { kinds } => self.hooks = kinds,
            StoreEvent::ClockCorrected { .. } | StoreEvent::HooksBypassed { .. } => {}
        }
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
        if let (State::Store(store), _) = self.record(slot, &event) {
            store.apply(event);
        }
        Ok(())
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
