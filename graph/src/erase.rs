//! Erasing: which streams go with an instance or a key, and dropping their data.

use std::collections::BTreeSet;

use perdure_journal::{
    Answer, Cause, InstanceEvent, InstanceId, MessageEvent, MessageId, Position, ReceiptEvent, Standing,
    Stream, Text,
};

use crate::index::{Key, prefix, query};
use crate::{Error, Fault, Refusal, State, Turn};

#[derive(Default)]
struct Reach {
    instances: BTreeSet<InstanceId>,
    messages: BTreeSet<MessageId>,
    /// Each with whether it is an instance's own, and not only one that it has waited by.
    keys: BTreeSet<(Text, bool)>,
}

impl Turn<'_> {
    pub(crate) fn erase_instance(&mut self, instance: InstanceId) -> Result<Answer, Error> {
        let mut reach = self.reach(vec![instance])?;
        if reach.instances.is_empty() {
            return Err(Refusal::no_instance(instance, self.counters.instance).into());
        }
        // Those that were meant for it, and that nothing took. While a key is in use, they may be meant for that instance.
        for (key, is_own) in std::mem::take(&mut reach.keys) {
            let is_free = is_own && query::first(self.index(), &prefix::keyed(&key).byte(0))?.is_none();
            for id in self.ids(&prefix::messages_keyed(&key))? {
                let message = self.message(id)?;
                reach.messages.extend((!message.was_taken && (is_free || !message.is_kept)).then_some(id));
            }
        }
        Ok(self.erase(reach)?)
    }

    pub(crate) fn erase_key(&mut self, key: &Text) -> Result<Answer, Error> {
        let instances = [self.ids(&prefix::keyed(key))?, self.ids(&prefix::forks_of_key(key))?].concat();
        let mut reach = self.reach(instances)?;
        reach.messages.extend(self.ids(&prefix::messages_keyed(key))?);
        if reach.instances.is_empty() && reach.messages.is_empty() {
            return Err(Refusal::not_found(
                "no instance or message has that key; it may be erased already".into(),
            )
            .into());
        }
        Ok(self.erase(reach)?)
    }

    fn ids(&mut self, prefix: &Key) -> Result<Vec<u64>, Fault> {
        Ok(query::all(self.index(), prefix)?.iter().map(Key::last).collect())
    }

    /// The instances, with their children, forks and messages. All must have ended.
    fn reach(&mut self, mut instances: Vec<InstanceId>) -> Result<Reach, Error> {
        use InstanceEvent::*;
        let (mut reach, mut seen) = (Reach::default(), BTreeSet::new());
        while let Some(id) = instances.pop() {
            if !seen.insert(id) {
                continue;
            }
            instances.extend(self.ids(&prefix::forks(id))?);
            // It may have been pruned.
            let Some(run) = self.find_run(id)? else { continue };
            reach.instances.insert(id);
            let instance = run.instance();
            if !instance.state.has_ended() {
                let whose = match instance.cause {
                    Cause::Fork { instance, .. } => format!(", a fork of instance {instance},"),
                    Cause::Webhook if reach.instances.len() > 1 => ", a replay of its delivery,".into(),
                    _ => String::new(),
                };
                let state = instance.state.name();
                return Err(Refusal::conflict(format!(
                    "only what has ended can be erased, and instance {id}{whose} is {state}; cancel it first"
                ))
                .into());
            }
            let events = self.view.past(id, Position::MAX)?.map(|past| past.events).unwrap_or_default();
            for event in events.rsplit(|event| matches!(event, Forked { .. })).next().unwrap_or_default() {
                match *event {
                    ChildStarted { child, .. } => instances.push(child),
                    Started { key: Some(ref key), .. } => _ = reach.keys.insert((key.clone(), true)),
                    WaiterOpened { key: Some(ref key), .. } => _ = reach.keys.insert((key.clone(), false)),
                    MessageJoined { message, .. } => _ = reach.messages.insert(message),
                    _ => {}
                }
            }
            reach.messages.extend(self.ids(&prefix::messages_of(id))?);
        }
        Ok(reach)
    }

    fn erase(&mut self, reach: Reach) -> Result<Answer, Fault> {
        let (mut instances, mut messages) = (Vec::new(), 0);
        for id in reach.instances {
            if self.drop_data(Stream::Instance(id))? {
                self.run(id)?.emit(InstanceEvent::Erased {});
                instances.push(id);
            }
        }
        for id in reach.messages {
            if self.find(Stream::Message(id))?.is_some() {
                self.tell_joined(id)?;
            }
            if self.drop_data(Stream::Message(id))? {
                self.emit_message(id, MessageEvent::Erased {})?;
                messages += 1;
            }
        }
        // Whose keys and names a refusal quotes is not known, so all lose their words.
        for receipt in query::all(self.index(), &prefix::refusals())?.iter().map(Key::to_receipt) {
            self.drop_data(Stream::Receipt(receipt))?;
            self.emit_receipt(receipt, ReceiptEvent::Erased {})?;
        }
        Ok(Answer::Erased { instances, messages })
    }

    /// A queued message has outlived the instance that it joined first, and now waits in another.
    fn tell_joined(&mut self, id: MessageId) -> Result<(), Fault> {
        let message = self.message(id)?;
        let (name, claims) = (message.name.clone(), message.claims.clone());
        for (definition, claim) in claims.into_iter().filter(|(_, claim)| claim.standing == Standing::Joined)
        {
            let key = claim.key.unwrap_or_default();
            if let Some(instance) = query::unfinished_with_key(self.index(), definition, &key)? {
                self.run(instance)?.emit(InstanceEvent::MessageDropped {
                    message: id,
                    expired: false,
                    name: name.clone(),
                });
            }
        }
        Ok(())
    }

    /// Leaves the stream as it replays without its data. False if it is pruned, or has been erased for good.
    fn drop_data(&mut self, stream: Stream) -> Result<bool, Fault> {
        let has_data = |state: &State| state.erased_at().is_none() || matches!(state, State::Receipt(_));
        let Some(slot) = self.find(stream)?.filter(|slot| has_data(&self.slots[*slot].state)) else {
            return Ok(false);
        };
        self.touch_all(slot);
        self.slots[slot].state = self.view.erase(stream)?;
        self.touch_as_new(slot);
        Ok(true)
    }
}
