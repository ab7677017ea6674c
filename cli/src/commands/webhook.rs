//! `webhook`: a pipeline's token and secret, and what has been delivered to it.

use std::io::{IsTerminal, Read};

use anyhow::{Context, Result, ensure};
use perdure::DeliveryOutcome;
use perdure_server::api::{
    ClearWebhookSecret, Delivery, ListDeliveries, ReplayDelivery, RotateWebhook, SetWebhookSecret,
    ShowWebhook, Webhook,
};

use super::show;
use crate::args::{Global, WebhookAction, exit_at_misuse};
use crate::json;
use crate::output::{self, BAD, DIM, GOOD, NOTICE};
use crate::table::{Table, cell, styled};

/// Far more than any secret has. Reading stops there, so that an endless stream cannot fill memory.
const MOST_SECRET_BYTES: usize = 64 << 10;

pub async fn act(global: &Global, action: WebhookAction) -> Result<()> {
    match action {
        WebhookAction::Show { id } => print(global, &global.ask(ShowWebhook { definition: id }).await?),
        WebhookAction::Rotate { id } => {
            let webhook = global.tell(RotateWebhook { definition: id }).await?;
            if !global.json {
                let what = if webhook.has_own_secret { "address" } else { "address and secret" };
                output::say(format_args!("The old token no longer works. Give senders the new {what}."));
            }
            print(global, &webhook);
        }
        WebhookAction::Secret { id, clear: true, .. } => {
            let webhook = global.tell(ClearWebhookSecret { definition: id.clone() }).await?;
            global.answer(webhook, format_args!("The secret of the webhook of {id} is its token."));
        }
        WebhookAction::Secret { id, secret, .. } => {
            let secret = secret.filter(|secret| secret != "-").map_or_else(read_secret, Ok)?;
            let webhook = global.tell(SetWebhookSecret { definition: id.clone(), secret }).await?;
            global.answer(webhook, format_args!("The webhook of {id} has a new secret."));
        }
        WebhookAction::Deliveries { id } => deliveries(global, id).await?,
        WebhookAction::Replay { id, delivery } => {
            let replayed = global.tell(ReplayDelivery { definition: id.clone(), delivery }).await?;
            let which =
                delivery.map_or("the last accepted delivery".into(), |number| format!("delivery {number}"));
            global.answer(
                &replayed,
                format_args!("Started instance {} of {id} from {which}.", replayed.instance),
            );
            show::suggest_after_change(global, replayed.instance).await?;
        }
    }
    Ok(())
}

fn print(global: &Global, webhook: &Webhook) {
    if global.json {
        return json::print(webhook);
    }
    let server = global.server.as_deref().unwrap_or_default().trim_end_matches('/');
    let state = webhook.message.as_ref().map_or(styled(GOOD, "enabled"), |why| styled(NOTICE, why));
    let mut table = Table::indented();
    output::say(format_args!("The webhook {} of {}", webhook.trigger, webhook.definition));
    table.row([styled(DIM, "state"), state]);
    table.row([styled(DIM, "token"), cell(&webhook.token)]);
    table.row([styled(DIM, "POST to"), cell(format_args!("{server}{}", webhook.path))]);
    table.row([styled(DIM, "secret"), cell(if webhook.has_own_secret { "its own" } else { "the token" })]);
    table.print();
    global.suggest(format_args!("webhook deliveries {}", output::quote(&webhook.definition)));
}

/// Without the line break that `echo` or an editor adds.
fn read_secret() -> Result<String> {
    if std::io::stdin().is_terminal() {
        exit_at_misuse(
            clap::error::ErrorKind::MissingRequiredArgument,
            "give the secret on standard input or as an argument, or give --clear",
        );
    }
    let mut bytes = Vec::new();
    let read = std::io::stdin().take(MOST_SECRET_BYTES as u64 + 1).read_to_end(&mut bytes);
    read.context("cannot read the secret from standard input")?;
    ensure!(
        bytes.len() <= MOST_SECRET_BYTES,
        "the secret is longer than the limit of {MOST_SECRET_BYTES} bytes"
    );
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "expected the secret as text, found bytes that are no UTF-8");
    let secret = text.trim_end_matches(['\r', '\n']);
    ensure!(
        !secret.is_empty(),
        "standard input has no secret; give it there or as an argument, or give --clear"
    );
    Ok(secret.into())
}

async fn deliveries(global: &Global, definition: String) -> Result<()> {
    let row = |Delivery { number, time, outcome, id, instance, repeats, message, replayable }| {
        let (style, note) = match (outcome, repeats) {
            (DeliveryOutcome::Accepted, _) if !replayable => (GOOD, "its payload is erased or pruned".into()),
            (DeliveryOutcome::Accepted, Some(first)) => (GOOD, format!("a replay of {first}")),
            (DeliveryOutcome::Accepted, None) => (GOOD, String::new()),
            (_, Some(first)) => (DIM, format!("of {first}")),
            (_, None) => (BAD, message.unwrap_or_default()),
        };
        let (id, instance) = (output::shorten(&id.unwrap_or_default()), instance.map(|id| id.to_string()));
        [
            cell(number),
            cell(time),
            styled(style, outcome),
            cell(id),
            cell(instance.unwrap_or_default()),
            cell(note),
        ]
    };
    let heading = ["DELIVERY", "TIME", "OUTCOME", "ID", "INSTANCE", "NOTE"];
    global.list(ListDeliveries { definition, ..Default::default() }, heading, row, "No deliveries.").await
}
