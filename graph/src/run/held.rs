//! A waiter that opens takes the oldest held or joined message that fits, and a persistent one takes all.

use std::collections::BTreeSet;

use perdure_journal::{MessageId, WaiterId};

use super::Run;
use crate::index::{prefix, query};
use crate::{Fault, Waiter};

/// Each waiter that has a held message to take, under the oldest such.
#[derive(Default)]
pub(super) struct Backlog {
    single_shot: BTreeSet<(MessageId, WaiterId)>,
    /// These take theirs one at a time, each once the tokens of the one before have come to rest.
    persistent: BTreeSet<(MessageId, WaiterId)>,
}

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.single_shot.is_empty() && self.persistent.is_empty()
    }

    pub fn is_urgent(&self) -> bool {
        !self.single_shot.is_empty()
    }

    pub fn is_for_any(&self, waiters: &[WaiterId]) -> bool {
        !waiters.is_empty() && self.persistent.iter().any(|(_, waiter)| waiters.contains(waiter))
    }

    fn pop_oldest(&mut self) -> Option<(MessageId, WaiterId)> {
        let sets = [&mut self.single_shot, &mut self.persistent].into_iter().filter(|set| !set.is_empty());
        sets.min_by_key(|set| set.first().copied())?.pop_first()
    }
}

impl Run<'_, '_> {
    pub(super) fn look_for_held(&mut self, id: WaiterId, after: MessageId) -> Result<(), Fault> {
        let instance = self.instance();
        let Some(Waiter { name: Some(name), key, persistent, primed: None, .. }) = instance.waiters.get(&id)
        else {
            return Ok(());
        };
        let held = prefix::held(instance.definition, name, key.as_deref());
        let joined = instance.key.as_ref().map(|key| prefix::joined(instance.definition, key, name));
        let persistent = *persistent;
        let mut found = Vec::new();
        for prefix in joined.into_iter().chain([held]) {
            found.extend(query::next_id(self.turn.index(), &prefix, after)?);
        }
        let backlog = &mut self.agenda().backlog;
        let set = if persistent { &mut backlog.persistent } else { &mut backlog.single_shot };
        set.extend(found.into_iter().min().map(|message| (message, id)));
        Ok(())
    }

    pub(super) fn take_oldest_held(&mut self) -> Result<(), Fault> {
        let Some((message, id)) = self.agenda().backlog.pop_oldest() else { return Ok(()) };
        let Some(waiter) = self.instance().waiters.get(&id).filter(|waiter| waiter.primed.is_none()) else {
            return Ok(());
        };
        let (own_key, definition, instance) =
            (waiter.key.clone(), self.instance().definition, self.instance().id);
        if let Some(claim) = self.turn.live_claim(message, definition)? {
            let (name, variables) = self.turn.take_held(message, definition, instance)?;
            self.deliver(&name, own_key.or(claim.key).as_ref(), &variables, Some(message))?;
        }
        self.look_for_held(id, message)
    }
}
