//! `export`: the journal, or an event log, on standard output.

use std::io::{IsTerminal, Write};

use anyhow::{Context, Result};
use perdure_server::api;

use crate::args::{Export, Format, Global};
use crate::client::Client;
use crate::global::Given;
use crate::meter;
use crate::output::{self, Document};
use crate::session::Place;

pub async fn export(global: &Global, of: &Export) -> Result<()> {
    let format = if of.format == Format::Csv { api::Format::Csv } else { api::Format::Jsonl };
    let (export, session) =
        (api::Export { instance: of.instance, format: Some(format) }, global.reading().await?);
    let written = match &session.place {
        Place::Server(client) => download(client, export).await,
        Place::File(engine) => {
            // On a terminal the lines themselves show that it goes on.
            let watch = (!std::io::stdout().is_terminal()).then(|| meter::watch(global, "exporting"));
            let query = export.write(engine, Document).given(watch, |query, watch| query.progress(watch));
            query.await.map(drop).map_err(Into::into)
        }
    };
    session.warn_of_damage();
    if output::is_closed() { Ok(()) } else { written }
}

/// Whole lines only, so that no character is cut in two, and an export that is broken off ends on a record.
async fn download(client: &Client, export: api::Export) -> Result<()> {
    let (mut response, mut line) = (client.open(export, &Default::default()).await?, Vec::new());
    while let Some(chunk) = response.chunk().await.with_context(|| client.broken_off())? {
        let (ended, begun) =
            chunk.split_at(chunk.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1));
        if !ended.is_empty() {
            line.extend_from_slice(ended);
            Document.write_all(&std::mem::take(&mut line))?;
        }
        line.extend_from_slice(begun);
    }
    Ok(Document.write_all(&line)?)
}
