//! `trigger`: what starts a pipeline, and an operator's switches on it.

use anyhow::Result;
use perdure_server::api::{ListTriggers, ShowDefinition, SwitchTrigger};

use crate::args::{Global, TriggerAction};
use crate::json;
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
    let session = global.reading().await?;
    let triggers = session.call(ListTriggers { definition: id.into() }).await?.triggers;
    if global.json {
        triggers.iter().for_each(json::print);
        return Ok(());
    }
    let mut table = Table::new(["TRIGGER", "KIND", "STATE", "ON", "NEXT"]);
    for trigger in triggers {
        let state = if trigger.enabled { styled(GOOD, "enabled") } else { styled(NOTICE, "disabled") };
        let (on, next) =
            (trigger.name.unwrap_or_default(), trigger.due.map(|time| time.to_string()).unwrap_or_default());
        table.row([cell(trigger.id), cell(trigger.kind), state, cell(on), cell(next)]);
    }
    table.finish("No triggers.");
    if !session.call(ShowDefinition { definition: id.into() }).await?.enabled {
        global.suggest(format_args!(
            "enable {}   # the pipeline is disabled, so no trigger starts it",
            output::quote(id)
        ));
    }
    Ok(())
}

async fn switch(global: &Global, id: &str, trigger: &str, enabled: bool) -> Result<()> {
    let switched =
        global.tell(SwitchTrigger { definition: id.into(), trigger: trigger.into(), enabled }).await?;
    let state = if enabled { "enabled" } else { "disabled" };
    global.answer(switched, format_args!("The trigger {trigger} of {id} is {state}."));
    Ok(())
}
