//! `trigger`: what starts a pipeline, and an operator's switches on it.

use anyhow::Result;
use perdure::Engine;

use crate::args::{Global, TriggerAction};
use crate::json::{self, object};
use crate::output::{self, GOOD, NOTICE};
use crate::table::{Table, cell, styled};

pub async fn act(global: &Global, action: TriggerAction) -> Result<()> {
    match action {
        TriggerAction::List { id } => list(global, &id).await,
        TriggerAction::Enable { id, trigger } => switch(global, &id, &trigger, true).await,
        TriggerAction::Disable { id, trigger } => switch(global, &id, &trigger, false).await,
    }
}

async fn list(global: &Global, id: &str) -> Result<()> {
    let engine = global.read().await?;
    let triggers = engine.triggers(id).await?;
    if global.json {
        triggers.iter().map(json::trigger).for_each(output::json);
        return Ok(());
    }
    let mut table = Table::new(["TRIGGER", "KIND", "STATE", "ON", "NEXT"]);
    for trigger in triggers {
        let state = if trigger.enabled { styled(GOOD, "enabled") } else { styled(NOTICE, "disabled") };
        let (on, next) =
            (trigger.name.unwrap_or_default(), trigger.due.map(output::time).unwrap_or_default());
        table.row([cell(trigger.id), cell(trigger.kind), state, cell(on), cell(next)]);
    }
    table.finish("No triggers.");
    if engine.definitions().await?.iter().any(|definition| definition.id == id && !definition.enabled) {
        global.suggest(format_args!(
            "enable {}   # the pipeline is disabled, so no trigger starts it",
            output::quote(id)
        ));
    }
    Ok(())
}

async fn switch(global: &Global, id: &str, trigger: &str, enabled: bool) -> Result<()> {
    let act = async |engine: &Engine| {
        let request =
            if enabled { engine.enable_trigger(id, trigger) } else { engine.disable_trigger(id, trigger) };
        Ok(global.signed(request).await?)
    };
    global.change(act).await?;
    let state = if enabled { "enabled" } else { "disabled" };
    let json = object! { definition: id, trigger: trigger, enabled: enabled };
    global.answer(json, format_args!("The trigger {trigger} of {id} is {state}."));
    Ok(())
}
