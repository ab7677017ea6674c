//! A message that is kept, and what each definition still has to do with it.

mod held;
mod publish;
mod route;

use std::collections::{BTreeMap, BTreeSet};

use perdure_journal::{
    DefinitionId, Due, InstanceId, MessageEvent, MessageId, Position, Standing, Stream, Text, Variables,
};
use serde::{Deserialize, Serialize};

use crate::Stamp;
use crate::index::{Alarm, Row};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub id: MessageId,
    pub name: Text,
    /// As it was published.
    pub key: Option<Text>,
    pub variables: Variables,
    /// In elapsed time.
    pub held_since_ms: i64,
    streak: u32,
    ttl_ms: u64,
    pub queue: bool,
    /// In elapsed time. None once it has expired.
    pub expires_ms: Option<i64>,
    pub(crate) is_kept: bool,
    pub claims: BTreeMap<DefinitionId, Claim>,
    /// The definitions that have had it, and never take it again.
    settled: BTreeSet<DefinitionId>,
    /// These outlast it, so that an erasure finds it: its own key and all that were derived, and the instances
    /// that threw or took it.
    keys: BTreeSet<Text>,
    instances: BTreeSet<InstanceId>,
    pub(crate) was_taken: bool,
    pub(crate) erased_at: Option<Position>,
}

/// That a message is kept for a definition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub standing: Standing,
    /// The message's own, or the one that this definition derives.
    pub key: Option<Text>,
}

impl Message {
    pub fn blank(id: MessageId) -> Self {
        Self { id, ..Self::default() }
    }

    pub fn apply(&mut self, event: MessageEvent, stamp: Stamp) {
        use MessageEvent::*;
        match event {
            Held { ttl_ms, queue, streak, thrower, name, key, variables } => {
                let expires_ms = Some(stamp.time.after(ttl_ms));
                *self = Self {
                    keys: key.iter().cloned().collect(),
                    instances: thrower.into_iter().collect(),
                    name,
                    key,
                    variables,
                    ttl_ms,
                    queue,
                    streak,
                    held_since_ms: stamp.time.elapsed_ms,
                    expires_ms,
                    is_kept: true,
                    ..Self::blank(self.id)
                };
            }
            Claimed { definition, standing, key } => {
                self.keys.extend(key.clone());
                self.claims.insert(definition, Claim { standing, key });
            }
            Taken { definition, .. } | Dropped { definition } => {
                if let Taken { instance, .. } = event {
                    self.instances.insert(instance);
                    self.was_taken = true;
                }
                self.claims.remove(&definition);
                self.settled.insert(definition);
            }
            Released { definition } => _ = self.claims.remove(&definition),
            Renewed {} => self.expires_ms = Some(stamp.time.after(self.ttl_ms)),
            Expired {} => self.expires_ms = None,
            Gone {} => self.is_kept = false,
            Erased {} => (self.is_kept, self.erased_at) = (false, Some(stamp.position)),
        }
    }

    pub(crate) fn rows(&self) -> Vec<Row> {
        let message = self.id;
        let mut rows: Vec<_> =
            self.keys.iter().map(|key| Row::MessageKey { key: key.clone(), message }).collect();
        rows.extend(self.instances.iter().map(|&instance| Row::MessageOf { instance, message }));
        if !self.is_kept {
            return rows;
        }
        rows.push(Row::Message { name: self.name.clone(), message });
        let stream = Stream::Message(message);
        rows.extend(self.expires_ms.map(|at| Row::Timer {
            due: Due::Elapsed(at),
            stream,
            alarm: Alarm::Expiry,
        }));
        for (&definition, Claim { standing, key }) in &self.claims {
            if *standing == Standing::Joined {
                let key = key.clone().unwrap_or_default();
                rows.push(Row::Joined { definition, key: key.clone(), name: self.name.clone(), message });
                rows.push(Row::JoinedUntilEnd { definition, key, queue: self.queue, message });
            } else {
                let keys = [None].into_iter().chain(key.clone().map(Some));
                rows.extend(keys.map(|key| Row::Held { definition, name: self.name.clone(), key, message }));
                rows.extend((*standing == Standing::Guarded).then_some(Row::Guarded { definition, message }));
            }
        }
        rows
    }
}
