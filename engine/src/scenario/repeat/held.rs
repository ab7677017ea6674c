//! A message that was kept, and so has a stream of its own that says how it was published.

use perdure_journal::{Cause, Header, InstanceEvent, MessageEvent, MessageId, Stream, Text};
use perdure_recovery::Reader;

use super::yaml::{self, Line};
use super::{Attempt, Unrepeatable};

const DEFAULT_TTL_MS: u64 = 3_600_000;

pub(super) struct Held {
    pub name: Text,
    pub line: Line,
}

impl Held {
    /// With the header of its first record.
    pub fn read(reader: &Reader, id: MessageId) -> Attempt<(Header, Self)> {
        let gone =
            || Unrepeatable::Because(format!("message {id}, which it took, has been erased or pruned"));
        let records = reader.records_of(Stream::Message(id))?;
        let first = records.first().ok_or_else(gone)?;
        let Some(MessageEvent::Held { mut ttl_ms, queue, name, key, variables, .. }) =
            first.events()?.into_iter().next()
        else {
            return Err(gone());
        };
        if first.is_erased {
            return Err(gone());
        }
        // A guard has kept it past its time. The instances that filled the guard are not in the scenario.
        let mut has_expired = false;
        for record in &records {
            for event in record.events()? {
                let age_ms = record.header.time.elapsed_ms.abs_diff(first.header.time.elapsed_ms);
                match event {
                    MessageEvent::Expired {} => has_expired = true,
                    MessageEvent::Taken { .. } | MessageEvent::Renewed {} if has_expired => {
                        ttl_ms = ttl_ms.max(age_ms + 1000)
                    }
                    _ => {}
                }
            }
        }
        let line = Line::of("publish", "name", &name)
            .text("key", key.as_deref())
            .variables(&variables)
            .with("ttl", (ttl_ms != DEFAULT_TTL_MS).then(|| yaml::duration(ttl_ms)))
            .flag("queue", queue);
        Ok((first.header.clone(), Self { name, line }))
    }
}

/// The kept message that an event of an instance names.
pub(super) fn taken_in(event: &InstanceEvent) -> Option<MessageId> {
    match event {
        InstanceEvent::Started { cause: Cause::Starter { message, .. }, .. }
        | InstanceEvent::WaiterFired { message, .. }
        | InstanceEvent::WaiterPrimed { message, .. } => *message,
        InstanceEvent::MessageJoined { message, .. } => Some(*message),
        _ => None,
    }
}
