//! A waiter that opens takes the oldest held or joined message that fits, and a persistent one takes all.

use std::collections::{BTreeMap, BTreeSet};

use perdure_journal::{Awaits, MessageId, Text, WaiterId};

use super::Run;
use crate::index::prefix;
use crate::turn::Errand;
use crate::{Fault, Waiter};

/// A message's name, and the key by which it is awaited.
type Subscription = (Text, Option<Text>);

/// Each subscription that has a held message to take, under the oldest such. However many waiters share one, it is
/// here once.
#[derive(Default)]
pub(super) struct Backlog {
    single_shot: BTreeSet<(MessageId, Subscription)>,
    /// These take theirs one at a time, each once the tokens of the one before have come to rest.
    persistent: BTreeMap<(MessageId, Subscription), WaiterId>,
    listed: BTreeSet<Subscription>,
}

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    pub fn is_urgent(&self) -> bool {
        !self.single_shot.is_empty()
    }

    pub fn is_for_any(&self, waiters: &[WaiterId]) -> bool {
        !waiters.is_empty() && self.persistent.values().any(|waiter| waiters.contains(waiter))
    }

    pub fn oldest(&self) -> Option<&(MessageId, Subscription)> {
        self.single_shot.first().into_iter().chain(self.persistent.keys().next()).min()
    }

    fn pop_oldest(&mut self) -> Option<(MessageId, Subscription)> {
        let oldest = self.oldest()?.clone();
        self.single_shot.remove(&oldest);
        self.persistent.remove(&oldest);
        self.listed.remove(&oldest.1);
        Some(oldest)
    }
}

impl Run<'_, '_> {
    pub(super) fn look_for_held(&mut self, id: WaiterId) -> Result<(), Fault> {
        let instance = self.instance();
        let Some(Waiter { name: Some(name), key, persistent, primed: None, .. }) = instance.waiters.get(&id)
        else {
            return Ok(());
        };
        let held = prefix::held(instance.definition, name, key.as_deref());
        let joined = instance.key.as_ref().map(|key| prefix::joined(instance.definition, key, name));
        let (subscription, persistent) = ((name.clone(), key.clone()), *persistent);
        if self.agenda().backlog.listed.contains(&subscription) {
            return Ok(());
        }
        let mut found = Vec::new();
        for prefix in joined.into_iter().chain([held]) {
            found.extend(self.turn.oldest_held(prefix)?);
        }
        let Some(message) = found.into_iter().min() else { return Ok(()) };
        let backlog = &mut self.agenda().backlog;
        backlog.listed.insert(subscription.clone());
        match persistent {
            true => _ = backlog.persistent.insert((message, subscription), id),
            false => _ = backlog.single_shot.insert((message, subscription)),
        }
        Ok(())
    }

    pub(super) fn take_oldest_held(&mut self) -> Result<(), Fault> {
        let Some((message, subscription)) = self.agenda().backlog.pop_oldest() else { return Ok(()) };
        let (definition, instance) = (self.instance().definition, self.instance().id);
        if self.any_waiter(&subscription).is_some()
            && let Some(claim) = self.turn.live_claim(message, definition)?
        {
            let (name, variables) = self.turn.take_held(message, definition, instance)?;
            self.deliver(&name, subscription.1.clone().or(claim.key).as_ref(), &variables, Some(message))?;
        }
        self.any_waiter(&subscription).map_or(Ok(()), |waiter| self.look_for_held(waiter))
    }

    /// For a waiter of a halted instance that closes or goes on: what it leaves of its messages is free for others.
    pub(super) fn plan_unblocking(&mut self, id: WaiterId) {
        let instance = self.instance();
        if let Some(Waiter { awaits: Awaits::Message, name: Some(name), key: Some(key), .. }) =
            instance.waiters.get(&id)
        {
            let (definition, name, key) = (instance.definition, name.clone(), key.clone());
            self.turn.errands.push_back(Errand::Unblock { definition, name, key, after: 0 });
        }
    }

    fn any_waiter(&self, (name, key): &Subscription) -> Option<WaiterId> {
        self.instance().next_message_waiter(name, key, 0).map(|(_, waiter)| waiter)
    }
}
