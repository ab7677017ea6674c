//! `cc`: copies of instances.

use anyhow::Result;
use clap::error::ErrorKind;
use perdure_server::api::{CarbonCopy, ListCopies, MarkRead, SendCopies};

use super::instances;
use crate::args::{Cc, CcAction, Global, exit_at_misuse};
use crate::output::{self, DIM, NOTICE, quote};
use crate::table::{Cell, cell, styled};

pub async fn act(global: &Global, Cc { instance, to, action }: Cc) -> Result<()> {
    match (instance, to.is_empty(), action) {
        (Some(instance), false, None) => send(global, instance, &to).await,
        (None, true, Some(CcAction::List { user, unread })) => list(global, global.user(user), unread).await,
        (None, true, Some(CcAction::Read { instance })) => read(global, instance).await,
        _ => exit_at_misuse(
            ErrorKind::ArgumentConflict,
            "expected `cc INSTANCE --to USER…`, `cc list` or `cc read INSTANCE`",
        ),
    }
}

async fn send(global: &Global, id: u64, to: &[String]) -> Result<()> {
    let copied = global.tell(SendCopies { instance: id, to: to.into() }).await?;
    let users = &copied.users;
    let names = if users.is_empty() { "nobody".into() } else { output::shorten(&users.join(", ")) };
    global.answer(&copied, format_args!("Instance {id} is copied to {names}."));
    if let Some(user) = to.iter().map(|user| user.trim()).find(|user| !user.is_empty()) {
        global.suggest(format_args!("cc list --for {}", quote(user)));
    }
    Ok(())
}

async fn list(global: &Global, user: Option<String>, unread: bool) -> Result<()> {
    let row = |copy: CarbonCopy| {
        [
            cell(copy.instance),
            cell(&copy.definition),
            styled(instances::style(copy.state), copy.state),
            cell(copy.initiator.as_deref().unwrap_or_default()),
            cell(copy.sent),
            describe_reading(&copy),
        ]
    };
    let heading = ["INSTANCE", "DEFINITION", "STATE", "INITIATOR", "SENT", "COPY"];
    let otherwise = if unread { "No unread copies." } else { "No copies." };
    global.list(ListCopies { user, unread, ..Default::default() }, heading, row, otherwise).await
}

pub fn describe_reading(copy: &CarbonCopy) -> Cell {
    if copy.read { styled(DIM, "read") } else { styled(NOTICE, "unread") }
}

async fn read(global: &Global, id: u64) -> Result<()> {
    if global.actor.is_none() && !global.has_token() {
        exit_at_misuse(ErrorKind::MissingRequiredArgument, "say whose copy it is, with --actor NAME");
    }
    let marked = global.tell(MarkRead { instance: id }).await?;
    global.answer(marked, format_args!("Marked the copy of instance {id} as read."));
    Ok(())
}
