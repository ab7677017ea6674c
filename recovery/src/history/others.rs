//! The events of definitions, messages, receipts and the store, in words.

use perdure_graph::{Definition, Fault};
use perdure_journal::{
    Awaits, DefinitionEvent, DefinitionId, Delivery, DeliveryOutcome, Deployment, Due, MessageEvent, NodeIx,
    NodeTable, ReceiptEvent, Standing, StoreEvent, Text, Time, WaiterId,
};

use super::told::{Told, due_time, iso_span, span, texts, told};

/// `definition` and `table`, its latest version's, are as they were before the event.
pub(super) fn definition(
    event: &DefinitionEvent,
    definition: &Definition,
    table: &NodeTable,
    time: Time,
) -> Told {
    use DefinitionEvent::*;
    let node_id = |node: NodeIx| table.nodes.get(node as usize).map(|node| node.id.clone());
    let of_starter = |id: &WaiterId, kind, lead: &str, next: Option<Awaits>| {
        let starter = &definition.starters[id];
        let told = told(kind, lead).at(node_id(starter.node)).with("starter", *id);
        told.with_trigger(next.unwrap_or(starter.awaits), starter.name.as_deref(), None, time)
    };
    match event {
        Deployed { version, deployment } => {
            let Deployment { file_name, options, .. } = &**deployment;
            told("deployed", format!("version {version} is deployed"))
                .with("version", *version)
                .with("file", file_name.as_deref())
                .with("manual_start", options.manual_start)
                .with("max_active", options.max_active)
                .with(
                    "max_rate",
                    options.max_rate.map(|rate| format!("{}/{}", rate.starts, iso_span(rate.period_ms))),
                )
                .with("non_idempotent", texts(&options.non_idempotent))
                .with("open_routing", options.open_routing)
        }
        Restated { .. } => {
            told("restated", "its state is written out, so that earlier records can be pruned")
        }
        Redeployed {} => told("redeployed", "the latest version is deployed again"),
        Undeployed {} => told("undeployed", "undeployed"),
        Disabled {} => told("disabled", "disabled"),
        Enabled {} => told("enabled", "enabled"),
        StarterOpened { node, awaits, name, .. } => told("starter-opened", "starts on")
            .at(node_id(*node))
            .with_trigger(*awaits, name.as_deref(), None, time),
        StarterFired { starter, instance } => {
            let lead = format!("started instance {instance} on");
            of_starter(starter, "starter-fired", &lead, None).with("instance", *instance)
        }
        StartSkipped { starter, why } => {
            let mut skipped = of_starter(starter, "start-skipped", "did not start on", None);
            skipped.text += &format!(": {why}");
            skipped.with("message", &**why)
        }
        TriggerSwitched { trigger, enabled } => {
            let text = if *enabled { "the trigger is enabled" } else { "the trigger is disabled" };
            told("trigger-switched", text).at(Some(trigger.clone())).with("enabled", *enabled)
        }
        TriggerDue { trigger, due_ms } => {
            let due = due_time(Due::Wall(*due_ms), time);
            told("trigger-due", format!("starts the run that was due {due}"))
                .at(Some(trigger.clone()))
                .with("due", due)
        }
        StarterRearmed { starter, next } => {
            of_starter(starter, "starter-rearmed", "starts next on", Some(Awaits::Timer(*next)))
        }
        StarterClosed { starter, spent } => {
            of_starter(starter, "starter-closed", "no longer starts on", None).with("spent", *spent)
        }
        WebhookTokenSet { .. } => match definition.webhook {
            Some(_) => told("webhook-rotated", "its webhook has a new token"),
            None => told("webhook-opened", "its webhook has a token"),
        },
        WebhookSecretSet { secret: Some(_) } => told("webhook-secret-set", "its webhook has a new secret"),
        WebhookSecretSet { secret: None } => {
            told("webhook-secret-cleared", "its webhook's token is the secret")
        }
        DeliveryCame { delivery: came, why } => delivery(came, why),
        StartCounted {} => told("start-counted", "a start counts against its rate"),
        AdmissionSet { due_ms: None } => told("admission-set", "no message waits for a later start"),
        AdmissionSet { due_ms: Some(at) } => {
            let due = due_time(Due::Elapsed(*at), time);
            told("admission-set", format!("messages that wait for room are looked at again at {due}"))
                .with("due", due)
        }
    }
}

fn delivery(&Delivery { outcome, instance, repeats }: &Delivery, why: &str) -> Told {
    let run = instance.unwrap_or_default();
    let text = match (outcome, repeats) {
        (DeliveryOutcome::Accepted, None) => format!("a delivery started instance {run}"),
        (DeliveryOutcome::Accepted, Some(first)) => {
            format!("a replay of delivery {first} started instance {run}")
        }
        (_, Some(first)) => format!("a duplicate of delivery {first} started nothing"),
        (_, None) => format!("a delivery started nothing: {why}"),
    };
    let outcome = match outcome {
        DeliveryOutcome::Accepted => "accepted",
        DeliveryOutcome::Duplicate => "duplicate",
        DeliveryOutcome::BadSignature => "bad-signature",
        DeliveryOutcome::Disabled => "disabled",
        DeliveryOutcome::Invalid => "invalid",
        DeliveryOutcome::TooLarge => "too-large",
        DeliveryOutcome::NoRoom => "no-room",
    };
    let why = Some(why).filter(|why| !why.is_empty());
    told("delivery", text)
        .with("outcome", outcome)
        .with("instance", instance)
        .with("repeats", repeats)
        .with("message", why)
}

pub(super) fn message(
    event: &MessageEvent,
    mut name_of: impl FnMut(DefinitionId) -> Result<Text, Fault>,
) -> Result<Told, Fault> {
    use MessageEvent::*;
    let mut by = |definition: &DefinitionId, kind, lead: &str| {
        name_of(*definition).map(|name| told(kind, format!("{lead} `{name}`")).with("definition", &*name))
    };
    Ok(match event {
        Held { ttl_ms, queue, name, key, variables, .. } => {
            told("message-held", format!("message `{name}` is held for {}", span(*ttl_ms)))
                .with("name", &**name)
                .with("key", key.as_deref())
                .with("ttl", iso_span(*ttl_ms))
                .with("queue", *queue)
                .with_variables(", with", variables)
        }
        Claimed { definition, standing, key } => {
            let (standing, lead) = match standing {
                Standing::Pending => ("pending", "waits for a waiter of"),
                Standing::Guarded => ("guarded", "waits for room to start"),
                Standing::Joined => ("joined", "has joined an instance of"),
            };
            by(definition, "message-claimed", lead)?.with("standing", standing).with("key", key.as_deref())
        }
        Taken { definition, instance } => {
            by(definition, "message-taken", &format!("taken by instance {instance} of"))?
                .with("instance", *instance)
        }
        Dropped { definition } => by(definition, "message-dropped", "dropped, since no waiter came in")?,
        Released { definition } => by(definition, "message-released", "no longer kept for")?,
        Renewed {} => told("message-renewed", "its time to live begins again"),
        Expired {} => told("message-expired", "its time has run out"),
        Erased {} => told("erased", "its data is erased"),
        Gone {} => told("message-gone", "no longer held"),
    })
}

pub(super) fn receipt(event: &ReceiptEvent) -> Told {
    match event {
        ReceiptEvent::Issued { lasts_ms, .. } => {
            told("receipt-issued", format!("the answer is remembered for {}", span(*lasts_ms)))
                .with("lasts", iso_span(*lasts_ms))
        }
        ReceiptEvent::Erased {} => told("erased", "the words of its refusal are erased"),
    }
}

pub(super) fn store(event: &StoreEvent) -> Told {
    match event {
        StoreEvent::ClockCorrected { from_wall_ms } => {
            let from = due_time(Due::Wall(*from_wall_ms), Time::default());
            told("clock-corrected", format!("the wall clock was set back from {from}")).with("from", from)
        }
        StoreEvent::Checkpoint { state } => {
            told("checkpoint", format!("the journal is pruned up to position {}", state.anchor.position))
                .with("anchor", state.anchor.position)
        }
        StoreEvent::Restored { backup, .. } => {
            told("restored", format!("restored from a backup taken at position {backup}"))
                .with("backup", *backup)
        }
        StoreEvent::LongDowntime { excess_ms } => told(
            "long-downtime",
            format!("retention does not count {} of the downtime", span(excess_ms.unsigned_abs())),
        )
        .with("excess", iso_span(excess_ms.unsigned_abs())),
        StoreEvent::HooksRemembered { kinds } => {
            told("hooks-remembered", format!("the store is run with {}", kinds.names().join(", ")))
                .with("hooks", kinds.names())
        }
        StoreEvent::HooksBypassed { kinds } => {
            told("hooks-bypassed", format!("it was opened for changes without {}", kinds.names().join(", ")))
                .with("hooks", kinds.names())
        }
    }
}
