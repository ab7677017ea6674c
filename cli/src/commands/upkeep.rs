//! `erase`, `prune`, `compact`, `rebuild` and `backup`.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use perdure::{Copied, Engine, ErrorKind, Rewrite};

use crate::args::Global;
use crate::json::{Object, object};
use crate::meter;
use crate::output::{self, DIM, NOTICE, count, escape, paint, quote, size};

pub async fn erase(global: &Global, instance: Option<u64>, key: Option<String>) -> Result<()> {
    let request = |engine: &Engine| match instance {
        Some(instance) => engine.erase(instance),
        None => engine.erase_key(key.unwrap_or_default()),
    };
    let erased = global.change(async |engine| Ok(global.signed(request(engine)).await?)).await?;
    let messages = count(erased.messages as usize, "message");
    let and_messages = if erased.messages == 0 { String::new() } else { format!(", and of {messages}") };
    let sentence = match &erased.instances[..] {
        [] if erased.messages == 0 => "Its data was erased already.".into(),
        [] => format!("Erased the data of {messages}."),
        [only] => format!("Erased the data of instance {only}{and_messages}."),
        all => format!("Erased the data of instances {}{and_messages}.", output::some_of(all)),
    };
    global.answer(object! { instances: erased.instances, messages: erased.messages }, sentence);
    global.suggest("compact   # until then the bytes may lie in the file's free pages");
    Ok(())
}

pub async fn prune(global: &Global, older_than: Duration) -> Result<()> {
    let pruned = global
        .write(Engine::builder().create(false), async |engine, stop| {
            let pruning = global.signed(engine.prune(older_than)).progress(meter::watch(global, "pruning"));
            let pruned = stop.unless_stopped(pruning.into_future()).await;
            Ok(pruned.context("stopped; what has been pruned stays so, and `prune` goes on from there")??)
        })
        .await?;
    let (instances, records) =
        (count(pruned.instances as usize, "instance"), count(pruned.records as usize, "record"));
    global.answer(
        object! { instances: pruned.instances, records: pruned.records, held_by: pruned.held_by },
        match pruned.records {
            0 if pruned.held_by.is_none() => "Nothing that has ended is so old.".into(),
            _ => format!("Pruned {instances}, and {records} in all."),
        },
    );
    if let Some(listener) = &pruned.held_by {
        output::aside(format_args!(
            "{} the listener `{}` has yet to hear of what comes next; run its program, or have that forget it",
            paint(NOTICE, "warning:"),
            escape(listener)
        ));
    }
    if pruned.records > 0 {
        global.suggest("compact   # to shrink the file; without it the space is used again");
    }
    Ok(())
}

pub async fn compact(global: &Global) -> Result<()> {
    let copied = rewrite(global, perdure::compact(&global.store), "compacting").await?;
    let (before, after) = (size(copied.bytes_before), size(copied.bytes));
    global.answer(
        as_json(&copied),
        format_args!("Compacted {} from {before} to {after}.", global.store.display()),
    );
    global.suggest("verify");
    Ok(())
}

pub async fn rebuild(global: &Global) -> Result<()> {
    let copied = rewrite(global, perdure::rebuild(&global.store), "rebuilding").await?;
    let records = count(copied.records as usize, "record");
    global.answer(as_json(&copied), format_args!("Rebuilt the indexes and snapshots from {records}."));
    global.suggest("verify");
    Ok(())
}

async fn rewrite(global: &Global, rewrite: Rewrite, doing: &'static str) -> Result<Copied> {
    rewrite.progress(meter::watch(global, doing)).await.map_err(|error| match error.kind() {
        ErrorKind::Locked => anyhow!("{error}; stop that process first"),
        ErrorKind::Damaged => anyhow!(
            "{error}; nothing has changed. `verify` tells more: `rebuild` mends an index, and only a backup a journal"
        ),
        _ => global.explain_opening(error),
    })
}

pub async fn backup(global: &Global, file: &Path) -> Result<()> {
    let copied = global.read().await?.backup(file).progress(meter::watch(global, "backing up")).await?;
    let (name, records) = (file.to_string_lossy(), count(copied.records as usize, "record"));
    let sentence =
        format!("Wrote {name}: {records} up to position {}, {}.", copied.head.position(), size(copied.bytes));
    global.answer(as_json(&copied).with("file", &name), sentence);
    if !global.json {
        output::line(paint(
            DIM,
            format_args!("Next: perdure --store {} verify --head {}", quote(&name), copied.head),
        ));
    }
    Ok(())
}

fn as_json(copied: &Copied) -> Object {
    object! {
        records: copied.records,
        head: copied.head.to_string(),
        bytes_before: copied.bytes_before,
        bytes: copied.bytes,
    }
}
