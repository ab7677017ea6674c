//! A waiter: one armed trigger of one node.

use perdure_journal::{Awaits, NodeIx, Position, Text, TokenId, Variables, WaiterId};
use serde::{Deserialize, Serialize};

use super::Instance;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiter {
    /// Its owner. It closes when that ends.
    pub token: TokenId,
    /// The node that reacts: the owner's own, a boundary event, a gateway's arm or an event subprocess's start.
    pub node: NodeIx,
    pub trigger: u32,
    pub awaits: Awaits,
    /// It stays open when it fires.
    pub persistent: bool,
    /// A message's or signal's name, or the text of a cycle.
    pub name: Option<Text>,
    pub key: Option<Text>,
    pub(crate) since: Position,
    /// Its condition has fired, and must be false before it fires again.
    pub(crate) holds: bool,
    /// What its trigger brought, while its node waits for its other triggers.
    pub(crate) primed: Option<Variables>,
}

impl Waiter {
    fn message_entry(&self, id: WaiterId) -> (Text, Option<Text>, NodeIx, WaiterId) {
        (self.name.clone().unwrap_or_default(), self.key.clone(), self.node, id)
    }
}

impl Instance {
    pub fn next_waiter(&self) -> WaiterId {
        self.next_waiter
    }

    pub(super) fn waiter_mut(&mut self, waiter: WaiterId) -> &mut Waiter {
        self.waiters.get_mut(&waiter).expect("events name open waiters")
    }

    pub(super) fn open_waiter(&mut self, waiter: Waiter) {
        let id = self.next_waiter;
        self.next_waiter += 1;
        match waiter.awaits {
            Awaits::Message => drop(self.message_waiters.insert(waiter.message_entry(id))),
            Awaits::Condition => drop(self.condition_waiters.insert((waiter.node, id))),
            Awaits::Signal | Awaits::Timer(_) => {}
        }
        self.token_mut(waiter.token).waiters.push(id);
        self.waiters.insert(id, waiter);
    }

    pub(super) fn close_waiter(&mut self, id: WaiterId) {
        let waiter = self.waiters.remove(&id).expect("events name open waiters");
        self.message_waiters.remove(&waiter.message_entry(id));
        self.condition_waiters.remove(&(waiter.node, id));
        self.token_mut(waiter.token).waiters.retain(|other| *other != id);
    }

    /// Of the first node from `from` on that waits for this message by this key, the oldest waiter.
    pub(crate) fn next_message_waiter(
        &self,
        name: &Text,
        key: &Option<Text>,
        from: NodeIx,
    ) -> Option<(NodeIx, WaiterId)> {
        let entries = self.message_waiters.range((name.clone(), key.clone(), from, 0)..);
        let mut fitting =
            entries.take_while(|entry| (&entry.0, &entry.1) == (name, key)).map(|entry| (entry.2, entry.3));
        fitting.find(|(_, waiter)| self.waiters[waiter].primed.is_none())
    }

    /// The waiters of the same activation of the same node, this one among them.
    pub(crate) fn siblings_of(&self, waiter: WaiterId) -> Vec<WaiterId> {
        let Waiter { token, node, .. } = self.waiters[&waiter];
        self.token(token).waiters.iter().copied().filter(|other| self.waiters[other].node == node).collect()
    }
}
