//! What happens to a definition, over all its versions.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use crate::{Awaits, Hash, InstanceId, NodeIx, NodeTable, Nonce, Occurrence, Position, Text, WaiterId};

events! {
    DefinitionEvent {
        200 Deployed { version: u32, deployment: Box<Deployment> },
        /// The latest version's bytes are deployed again after `Undeployed`.
        201 Redeployed {},
        202 Undeployed {},
        203 Disabled {},
        204 Enabled {},
        /// A starter of the latest version. `name` is a message's or signal's, or the text of a cycle.
        205 StarterOpened { node: NodeIx, trigger: u32, awaits: Awaits, name: Option<Text> },
        /// Of timers only: a message or signal that starts an instance is on record there.
        206 StarterFired { starter: WaiterId, instance: InstanceId },
        /// A signal or timer came, and started nothing.
        207 StartSkipped { starter: WaiterId } data { why: Text },
        208 StarterRearmed { starter: WaiterId, next: Occurrence },
        /// A `spent` starter has fired its last, and does not open again in this version.
        209 StarterClosed { starter: WaiterId, spent: bool },
        /// A start that counts against `max_rate`.
        210 StartCounted {},
        /// When, in elapsed time, the messages that wait for room are looked at next.
        211 AdmissionSet { due_ms: Option<i64> },
        /// Of a pipeline's trigger, by its id, which lasts over versions.
        212 TriggerSwitched { trigger: Text, enabled: bool },
        /// A schedule has started the run that was due then, by the wall clock.
        213 TriggerDue { trigger: Text, due_ms: i64 },
        /// All that the earlier records add up to. Pruning can then drop them, but for the deployments.
        214 Restated { state: Box<DefinitionState> },

        /// The token follows from `seed` and the store's secret. `fingerprint` is its hash, by which it is looked up.
        220 WebhookTokenSet { seed: Nonce, fingerprint: Nonce },
        /// With none, the token is the secret.
        221 WebhookSecretSet { secret: Option<SealedSecret> },
        /// Nothing of the sender's is here, since a definition cannot be erased. An accepted delivery's id and payload
        /// are in the next record, which is its run's first.
        222 DeliveryCame { delivery: Delivery } data { why: Text },
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DefinitionState {
    pub name: Text,
    /// Version 1 first.
    pub versions: Vec<Version>,
    pub deployed: bool,
    pub enabled: bool,
    pub starters: BTreeMap<WaiterId, Starter>,
    /// Whether each trigger that a version of a pipeline has had is enabled.
    pub triggers: BTreeMap<Text, bool>,
    /// For each schedule, when the last run that it started was due.
    pub last_due: BTreeMap<Text, i64>,
    pub next_starter: WaiterId,
    /// The nodes and triggers of the latest version's timers that have fired their last.
    pub spent: BTreeSet<(NodeIx, u32)>,
    /// How far its other timers had come when they were last closed. A deployment arms them afresh.
    pub paused: BTreeMap<(NodeIx, u32), Occurrence>,
    /// When the last starts were, as many as `max_rate` allows in its period.
    pub recent_starts: VecDeque<i64>,
    pub admission_ms: Option<i64>,
    /// Set from the first version that has a webhook trigger.
    pub webhook: Option<Webhook>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Webhook {
    pub seed: Nonce,
    pub fingerprint: Nonce,
    pub secret: Option<SealedSecret>,
    /// How many bad signatures are on record since the last accepted delivery, token or secret.
    pub bad_signatures: u32,
    /// A delivery's number is the position of its record.
    pub last_delivery: Option<Position>,
    pub last_accepted: Option<Position>,
}

/// An HMAC key, enciphered under the store's secret, which no export has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SealedSecret {
    pub nonce: Nonce,
    pub block: [[u8; 32]; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delivery {
    pub outcome: DeliveryOutcome,
    /// The run that it started or, for a duplicate, that the first did.
    pub instance: Option<InstanceId>,
    /// The delivery that it is a duplicate or a replay of.
    pub repeats: Option<Position>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DeliveryOutcome {
    Accepted,
    Duplicate,
    BadSignature,
    Disabled,
    Invalid,
    TooLarge,
    NoRoom,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    /// Of the record that has its source and table.
    pub position: Position,
    pub options: DeployOptions,
    /// The names of the messages that its nodes catch. The empty name stands for computed ones.
    pub catches: Vec<Text>,
    pub source_hash: Hash,
}

impl Version {
    pub fn names(&self, message: &str) -> bool {
        self.catches.iter().any(|name| **name == *message)
    }

    pub fn may_catch(&self, message: &str) -> bool {
        self.catches.iter().any(|name| name.is_empty() || **name == *message)
    }
}

/// A persistent waiter with no instance behind it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Starter {
    pub node: NodeIx,
    pub trigger: u32,
    pub awaits: Awaits,
    /// A message's or signal's name, or the text of a cycle.
    pub name: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deployment {
    pub id: Text,
    /// The whole file, which may hold other definitions too.
    pub source: Vec<u8>,
    pub file_name: Option<Text>,
    /// Which reader's meaning the source has.
    pub dialect: u32,
    pub options: DeployOptions,
    pub table: NodeTable,
    /// The names of the messages that its nodes catch. The empty name stands for computed ones.
    pub catches: Vec<Text>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeployOptions {
    pub manual_start: bool,
    pub max_active: Option<u64>,
    pub max_rate: Option<Rate>,
    /// Job types, sorted.
    pub non_idempotent: Vec<Text>,
    /// Whoever acts on a task may steer the flow past its later approvers.
    pub open_routing: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rate {
    pub starts: u64,
    pub period_ms: u64,
}
