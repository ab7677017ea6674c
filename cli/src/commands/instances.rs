//! `list`, and the commands that repair one instance.

use anstyle::Style;
use anyhow::Result;
use perdure::request::Plain;
use perdure::{Engine, InstanceState, Request, Summary};

use super::show;
use crate::args::{Global, List};
use crate::json::{self, object};
use crate::output::{self, BAD, DIM, GOOD, NOTICE, PLAIN};
use crate::session::{Given, PAGE, visit};
use crate::table::{Table, cell, styled};

pub fn style(state: InstanceState) -> Style {
    match state {
        InstanceState::Active => PLAIN,
        InstanceState::Completed => GOOD,
        InstanceState::Suspended => NOTICE,
        InstanceState::Failed => BAD,
        _ => DIM,
    }
}

pub async fn list(global: &Global, filter: &List) -> Result<()> {
    let engine = global.list().await?;
    let page = |after| {
        engine
            .instances()
            .given(filter.state, |query, state| query.state(state))
            .given(filter.definition.as_ref(), |query, id| query.definition(id))
            .given(filter.key.as_ref(), |query, key| query.key(key))
            .given(filter.initiator.as_ref(), |query, user| query.initiator(user))
            .after(after)
            .limit(PAGE)
    };
    if global.json {
        return visit(page, |instance| instance.id, |instance| output::json(json::summary(&instance))).await;
    }
    let mut table = Table::new(["INSTANCE", "DEFINITION", "VERSION", "STATE", "KEY", "STARTED", "BY"]);
    let add =
        |Summary { id, definition, version, state, key, started, initiator, incidents, erased, .. }| {
            let state = match incidents {
                0 if erased => styled(style(state), format_args!("{state}, erased")),
                0 => styled(style(state), state),
                _ => styled(BAD, format_args!("{state}, {}", output::count(incidents, "incident"))),
            };
            let (key, started) = (key.unwrap_or_default(), output::time(started));
            table.row([
                cell(id),
                cell(definition),
                cell(version),
                state,
                cell(key),
                cell(started),
                cell(initiator.unwrap_or_default()),
            ]);
        };
    visit(page, |instance| instance.id, add).await?;
    table.finish("No instances.");
    Ok(())
}

pub async fn repair(
    global: &Global,
    id: u64,
    did: &str,
    request: impl FnOnce(&Engine) -> Request<Plain>,
) -> Result<()> {
    global
        .change(async |engine| global.signed(request(engine)).await.map_err(|error| global.explain(error)))
        .await?;
    global.answer(object! { instance: id }, format_args!("{did} instance {id}."));
    show::suggest_after_change(global, id).await
}

pub async fn fork(global: &Global, original: u64, position: u64) -> Result<()> {
    let fork = async |engine: &perdure::Engine| {
        Ok(engine.instance(global.signed(engine.fork(original, position)).await?).await?)
    };
    let fork = global.change(fork).await?;
    let (id, position) = (fork.id, fork.forked_from.map_or(position, |(_, position)| position));
    let sentence =
        format!("Forked instance {id} from instance {original} at position {position}. It is suspended.");
    global.answer(object! { instance: id, forked_from: original, at: position }, sentence);
    global.suggest(format_args!("resume {id}"));
    Ok(())
}
