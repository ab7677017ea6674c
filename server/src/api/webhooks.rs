//! The webhooks of pipelines. Only an operator gets a token, and nobody a secret.

use std::fmt;

use perdure::DeliveryOutcome;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::operation::route;
use super::page::paged;
use super::{Context, Given, Operation, Page, Time, names};
use crate::Problem;

/// A pipeline's webhook.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Webhook {
    /// The pipeline's id.
    pub definition: String,
    /// The id of its step.
    pub trigger: String,
    /// It lasts across versions, until it is rotated.
    pub token: String,
    /// Where deliveries are posted: `/webhooks/` and the token.
    pub path: String,
    /// If not, the token's text is the secret.
    pub has_own_secret: bool,
    /// Whether a delivery can start a run.
    pub enabled: bool,
    /// Why none can.
    pub message: Option<String>,
}

impl fmt::Debug for Webhook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Webhook").field("definition", &self.definition).finish_non_exhaustive()
    }
}

async fn show(context: &Context, definition: String) -> Result<Webhook, Problem> {
    let perdure::Webhook { trigger, token, has_own_secret, enabled, message, .. } =
        context.engine().webhook(&definition).await?;
    let path = format!("/webhooks/{token}");
    Ok(Webhook { definition, trigger, token, path, has_own_secret, enabled, message })
}

/// Gives a pipeline's webhook, with its token.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ShowWebhook {
    /// The pipeline's id.
    #[serde(skip)]
    pub definition: String,
}

route!(ShowWebhook: GET "/definitions/{definition}/webhook" (definition: String) for []);

impl Operation for ShowWebhook {
    type Answer = Webhook;

    async fn perform(self, context: Context) -> Result<Webhook, Problem> {
        show(&context, self.definition).await
    }
}

/// Gives a webhook a new token. The old one is unknown from then on.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RotateWebhook {
    /// The pipeline's id.
    #[serde(skip)]
    pub definition: String,
}

route!(RotateWebhook: POST "/definitions/{definition}/webhook/rotate" (definition: String) for []);

impl Operation for RotateWebhook {
    type Answer = Webhook;

    async fn perform(self, context: Context) -> Result<Webhook, Problem> {
        context.sign(context.engine().rotate_webhook(&self.definition)).await?;
        show(&context, self.definition).await
    }
}

/// Has signatures checked under a secret other than the token. It outlasts rotations, and cannot be read back.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SetWebhookSecret {
    /// The pipeline's id.
    #[serde(skip)]
    pub definition: String,
    /// Its UTF-8 is the key.
    #[schema(min_length = 1)]
    pub secret: String,
}

impl fmt::Debug for SetWebhookSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SetWebhookSecret").field("definition", &self.definition).finish_non_exhaustive()
    }
}

route!(SetWebhookSecret: PUT "/definitions/{definition}/webhook/secret" (definition: String) for []);

impl Operation for SetWebhookSecret {
    type Answer = Webhook;

    async fn perform(self, context: Context) -> Result<Webhook, Problem> {
        context.sign(context.engine().set_webhook_secret(&self.definition, self.secret)).await?;
        show(&context, self.definition).await
    }
}

/// Makes a webhook's token its secret again.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClearWebhookSecret {
    /// The pipeline's id.
    #[serde(skip)]
    pub definition: String,
}

route!(ClearWebhookSecret: DELETE "/definitions/{definition}/webhook/secret" (definition: String) for []);

impl Operation for ClearWebhookSecret {
    type Answer = Webhook;

    async fn perform(self, context: Context) -> Result<Webhook, Problem> {
        context.sign(context.engine().clear_webhook_secret(&self.definition)).await?;
        show(&context, self.definition).await
    }
}

paged! {
    /// Lists the deliveries to a webhook that are on record, newest first.
    ListDeliveries -> Page<Delivery> {
        /// The pipeline's id.
        #[serde(skip)]
        pub definition: String,
    }
}

/// A delivery that is on record. If it was accepted, its payload is its run's variable `trigger`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Delivery {
    /// The position of its record in the definition's history.
    #[serde(rename = "delivery")]
    pub number: u64,
    /// When it came.
    pub time: Time,
    /// Whether it started a run.
    #[schema(value_type = names::DeliveryOutcome)]
    pub outcome: DeliveryOutcome,
    /// The sender's id for an accepted one or a duplicate, until the run is erased or pruned.
    pub id: Option<String>,
    /// The run that it started or, for a duplicate, that the first did.
    pub instance: Option<u64>,
    /// The delivery that it is a duplicate or a replay of.
    pub repeats: Option<u64>,
    /// Why it was turned away, unless it is a duplicate.
    pub message: Option<String>,
    /// It was accepted, and its run has been neither erased nor pruned.
    pub replayable: bool,
}

impl From<perdure::Delivery> for Delivery {
    fn from(delivery: perdure::Delivery) -> Self {
        let perdure::Delivery { number, time, outcome, id, instance, repeats, message, replayable, .. } =
            delivery;
        Self { number, time: Time(time), outcome, id, instance, repeats, message, replayable }
    }
}

route!(ListDeliveries: GET "/definitions/{definition}/webhook/deliveries" (definition: String) for [Reader]);

impl Operation for ListDeliveries {
    type Answer = Page<Delivery>;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let rows = |after, limit| context.engine().deliveries(&self.definition).after(after).limit(limit);
        Page::read(&context, (self.after, self.limit), rows, |delivery: &Delivery| delivery.number).await
    }
}

/// Starts a run of the latest version with the payload of an accepted delivery.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReplayDelivery {
    /// The pipeline's id.
    #[serde(skip)]
    pub definition: String,
    /// Its number: by default, that of the last that was accepted.
    pub delivery: Option<u64>,
}

/// A delivery that has a run.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Delivered {
    /// `accepted` or `duplicate`.
    #[schema(value_type = names::DeliveryOutcome)]
    pub outcome: DeliveryOutcome,
    /// Its number. A store that is full keeps no record of a duplicate.
    pub delivery: Option<u64>,
    /// The run that it started or, for a duplicate, that the first did.
    pub instance: u64,
}

impl From<perdure::Delivered> for Delivered {
    fn from(perdure::Delivered { outcome, number, instance, .. }: perdure::Delivered) -> Self {
        Self { outcome, delivery: number, instance: instance.unwrap_or_default() }
    }
}

route!(ReplayDelivery: POST "/definitions/{definition}/webhook/replay" (definition: String) for []);

impl Operation for ReplayDelivery {
    type Answer = Delivered;

    async fn perform(self, context: Context) -> Result<Delivered, Problem> {
        let request = context.engine().replay_delivery(self.definition);
        let request = request.given(self.delivery, |request, number| request.number(number));
        Ok(context.sign(request).await?.into())
    }
}
