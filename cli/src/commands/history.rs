//! `history`: the records of an instance or a definition.

use anyhow::Result;
use perdure::Record;

use crate::args::{Global, History};
use crate::json;
use crate::output::{self, BAD, DIM, PLAIN};
use crate::session::{PAGE, visit};
use crate::table::{Table, cell, styled};

pub async fn history(global: &Global, of: &History) -> Result<()> {
    let engine = global.read().await?;
    let page = |after| {
        let query = match of.instance {
            Some(id) => engine.history(id),
            None => engine.definition_history(of.definition.as_deref().unwrap_or_default()),
        };
        query.after(after).limit(PAGE)
    };
    if global.json {
        return visit(page, |record| record.position, |record| output::json(json::record(&record))).await;
    }
    let mut table = Table::new(["POSITION", "TIME", "NODE", "WHAT HAPPENED"]);
    visit(page, |record| record.position, |record| add(&mut table, &record)).await?;
    table.finish("No records.");
    if let Some(id) = of.instance {
        global.suggest(format_args!("show {id} --at POSITION"));
    }
    Ok(())
}

fn add(table: &mut Table<4>, record: &Record) {
    let origin = match (&record.actor, &record.reason) {
        (Some(actor), Some(reason)) => Some(format!("by {actor}: {reason}")),
        (Some(actor), None) => Some(format!("by {actor}")),
        (None, reason) => reason.as_ref().map(|reason| format!("reason: {reason}")),
    };
    let events = record.events.iter().map(|event| {
        let style = if event.kind == "incident-raised" { BAD } else { PLAIN };
        (event.node.as_deref().unwrap_or_default(), styled(style, output::shorten(&event.text)))
    });
    let mut stamp = Some((record.position.to_string(), output::time(record.time)));
    for (node, what) in origin.map(|origin| ("", styled(DIM, origin))).into_iter().chain(events) {
        let (position, time) = stamp.take().unwrap_or_default();
        table.row([cell(position), styled(DIM, time), cell(node), what]);
    }
}
