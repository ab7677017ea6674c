//! A pipeline's webhook: its commands, its trigger, and what its definition remembers of it.

mod credentials;
mod delivery;

use perdure_expr::Value;
use perdure_journal::{
    Answer, DefinitionEvent, DefinitionId, DeliveryOutcome, InstanceId, NodeIx, Position, Text, Webhook,
};
use perdure_model::Source;

pub use credentials::{Credentials, Secret, token, unseal};

use super::triggers::triggers;
use crate::{Error, Fault, Refusal, Stamp, Template, Turn};

#[derive(Clone, Debug)]
pub enum Command {
    Deliver {
        credentials: Credentials,
        content: Content,
    },
    /// `instance` is the run that the delivery started.
    Replay {
        definition: Text,
        delivery: Position,
        instance: InstanceId,
    },
    Rotate(Text),
    SetSecret(Text, Option<Secret>),
}

#[derive(Clone, Debug)]
pub enum Content {
    BadSignature,
    /// `id` is from a header. With no payload comes why, in words that quote nothing of the body.
    Signed {
        id: Option<Text>,
        payload: Result<Value, Refusal>,
    },
}

impl Command {
    pub(crate) fn changes_credentials(&self) -> bool {
        matches!(self, Self::Rotate(_) | Self::SetSecret(..))
    }
}

/// The webhook trigger of a version.
pub struct Trigger {
    node: NodeIx,
    pub id: Text,
    dedupe_key: Option<String>,
}

impl Trigger {
    pub fn of(template: &Template) -> Result<Self, Refusal> {
        let found = triggers(template).find_map(|(node, id, trigger)| match &trigger.source {
            Source::Webhook { dedupe_key } => {
                Some(Self { node, id: id.clone(), dedupe_key: dedupe_key.clone() })
            }
            _ => None,
        });
        found.ok_or_else(|| lacking(&template.model.id))
    }

    /// Why it starts no run, whatever comes.
    pub fn why_off(&self, definition: &crate::Definition) -> Option<&'static str> {
        let causes = [
            (!definition.deployed, "the pipeline is undeployed"),
            (!definition.enabled, "the pipeline is disabled"),
            (definition.triggers.get(&self.id) == Some(&false), "the trigger is disabled"),
            (definition.options().manual_start, "the pipeline is deployed for manual starts only"),
        ];
        causes.into_iter().find_map(|(holds, why)| holds.then_some(why))
    }

    /// The value at `dedupeKey`, as text.
    fn id_in(&self, payload: &Value) -> Option<Text> {
        let value =
            self.dedupe_key.as_ref()?.split('.').try_fold(payload, |value, name| match value.as_list() {
                Some(items) => items.get(name.parse::<usize>().ok()?),
                None => value.as_object()?.get(name),
            })?;
        let id = value.as_text().map_or_else(|| value.to_json().into(), Text::from);
        (!value.is_null() && !id.is_empty()).then_some(id)
    }
}

pub fn lacking(definition: &str) -> Refusal {
    Refusal::not_found(format!(
        "`{definition}` has no webhook; that needs a step with `kind: trigger` and `webhook: true`"
    ))
}

/// It says nothing of the token, nor whether there is a pipeline behind it.
pub fn unknown_token() -> Refusal {
    Refusal::not_found("no webhook has this token".into())
}

pub(crate) fn apply(webhook: &mut Webhook, event: DefinitionEvent, stamp: Stamp) {
    match event {
        DefinitionEvent::WebhookTokenSet { seed, fingerprint } => {
            (webhook.seed, webhook.fingerprint, webhook.bad_signatures) = (seed, fingerprint, 0);
        }
        DefinitionEvent::WebhookSecretSet { secret } => {
            (webhook.secret, webhook.bad_signatures) = (secret, 0)
        }
        DefinitionEvent::DeliveryCame { delivery, .. } => {
            webhook.last_delivery = Some(stamp.position);
            match delivery.outcome {
                DeliveryOutcome::Accepted => {
                    (webhook.last_accepted, webhook.bad_signatures) = (Some(stamp.position), 0);
                }
                DeliveryOutcome::BadSignature => webhook.bad_signatures += 1,
                _ => {}
            }
        }
        _ => unreachable!("it is no event of a webhook"),
    }
}

impl Turn<'_> {
    pub(crate) fn webhook(&mut self, command: Command) -> Result<Answer, Error> {
        match command {
            Command::Deliver { credentials, content } => return self.take_delivery(credentials, content),
            Command::Replay { definition, delivery, instance } => {
                return self.replay_delivery(&definition, delivery, instance);
            }
            Command::Rotate(name) => {
                let (id, _) = self.webhook_named(&name)?;
                self.draw_token(id)?;
            }
            Command::SetSecret(name, secret) => {
                let (id, _) = self.webhook_named(&name)?;
                let secret = secret.map(|secret| credentials::seal(self.secret, self.random.bytes(), secret));
                self.emit_definition(id, DefinitionEvent::WebhookSecretSet { secret })?;
            }
        }
        Ok(Answer::Done)
    }

    pub(super) fn draw_token(&mut self, id: DefinitionId) -> Result<(), Fault> {
        let seed = self.random.bytes();
        let fingerprint = credentials::fingerprint(&token(self.secret, &seed));
        self.emit_definition(id, DefinitionEvent::WebhookTokenSet { seed, fingerprint })
    }

    fn webhook_named(&mut self, name: &str) -> Result<(DefinitionId, Trigger), Error> {
        let id = self.definition_named(name)?;
        Ok((id, Trigger::of(&*self.latest_template(id)?)?))
    }
}
