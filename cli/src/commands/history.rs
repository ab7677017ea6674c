//! `history`: the records of an instance or a definition, as a story or as a scenario.

use std::path::Path;

use anstyle::Style;
use anyhow::Result;
use perdure::scenario::Written;
use perdure_server::api::{DefinitionHistory, Event, InstanceHistory, Record, WriteScenario};

use crate::args::{Global, History};
use crate::json::{self, object};
use crate::output::{self, BAD, BOLD, DIM, NOTICE, PLAIN, count, paint, quote};
use crate::table::{Table, cell, styled};

pub async fn history(global: &Global, of: &History) -> Result<()> {
    if let Some(id) = of.instance.filter(|_| of.as_scenario) {
        return as_scenario(global, id, of.out.as_deref()).await;
    }
    let mut table = Table::new(["POSITION", "TIME", "NODE", "WHAT HAPPENED"]);
    let (mut has_trouble, mut is_erased) = (false, false);
    let tell = |record: Record| {
        if global.json {
            return json::print(record);
        }
        has_trouble |= record.events.iter().any(|event| style(event) == BAD);
        is_erased |= record.erased;
        add(&mut table, &record, of.all);
    };
    let session = global.reading().await?;
    match (of.instance, of.definition.clone().unwrap_or_default()) {
        (Some(instance), _) => {
            session.visit(InstanceHistory { instance, ..Default::default() }, tell).await?
        }
        (None, definition) => {
            session.visit(DefinitionHistory { definition, ..Default::default() }, tell).await?
        }
    }
    if global.json {
        return Ok(());
    }
    table.finish("No records.");
    if let Some(id) = of.instance {
        global.suggest(format_args!("show {id} --at POSITION"));
        if has_trouble && !is_erased {
            global.suggest(format_args!("history {id} --as-scenario --out DIR   # to repeat it as a test"));
        }
    }
    Ok(())
}

fn add(table: &mut Table<4>, record: &Record, all: bool) {
    let mut stamp = Some((record.position.to_string(), record.time.to_string()));
    let mut row = |node: String, style, what: &str| {
        let (position, time) = stamp.take().unwrap_or_default();
        table.row([cell(position), styled(DIM, time), cell(node), styled(style, what)]);
    };
    if let Some(origin) = origin(record) {
        row(String::new(), BOLD, &origin);
    }
    // No record goes missing, since people look for positions here.
    let all = all || record.events.iter().all(|event| event.bookkeeping);

    for event in record.events.iter().filter(|event| all || !event.bookkeeping) {
        let (node, style) = (node(event), style(event));
        if all || style != PLAIN {
            // What went wrong is told whole, and its lines stay lines.
            let mut lines = event.text.trim_end().lines();
            row(node, style, lines.next().unwrap_or_default());
            lines.for_each(|line| row(String::new(), style, &format!("  | {}", line.replace('\t', "    "))));
        } else {
            row(node, style, &output::shorten(&event.text));
        }
    }
}

/// A modeler's ids say nothing, so a node's name comes with it.
fn node(event: &Event) -> String {
    let id = event.node.as_deref().unwrap_or_default();
    match event.node_name.as_deref().filter(|name| !name.eq_ignore_ascii_case(id)) {
        Some(name) => format!("{id} ({})", name.split_whitespace().collect::<Vec<_>>().join(" ")),
        None => id.into(),
    }
}

fn origin(record: &Record) -> Option<String> {
    let proof = if record.authenticated { "authenticated" } else { "claimed" };
    let actor = record.actor.as_ref().map(|actor| format!("by {actor} ({proof})"));
    let other = record.set_off_by.map(|instance| format!("from instance {instance}"));
    let who = actor
        .into_iter()
        .chain(other)
        .chain(record.erased.then(|| "data erased".into()))
        .collect::<Vec<_>>()
        .join(", ");
    match &record.reason {
        Some(reason) if who.is_empty() => Some(format!("reason: {reason}")),
        Some(reason) => Some(format!("{who}: {reason}")),
        None => Some(who).filter(|who| !who.is_empty()),
    }
}

fn style(event: &Event) -> Style {
    match &*event.kind {
        "incident-raised" | "step-failed" => BAD,
        "job-failed" | "job-interrupted" | "attempt-failed" | "error-raised" | "message-dropped"
        | "moved" | "start-skipped" => NOTICE,
        _ => PLAIN,
    }
}

async fn as_scenario(global: &Global, id: u64, folder: Option<&Path>) -> Result<()> {
    let written = Written::try_from(global.ask(WriteScenario { instance: id }).await?)?;
    let names: Vec<_> = written.definitions.iter().map(|(name, _)| name.as_str()).collect();
    let json = object! { instance: id, instances: written.instances, definitions: names };
    let Some(folder) = folder else {
        match global.json {
            true => json::print(json.with("text", &written.text)),
            false => written.text.lines().for_each(output::say),
        }
        let note = format!(
            "note: it deploys {}; --out DIR writes it with the stored files beside it",
            names.join(", ")
        );
        output::aside(paint(DIM, note));
        return Ok(());
    };
    let path = written.save(folder)?;
    let (path, instances) = (path.to_string_lossy(), count(written.instances.len(), "instance"));
    let sentence = format!("Wrote {path}, which repeats {instances}, and beside it {}.", names.join(", "));
    global.answer(json.with("scenario", &path), sentence);
    if !global.json {
        output::line(paint(DIM, format_args!("Next: perdure test {}", quote(&path))));
    }
    Ok(())
}
