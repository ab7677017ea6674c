//! Held messages, and why each waits.

use std::time::SystemTime;

use perdure_graph::index::{prefix, query};
use perdure_graph::{Claim, Error as Failure, Fault};
use perdure_journal::{DefinitionId, Due, MessageId, Standing, Text};

use super::{Page, Reading};
use crate::time::due_time;
use crate::{HoldCause, Json};

/// A message that is kept until something takes it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeldMessage {
    /// Unique in its store. It is not the id that it was published with.
    pub id: u64,
    /// What it was published as.
    pub name: String,
    /// As it was published.
    pub key: Option<String>,
    /// What it brings.
    pub variables: Json,
    /// When it came.
    pub since: SystemTime,
    /// When its time to live ends. None if that has passed, and it is kept only until there is room.
    pub expires: Option<SystemTime>,
    /// Why it waits: once for each definition that names it and may yet take it, or else once for none.
    pub holds: Vec<Hold>,
}

/// Why a message has not been taken.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hold {
    /// Which sort of reason it is.
    pub cause: HoldCause,
    /// The id of the definition that it is kept for.
    pub definition: Option<String>,
    /// The message's own key, or the one that this definition derives.
    pub key: Option<String>,
    /// The unfinished instance that it seems to be for.
    pub instance: Option<u64>,
    /// A sentence, for people.
    pub text: String,
}

impl Reading {
    pub fn held_messages(&mut self, page: Page, name: Option<Text>) -> Result<Vec<HeldMessage>, Failure> {
        let names = self.reader.definition_names()?;
        let read = |reading: &mut Self, ids: Vec<MessageId>| {
            let mut found = Vec::new();
            for id in ids {
                let read = reading.held_message(id, &names);
                found.extend(reading.unless_damaged(|| format!("message {id}"), read)?);
            }
            Ok(found)
        };
        self.filled(
            page,
            |reader, after, limit| reader.messages(name.as_deref(), after, limit),
            |id| *id,
            read,
        )
    }

    fn held_message(&mut self, id: MessageId, names: &[(Text, DefinitionId)]) -> Result<HeldMessage, Fault> {
        let message = self.reader.message(id)?;
        let key = message.key.as_deref().map(str::to_owned);
        let mut holds = Vec::new();
        for (name, definition) in names {
            if let Some(claim) = message.claims.get(definition) {
                let hold = self.hold(&message.name, (name, *definition), claim)?;
                // A pipeline, or a node that computes its message's name, has a claim on every message.
                let naming = prefix::catchers(&message.name).number(*definition);
                let is_named = query::first(self.reader.index(), &naming)?.is_some();
                holds.extend((is_named || hold.cause == HoldCause::Halted).then_some(hold));
            }
        }
        if holds.is_empty() {
            let text = "no deployed definition names this message, and nothing waits for it".into();
            holds.push(Hold {
                cause: HoldCause::NoCatcher,
                definition: None,
                key: key.clone(),
                instance: None,
                text,
            });
        }
        let time = |elapsed_ms| due_time(Due::Elapsed(elapsed_ms), self.time);
        Ok(HeldMessage {
            id,
            name: message.name.to_string(),
            key,
            variables: Json::object(&message.variables),
            since: time(message.held_since_ms),
            expires: message.expires_ms.map(time),
            holds,
        })
    }

    fn hold(&self, message: &str, (name, id): (&str, DefinitionId), claim: &Claim) -> Result<Hold, Fault> {
        let (index, key) = (self.reader.index(), claim.key.as_deref());
        let (mut halted, mut keyed) = (None, None);
        if let Some(key) = key {
            halted =
                query::first(index, &prefix::halted_waiters(id, message, key))?.map(|row| row.tail::<2>()[0]);
            keyed = query::unfinished_with_key(index, id, key)?;
        }
        let (cause, instance, text) = match (claim.standing, halted, keyed, key) {
            (Standing::Guarded, ..) => (
                HoldCause::NoRoom,
                None,
                format!(
                    "it would start `{name}`, but a limit on its instances or on the store allows no start now"
                ),
            ),
            (_, Some(instance), ..) => (
                HoldCause::Halted,
                halted,
                format!("instance {instance} waits for it, but is suspended or halted"),
            ),
            (standing, _, Some(instance), _) => (
                if standing == Standing::Joined { HoldCause::Joined } else { HoldCause::NoWaiter },
                keyed,
                format!("instance {instance} has its key, but is not waiting for it now"),
            ),
            (.., Some(key)) => (
                HoldCause::NoWaiter,
                None,
                format!("no instance of `{name}` waits for it with the key `{key}`"),
            ),
            (.., None) => (
                HoldCause::NoKey,
                None,
                format!(
                    "it has no key, `{name}` derives none from it, and no instance waits for one without a key"
                ),
            ),
        };
        Ok(Hold { cause, definition: Some(name.into()), key: key.map(str::to_owned), instance, text })
    }
}
