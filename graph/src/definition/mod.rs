//! A definition over all its versions: what is deployed, and the starters of the latest.

mod deploy;
mod guards;
mod start;

use std::collections::BTreeSet;
use std::ops::Deref;

use perdure_journal::{
    Awaits, DefinitionEvent, DefinitionId, DefinitionState, DeployOptions, Due, Starter, Stream, Version,
};
use serde::{Deserialize, Serialize};

pub(crate) use start::Entrance;

use crate::index::{Alarm, Row};
use crate::{Stamp, webhook};

/// A restatement follows so many events, and more if the state is large, so that it adds little to the journal.
const EVENTS_PER_RESTATEMENT: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub id: DefinitionId,
    state: DefinitionState,
    events_since_restated: usize,
}

impl Deref for Definition {
    type Target = DefinitionState;

    fn deref(&self) -> &DefinitionState {
        &self.state
    }
}

impl Definition {
    pub fn blank(id: DefinitionId) -> Self {
        Self {
            id,
            state: DefinitionState { enabled: true, ..DefinitionState::default() },
            events_since_restated: 0,
        }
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

    pub(crate) fn restatement(&self) -> Option<DefinitionEvent> {
        let is_due = self.events_since_restated
            >= EVENTS_PER_RESTATEMENT + 16 * self.versions.len() + self.recent_starts.len();
        is_due.then(|| DefinitionEvent::Restated { state: Box::new(self.state.clone()) })
    }

    pub fn apply(&mut self, event: DefinitionEvent, stamp: Stamp) {
        use DefinitionEvent::*;
        let state = &mut self.state;
        self.events_since_restated += 1;
        match event {
            Deployed { deployment, .. } => {
                let perdure_journal::Deployment { id, source, options, catches, .. } = *deployment;
                let source_hash = *blake3::hash(&source).as_bytes();
                state.versions.push(Version { position: stamp.position, options, catches, source_hash });
                (state.name, state.deployed) = (id, true);
                state.spent.clear();
                state.paused.clear();
            }
            Restated { state: restated } => (*state, self.events_since_restated) = (*restated, 0),
            Redeployed {} => {
                state.deployed = true;
                state.paused.clear();
            }
            Undeployed {} => state.deployed = false,
            Disabled {} => state.enabled = false,
            Enabled {} => state.enabled = true,
            StarterOpened { node, trigger, awaits, name } => {
                state.starters.insert(state.next_starter, Starter { node, trigger, awaits, name });
                state.next_starter += 1;
            }
            StarterFired { .. } | StartSkipped { .. } => {}
            StarterRearmed { starter, next } => {
                state.starters.get_mut(&starter).expect("events name open starters").awaits =
                    Awaits::Timer(next);
            }
            StarterClosed { starter, spent } => match state.starters.remove(&starter) {
                Some(Starter { node, trigger, .. }) if spent => _ = state.spent.insert((node, trigger)),
                Some(Starter { node, trigger, awaits: Awaits::Timer(next), .. }) => {
                    _ = state.paused.insert((node, trigger), next)
                }
                _ => {}
            },
            StartCounted {} => {
                state.recent_starts.push_back(stamp.time.elapsed_ms);
                while state.recent_starts.len() as u64
                    > state
                        .versions
                        .last()
                        .and_then(|last| last.options.max_rate)
                        .map_or(0, |rate| rate.starts)
                {
                    state.recent_starts.pop_front();
                }
            }
            AdmissionSet { due_ms } => state.admission_ms = due_ms,
            TriggerSwitched { trigger, enabled } => _ = state.triggers.insert(trigger, enabled),
            TriggerDue { trigger, due_ms } => _ = state.last_due.insert(trigger, due_ms),
            WebhookTokenSet { .. } | WebhookSecretSet { .. } | DeliveryCame { .. } => {
                webhook::apply(state.webhook.get_or_insert_default(), event, stamp)
            }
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
        let webhook = self.webhook.as_ref().map(|webhook| Row::Webhook {
            fingerprint: webhook.fingerprint,
            secret: webhook.secret.map(Box::new),
            definition,
        });
        name.into_iter()
            .chain(versions)
            .chain(catchers)
            .chain(starters)
            .chain(admission)
            .chain(webhook)
            .collect()
    }
}
