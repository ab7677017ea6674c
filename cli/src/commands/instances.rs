//! `list`, and the commands that repair one instance.

use std::collections::BTreeSet;

use anstyle::Style;
use anyhow::Result;
use perdure::InstanceState;
use perdure_server::api::{Changed, Fork, Forked, ListInstances, Operation, SetVariables, Summary};

use super::show;
use crate::args::{Global, List, Set};
use crate::output::{self, BAD, DIM, GOOD, NOTICE, PLAIN};
use crate::table::{cell, styled};

pub fn style(state: InstanceState) -> Style {
    match state {
        InstanceState::Active => PLAIN,
        InstanceState::Completed => GOOD,
        InstanceState::Suspended => NOTICE,
        InstanceState::Failed => BAD,
        _ => DIM,
    }
}

pub async fn list(global: &Global, List { state, definition, key, initiator, incident }: List) -> Result<()> {
    let row =
        |Summary { id, definition, version, state, key, started, initiator, incidents, erased, .. }| {
            let state = match incidents {
                0 if erased => styled(style(state), format_args!("{state}, erased")),
                0 => styled(style(state), state),
                _ => styled(BAD, format_args!("{state}, {}", output::count(incidents as usize, "incident"))),
            };
            let (key, initiator) = (key.unwrap_or_default(), initiator.unwrap_or_default());
            [cell(id), cell(definition), cell(version), state, cell(key), cell(started), cell(initiator)]
        };
    let list = ListInstances { state, definition, key, initiator, incident, ..Default::default() };
    global
        .list(
            list,
            ["INSTANCE", "DEFINITION", "VERSION", "STATE", "KEY", "STARTED", "BY"],
            row,
            "No instances.",
        )
        .await
}

pub async fn repair(global: &Global, did: &str, repair: impl Operation<Answer = Changed>) -> Result<()> {
    let changed = global.tell(repair).await.map_err(|error| global.explain(error))?;
    global.answer(&changed, format_args!("{did} instance {}.", changed.instance));
    show::suggest_after_change(global, changed.instance).await
}

pub async fn set(global: &Global, Set { instance, node, token, variables }: Set) -> Result<()> {
    let did = node.as_ref().map_or("Set variables of".into(), |node| format!("Set locals at {node} of"));
    let variables = variables.json(global)?;
    let names = variables.fields().into_iter().map(|(name, _)| name).filter(|_| node.is_none()).collect();
    repair(global, &did, SetVariables { instance, node, token, variables }).await?;
    warn_of_hiding(global, instance, names).await
}

async fn warn_of_hiding(global: &Global, id: u64, names: BTreeSet<String>) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let mut hidden = BTreeSet::new();
    for locals in global.reading().await?.instance(id).await?.locals {
        let hiding = locals.variables.fields().into_iter().filter(|(name, _)| names.contains(name));
        hidden.extend(hiding.map(|(name, _)| (name, locals.node.clone())));
    }
    for (name, node) in hidden {
        let text = format!(
            "at `{node}` a local `{name}` hides the one that was set; to write it, add --node {}",
            output::quote(&node)
        );
        output::aside(format_args!("{} {}", output::paint(NOTICE, "warning:"), output::escape(text)));
    }
    Ok(())
}

pub async fn fork(global: &Global, fork: Fork) -> Result<()> {
    let forked @ Forked { instance, forked_from, forked_at: at } = global.tell(fork).await?;
    let sentence =
        format!("Forked instance {instance} from instance {forked_from} at position {at}. It is suspended.");
    global.answer(forked, sentence);
    global.suggest(format_args!("resume {instance}"));
    Ok(())
}
