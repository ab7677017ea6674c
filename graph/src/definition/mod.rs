//! A definition over all its versions: what is deployed, and the starters of the latest.

mod deploy;
mod guards;
mod start;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use perdure_journal::{
    Awaits, DefinitionEvent, DefinitionId, DeployOptions, Due, Hash, NodeIx, Position, Stream, Text, WaiterId,
};
use serde::{Deserialize, Serialize};

use crate::Stamp;
use crate::index::{Alarm, Row};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub id: DefinitionId,
    pub name: Text,
    /// Version 1 first.
    pub versions: Vec<Version>,
    pub deployed: bool,
    pub enabled: bool,
    pub starters: BTreeMap<WaiterId, Starter>,
    /// Whether each trigger that a version of a pipeline has had is enabled.
    pub triggers: BTreeMap<Text, bool>,
    /// For each schedule, when the last run that it started was due.
    pub(crate) last_due: BTreeMap<Text, i64>,
    next_starter: WaiterId,
    /// The nodes and triggers of the latest version's timers that have fired their last.
    spent: BTreeSet<(NodeIx, u32)>,
    /// When the last starts were, as many as `max_rate` allows in its period.
    recent_starts: VecDeque<i64>,
    admission_ms: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version {
    /// Of the record that has its source and table.
    pub position: Position,
    pub options: DeployOptions,
    /// The names of the messages that its nodes catch. The empty name stands for computed ones.
    pub catches: Vec<Text>,
    source_hash: Hash,
}

/// A persistent waiter with no instance behind it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Starter {
    pub node: NodeIx,
    pub trigger: u32,
    pub awaits: Awaits,
    /// A message's or signal's name, or the text of a cycle.
    pub name: Option<Text>,
}

impl Version {
    pub(crate) fn names(&self, message: &str) -> bool {
        self.catches.iter().any(|name| **name == *message)
    }

    pub(crate) fn may_catch(&self, message: &str) -> bool {
        self.catches.iter().any(|name| name.is_empty() || **name == *message)
    }
}

impl Definition {
    pub fn blank(id: DefinitionId) -> Self {
        Self { id, enabled: true, ..Self::default() }
    }

    pub fn latest(&self) -> u32 {
        self.versions.len() as u32
    }

    pub(crate) fn version(&self, version: u32) -> &Version {
        &self.versions[version as usize - 1]
    }

    pub(crate) fn options(&self) -> &DeployOptions {
        &self.version(self.latest()).options
    }

    pub(crate) fn message_starter(&self, message: &str) -> Option<&Starter> {
        self.starters
            .values()
            .find(|starter| starter.awaits == Awaits::Message && starter.name.as_deref() == Some(message))
    }

    pub fn apply(&mut self, event: DefinitionEvent, stamp: Stamp) {
        use DefinitionEvent::*;
        match event {
            Deployed { deployment, .. } => {
                let perdure_journal::Deployment { id, source, options, catches, .. } = *deployment;
                let source_hash = *blake3::hash(&source).as_bytes();
                self.versions.push(Version { position: stamp.position, options, catches, source_hash });
                (self.name, self.deployed) = (id, true);
                self.spent.clear();
            }
            Redeployed {} => self.deployed = true,
            Undeployed {} => self.deployed = false,
            Disabled {} => self.enabled = false,
            Enabled {} => self.enabled = true,
            StarterOpened { node, trigger, awaits, name } => {
                self.starters.insert(self.next_starter, Starter { node, trigger, awaits, name });
                self.next_starter += 1;
            }
            StarterFired { .. } | StartSkipped { .. } => {}
            StarterRearmed { starter, next } => {
                self.starters.get_mut(&starter).expect("events name open starters").awaits =
                    Awaits::Timer(next);
            }
            StarterClosed { starter, spent } => {
                let closed = self.starters.remove(&starter).filter(|_| spent);
                self.spent.extend(closed.map(|starter| (starter.node, starter.trigger)));
            }
            StartCounted {} => {
                self.recent_starts.push_back(stamp.time.elapsed_ms);
                while self.recent_starts.len() as u64 > self.options().max_rate.map_or(0, |rate| rate.starts)
                {
                    self.recent_starts.pop_front();
                }
            }
            AdmissionSet { due_ms } => self.admission_ms = due_ms,
            TriggerSwitched { trigger, enabled } => _ = self.triggers.insert(trigger, enabled),
            TriggerDue { trigger, due_ms } => _ = self.last_due.insert(trigger, due_ms),
        }
    }

    pub(crate) fn rows(&self) -> Vec<Row> {
        let (definition, stream) = (self.id, Stream::Definition(self.id));
        let name =
            (!self.versions.is_empty()).then(|| Row::DefinitionName { name: self.name.clone(), definition });
        let versions = (1..).zip(&self.versions).map(|(version, stored)| Row::Version {
            definition,
            version,
            position: stored.position,
        });
        let caught: BTreeSet<_> = self.versions.iter().flat_map(|version| &version.catches).collect();
        let catchers =
            caught.into_iter().map(|message| Row::Catcher { message: message.clone(), definition });
        let starters =
            self.starters.iter().filter_map(|(&starter, Starter { awaits, name, .. })| match awaits {
                Awaits::Signal => Some(Row::SignalStarter { signal: name.clone()?, definition, starter }),
                Awaits::Timer(next) => {
                    Some(Row::Timer { due: next.due, stream, alarm: Alarm::Waiter(starter) })
                }
                Awaits::Message | Awaits::Condition => None,
            });
        let admission =
            self.admission_ms.map(|at| Row::Timer { due: Due::Elapsed(at), stream, alarm: Alarm::Admission });
        name.into_iter().chain(versions).chain(catchers).chain(starters).chain(admission).collect()
    }
}
