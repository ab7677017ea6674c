//! Messages and signals. No route takes their keys, which are the journal's position once they are on disk.

use axum::http::StatusCode;
use perdure::{Json, Outcome, Published};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::call::{Answer, Call, Context};
use super::keys::Key;
use super::wire::{TENANT, answer, check_tenant, millis, refuse_if};
use crate::{Problem, Role};

const SENDERS: &[Role] = &[Role::Worker];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Message {
    name: String,
    correlation_key: Option<String>,
    time_to_live: Option<u64>,
    message_id: Option<String>,
    variables: Option<Json>,
    business_id: Option<IgnoredAny>,
    tenant_id: Option<String>,
}

impl Message {
    async fn send(&self, context: &Context) -> Result<Published, Problem> {
        check_tenant(self.tenant_id.as_deref())?;
        refuse_if(self.business_id.is_some(), "businessId")?;
        let request = context
            .engine()
            .publish(&self.name)
            .key(self.correlation_key.as_deref().unwrap_or_default())
            .id(self.message_id.as_deref().unwrap_or_default())
            .ttl(millis(self.time_to_live))
            .variables(&self.variables);
        Ok(context.sign(request, None).await?)
    }
}

pub(super) async fn publish(call: Call) -> Answer {
    call.json(SENDERS, |context, message: Message| async move {
        if message.send(&context).await?.outcome == Outcome::Duplicate {
            let detail = "a message with this name, `correlationKey` and `messageId` has been published, and its time to live is not over";
            return Err(Problem::new(StatusCode::CONFLICT, "duplicate", detail));
        }
        answer(&json!({"messageKey": position(&context).await?, "tenantId": TENANT}))
    })
    .await
}

pub(super) async fn correlate(call: Call) -> Answer {
    call.json(SENDERS, |context, message: Message| async move {
        if message.time_to_live.is_some() || message.message_id.is_some() {
            return Err(Problem::invalid("a correlated message is not kept, so it has no `timeToLive` or `messageId`; publish it instead"));
        }
        let Published { outcome, instances, .. } = message.send(&context).await?;
        let (name, key) = (&message.name, message.correlation_key.as_deref().unwrap_or_default());
        match (outcome, instances.first()) {
            (Outcome::Started | Outcome::Delivered, Some(&instance)) => answer(&json!({
                "messageKey": position(&context).await?,
                "processInstanceKey": Key::of_id(instance),
                "tenantId": TENANT,
            })),
            (Outcome::Held, _) => {
                let detail = format!("`{name}` waits for room in its definition, and will start an instance then; do not send it again");
                Err(Problem::new(StatusCode::CONFLICT, "held", detail))
            }
            _ => Err(Problem::not_found(format_args!("nothing waits for the message `{name}` with the key `{key}`"))),
        }
    })
    .await
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Signal {
    signal_name: String,
    variables: Option<Json>,
    tenant_id: Option<String>,
}

pub(super) async fn broadcast(call: Call) -> Answer {
    call.json(SENDERS, |context, signal: Signal| async move {
        check_tenant(signal.tenant_id.as_deref())?;
        if signal.signal_name.trim().is_empty() {
            return Err(Problem::invalid("`signalName` must not be blank"));
        }
        context.sign(context.engine().signal(&signal.signal_name).variables(&signal.variables), None).await?;
        answer(&json!({"signalKey": position(&context).await?, "tenantId": TENANT}))
    })
    .await
}

async fn position(context: &Context) -> Result<Key, Problem> {
    Ok(Key::of_id(context.engine().position().await?))
}
