//! `cc`: copies of instances.

use anyhow::Result;
use clap::error::ErrorKind;
use perdure::{CarbonCopy, Engine};

use super::instances;
use crate::args::{Cc, CcAction, Global, exit_at_misuse};
use crate::json::{self, object};
use crate::output::{self, DIM, NOTICE, quote};
use crate::session::{PAGE, visit};
use crate::table::{Cell, Table, cell, styled};

pub async fn act(global: &Global, Cc { instance, to, action }: Cc) -> Result<()> {
    match (instance, to.is_empty(), action) {
        (Some(instance), false, None) => send(global, instance, &to).await,
        (None, true, Some(CcAction::List { user, unread })) => {
            list(global, global.user(user.as_deref()), unread).await
        }
        (None, true, Some(CcAction::Read { instance })) => read(global, instance).await,
        _ => exit_at_misuse(
            ErrorKind::ArgumentConflict,
            "expected `cc INSTANCE --to USER…`, `cc list` or `cc read INSTANCE`",
        ),
    }
}

async fn send(global: &Global, id: u64, to: &[String]) -> Result<()> {
    let act = async |engine: &Engine| {
        global.signed(engine.copy(id, to)).await?;
        Ok(engine.instance(id).await?.copies)
    };
    let users: Vec<_> = global.change(act).await?.into_iter().map(|copy| copy.user).collect();
    let names = if users.is_empty() { "nobody".into() } else { output::shorten(&users.join(", ")) };
    global
        .answer(object! { instance: id, copies: users }, format_args!("Instance {id} is copied to {names}."));
    if let Some(user) = to.iter().map(|user| user.trim()).find(|user| !user.is_empty()) {
        global.suggest(format_args!("cc list --for {}", quote(user)));
    }
    Ok(())
}

async fn list(global: &Global, user: &str, unread_only: bool) -> Result<()> {
    let engine = global.list().await?;
    let page = |after| engine.copies(user).unread(unread_only).after(after).limit(PAGE);
    if global.json {
        return visit(page, |copy| copy.instance, |copy| output::json(json::copy(&copy))).await;
    }
    let mut table = Table::new(["INSTANCE", "DEFINITION", "STATE", "INITIATOR", "SENT", "COPY"]);
    let add = |copy: CarbonCopy| {
        table.row([
            cell(copy.instance),
            cell(&copy.definition),
            styled(instances::style(copy.state), copy.state),
            cell(copy.initiator.as_deref().unwrap_or_default()),
            cell(output::time(copy.sent)),
            describe_reading(&copy),
        ]);
    };
    visit(page, |copy| copy.instance, add).await?;
    table.finish(if unread_only { "No unread copies." } else { "No copies." });
    Ok(())
}

pub fn describe_reading(copy: &CarbonCopy) -> Cell {
    if copy.read { styled(DIM, "read") } else { styled(NOTICE, "unread") }
}

async fn read(global: &Global, id: u64) -> Result<()> {
    if global.actor.is_none() {
        exit_at_misuse(ErrorKind::MissingRequiredArgument, "say whose copy it is, with --actor NAME");
    }
    global.change(async |engine| Ok(global.signed(engine.mark_read(id)).await?)).await?;
    global.answer(object! { instance: id }, format_args!("Marked the copy of instance {id} as read."));
    Ok(())
}
