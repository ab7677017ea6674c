//! A pipeline's webhook, and what has been delivered to it.

use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use perdure_graph::webhook::{self, Credentials, Trigger};
use perdure_graph::{Definition, Error as Failure, Refusal, Template};
use perdure_journal::{InstanceId, Position};
use perdure_recovery::RecordedDelivery;

use super::{Page, Reading};
use crate::DeliveryOutcome;
use crate::time::system_time;

/// The webhook trigger of a pipeline. Its `Debug` leaves out the token.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Webhook {
    /// The id of its step.
    pub trigger: String,
    /// 64 hexadecimal digits, which last across versions.
    pub token: String,
    /// If not, the token's text is the secret.
    pub has_own_secret: bool,
    /// Whether it starts runs now.
    pub enabled: bool,
    /// Why not, such as `the trigger is disabled`.
    pub message: Option<String>,
}

impl fmt::Debug for Webhook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Webhook").field("trigger", &self.trigger).finish_non_exhaustive()
    }
}

/// A delivery that is on record. If it was accepted, its payload is its run's variable `trigger`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Delivery {
    /// The position of its record in the definition's history.
    pub number: u64,
    /// When it came.
    pub time: SystemTime,
    /// Whether it started a run.
    pub outcome: DeliveryOutcome,
    /// The sender's id for an accepted one or a duplicate, until the run is erased or pruned.
    pub id: Option<String>,
    /// The run that it started or, for a duplicate, that the first did.
    pub instance: Option<u64>,
    /// The number of the delivery that it is a duplicate or a replay of.
    pub repeats: Option<u64>,
    /// Why it was turned away, unless it is a duplicate.
    pub message: Option<String>,
    /// It was accepted, and its run has been neither erased nor pruned.
    pub replayable: bool,
}

fn described(
    RecordedDelivery { number, time, delivery, why, id, has_payload }: RecordedDelivery,
) -> Delivery {
    let outcome = DeliveryOutcome::of(delivery.outcome);
    Delivery {
        number,
        time: system_time(time.wall_ms),
        outcome,
        id: id.as_deref().map(str::to_owned),
        instance: delivery.instance,
        repeats: delivery.repeats,
        message: (!why.is_empty()).then(|| why.to_string()),
        replayable: has_payload && outcome == DeliveryOutcome::Accepted,
    }
}

impl Reading {
    pub fn webhook(&mut self, name: &str, store_secret: &[u8; 32]) -> Result<Webhook, Failure> {
        let (definition, stored) = self.with_webhook(name)?;
        let deployment = self.reader.deployment(definition.id, definition.latest())?;
        let trigger = Trigger::of(&Template::read(Arc::unwrap_or_clone(deployment))?)?;
        let message = trigger.why_off(&definition).map(str::to_owned);
        Ok(Webhook {
            trigger: trigger.id.to_string(),
            token: webhook::token(store_secret, &stored.seed),
            has_own_secret: stored.secret.is_some(),
            enabled: message.is_none(),
            message,
        })
    }

    pub fn credentials(&mut self, token: &str) -> Result<Option<Credentials>, Failure> {
        Ok(Credentials::find(self.reader.index(), token)?)
    }

    pub fn deliveries(
        &mut self,
        Page { after, limit }: Page,
        name: perdure_journal::Text,
    ) -> Result<Vec<Delivery>, Failure> {
        let (definition, webhook) = self.with_webhook(&name)?;
        let from = if after == 0 { webhook.last_delivery.unwrap_or_default() } else { after };
        let found = self.reader.deliveries(definition.id, from, limit.saturating_add(1))?;
        Ok(found.into_iter().filter(|found| found.number != after).take(limit).map(described).collect())
    }

    /// The number and the run of an accepted delivery: this one, or else the last.
    pub fn accepted_delivery(
        &mut self,
        name: &str,
        number: Option<Position>,
    ) -> Result<(Position, InstanceId), Failure> {
        let (definition, webhook) = self.with_webhook(name)?;
        let number = number.or(webhook.last_accepted);
        let number =
            number.ok_or_else(|| Refusal::not_found(format!("`{name}` has accepted no delivery")))?;
        let found = self.reader.delivery(definition.id, number)?.map(described);
        match found.ok_or_else(|| Refusal::not_found(format!("`{name}` has no delivery {number} on record")))? {
            Delivery { outcome: DeliveryOutcome::Accepted, instance: Some(run), .. } => Ok((number, run)),
            Delivery { outcome, .. } => Err(Refusal::conflict(format!(
                "only an accepted delivery can be replayed, and the outcome of delivery {number} is `{outcome}`"
            ))
            .into()),
        }
    }

    /// Some version of it has had one.
    fn with_webhook(&mut self, name: &str) -> Result<(Definition, perdure_journal::Webhook), Failure> {
        let unknown = || Refusal::not_found(format!("there is no definition `{name}`"));
        let definition = self.reader.definition(name)?.ok_or_else(unknown)?;
        let webhook = definition.webhook.clone().ok_or_else(|| webhook::lacking(name))?;
        Ok((definition, webhook))
    }
}
