//! `erase`, `prune`, `compact`, `rebuild` and `backup`.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use perdure::{ErrorKind, Rewrite};
use perdure_server::api::{Backup, Copied, Erase, Prune};
use serde::Serialize;

use crate::args::Global;
use crate::client::Client;
use crate::failure::refusal;
use crate::meter;
use crate::output::{self, DIM, NOTICE, count, escape, paint, quote, size};
use crate::session::{Place, Session};
use crate::stop::Stop;

pub async fn erase(global: &Global, instance: Option<u64>, key: Option<String>) -> Result<()> {
    let erased = global.tell(Erase { instance, key }).await?;
    let messages = count(erased.message_count as usize, "message");
    let and_messages = if erased.message_count == 0 { String::new() } else { format!(", and of {messages}") };
    let sentence = match &erased.instances[..] {
        [] if erased.message_count == 0 && instance.is_none() => {
            "Nothing has that key; it may be erased already.".into()
        }
        [] if erased.message_count == 0 => "Its data was erased already.".into(),
        [] => format!("Erased the data of {messages}."),
        [only] => format!("Erased the data of instance {only}{and_messages}."),
        all => format!("Erased the data of instances {}{and_messages}.", output::some_of(all)),
    };
    global.answer(erased, sentence);
    global.suggest("compact   # until then the bytes may lie in the file's free pages");
    Ok(())
}

pub async fn prune(global: &Global, older_than: Duration) -> Result<()> {
    let act = async |session: &Session| {
        let pruning = session.call_watched("pruning", Prune { older_than: older_than.into() });
        let pruned = Stop::listen()?.unless_stopped(pruning).await;
        pruned.context("stopped; what has been pruned stays so, and `prune` goes on from there")?
    };
    let pruned = global.change(act).await?;
    let (instances, records) =
        (count(pruned.instance_count as usize, "instance"), count(pruned.record_count as usize, "record"));
    global.answer(
        &pruned,
        match pruned.record_count {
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
    if pruned.record_count > 0 {
        global.suggest("compact   # to shrink the file; without it the space is used again");
    }
    Ok(())
}

pub async fn compact(global: &Global) -> Result<()> {
    let copied = rewrite(global, perdure::compact(&global.store), "compacting").await?;
    let (before, after) = (size(copied.bytes_before), size(copied.bytes));
    global.answer(&copied, format_args!("Compacted {} from {before} to {after}.", global.store.display()));
    global.suggest("verify");
    Ok(())
}

pub async fn rebuild(global: &Global) -> Result<()> {
    let copied = rewrite(global, perdure::rebuild(&global.store), "rebuilding").await?;
    let records = count(copied.records as usize, "record");
    global.answer(&copied, format_args!("Rebuilt the indexes and snapshots from {records}."));
    global.suggest("verify");
    Ok(())
}

async fn rewrite(global: &Global, rewrite: Rewrite, doing: &'static str) -> Result<Copied> {
    rewrite.progress(meter::watch(global, doing)).await.map(Copied::from).map_err(|error| match error.kind() {
        ErrorKind::Locked => refusal("unavailable", format_args!("{error}; stop that process first")),
        ErrorKind::Damaged => refusal("damaged", format_args!(
            "{error}; nothing has changed. `verify` tells more: `rebuild` mends an index, and only a backup a journal"
        )),
        _ => global.explain_opening(error),
    })
}

pub async fn backup(global: &Global, file: &Path) -> Result<()> {
    let copied = match &global.reading().await?.place {
        Place::File(engine) => engine.backup(file).progress(meter::watch(global, "backing up")).await?.into(),
        Place::Server(client) => download(client, file).await?,
    };
    let (name, records) = (file.to_string_lossy(), count(copied.records as usize, "record"));
    let sentence = format!(
        "Wrote {name}: {records} up to position {}, {}.",
        copied.head.0.position(),
        size(copied.bytes)
    );
    global.answer(Named { copied: &copied, file: &name }, sentence);
    if !global.json {
        output::line(paint(
            DIM,
            format_args!("Next: perdure --store {} verify --head {}", quote(&name), copied.head),
        ));
    }
    Ok(())
}

#[derive(Serialize)]
struct Named<'a> {
    #[serde(flatten)]
    copied: &'a Copied,
    file: &'a str,
}

/// It gets its name only once it is whole and on disk.
async fn download(client: &Client, file: &Path) -> Result<Copied> {
    let name = file.display();
    ensure!(
        file.symlink_metadata().is_err(),
        "{name}: it exists, and a backup overwrites nothing; give the name of a new file"
    );
    let cannot_write = || format!("cannot write {name}");
    let whole = std::path::absolute(file).with_context(cannot_write)?;
    let folder = whole.parent().with_context(cannot_write)?;
    let mut hidden = tempfile::NamedTempFile::new_in(folder).with_context(cannot_write)?;
    let mut response = client.open(Backup {}, &Default::default()).await?;
    let copied = Copied::of(response.headers()).context("the answer is not that of `perdure serve`")?;
    while let Some(chunk) = response.chunk().await.with_context(|| client.broken_off())? {
        hidden.write_all(&chunk).with_context(cannot_write)?;
    }
    ensure!(hidden.as_file().metadata()?.len() == copied.bytes, client.broken_off());
    hidden.as_file().sync_all().with_context(cannot_write)?;
    hidden.persist_noclobber(&whole).with_context(cannot_write)?;
    std::fs::File::open(folder).and_then(|folder| folder.sync_all()).with_context(cannot_write)?;
    Ok(copied)
}
