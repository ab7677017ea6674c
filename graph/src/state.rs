//! The state of any one stream: the fold of its events.

use std::sync::Arc;

use perdure_journal::{DefinitionId, Header, InstanceEvent, NodeTable, Position, Record, Stream, Time};
use serde::{Deserialize, Serialize};

use crate::index::Row;
use crate::receipt::Receipt;
use crate::{Definition, Fault, Instance, Message, Store};

/// What applying an event may know of its record.
#[derive(Clone, Copy, Debug)]
pub struct Stamp {
    pub position: Position,
    /// Orders things by age across streams.
    pub command: Position,
    pub time: Time,
}

impl From<&Header> for Stamp {
    fn from(header: &Header) -> Self {
        Self { position: header.position, command: header.command, time: header.time }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum State {
    Store(Box<Store>),
    Definition(Box<Definition>),
    Instance(Box<Instance>),
    Message(Box<Message>),
    Receipt(Box<Receipt>),
}

impl State {
    /// Rises with any change to the types of state, so that snapshots of the old ones are passed over.
    pub const LAYOUT: u32 = 4;

    /// Before the stream's first event.
    pub fn blank(stream: Stream) -> Self {
        match stream {
            Stream::Store => Self::Store(Box::default()),
            Stream::Definition(id) => Self::Definition(Box::new(Definition::blank(id))),
            Stream::Instance(id) => Self::Instance(Box::new(Instance::blank(id))),
            Stream::Message(id) => Self::Message(Box::new(Message::blank(id))),
            Stream::Receipt(id) => Self::Receipt(Box::new(Receipt::blank(id))),
        }
    }

    pub fn replay(
        &mut self,
        record: &Record,
        table_of: impl FnOnce(DefinitionId, u32) -> Result<Arc<NodeTable>, Fault>,
    ) -> Result<(), Fault> {
        let stamp = Stamp::from(&record.header);
        match self {
            Self::Store(store) => record.events()?.into_iter().for_each(|event| store.apply(event, stamp)),
            Self::Definition(definition) => {
                record.events()?.into_iter().for_each(|event| definition.apply(event, stamp))
            }
            Self::Message(message) => {
                record.events()?.into_iter().for_each(|event| message.apply(event, stamp))
            }
            Self::Receipt(receipt) => {
                record.events()?.into_iter().for_each(|event| receipt.apply(event, stamp))
            }
            Self::Instance(instance) => {
                let events = record.events()?;
                let table = match events.first() {
                    Some(InstanceEvent::Started { definition, version, .. }) => {
                        table_of(*definition, *version)?
                    }
                    _ => table_of(instance.definition, instance.version)?,
                };
                events.into_iter().for_each(|event| instance.apply(event, stamp, &table));
            }
        }
        Ok(())
    }

    /// Every index row that follows from it.
    pub fn rows(&self) -> Vec<Row> {
        match self {
            Self::Store(store) => store.rows(),
            Self::Receipt(receipt) => receipt.rows(),
            Self::Definition(definition) => definition.rows(),
            Self::Message(message) => message.rows(),
            Self::Instance(instance) => instance.parts().flat_map(|part| instance.rows(part)).collect(),
        }
    }

    /// The record from which on it has data again, if that of the earlier ones is gone.
    pub fn erased_at(&self) -> Option<Position> {
        match self {
            Self::Instance(instance) => instance.erased_at,
            Self::Message(message) => message.erased_at,
            Self::Receipt(receipt) => receipt.erased_at,
            Self::Store(_) | Self::Definition(_) => None,
        }
    }

    /// Whether nothing needs it any more, at an elapsed time.
    pub fn is_finished(&self, now_ms: i64) -> bool {
        match self {
            Self::Instance(instance) => instance.state.has_ended(),
            Self::Message(message) => !message.is_kept,
            Self::Receipt(receipt) => receipt.expires_ms <= now_ms,
            Self::Store(_) | Self::Definition(_) => false,
        }
    }

    /// The other streams are short, or restate themselves.
    pub fn has_snapshots(&self) -> bool {
        matches!(self, Self::Instance(instance) if instance.erased_at.is_none())
    }

    /// The memory that it takes beyond the bytes of its events, roughly.
    pub fn overhead_bytes(&self) -> usize {
        match self {
            Self::Instance(instance) => 1024 + 384 * (instance.tokens.len() + instance.waiters.len()),
            _ => 512,
        }
    }

    /// Whether another command is likely to want it soon.
    pub fn is_worth_caching(&self) -> bool {
        match self {
            Self::Store(_) | Self::Definition(_) => true,
            Self::Instance(instance) => !instance.state.has_ended(),
            Self::Message(_) | Self::Receipt(_) => false,
        }
    }
}
