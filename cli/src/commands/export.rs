//! `export`: the journal, or an event log, on standard output.

use std::io::IsTerminal;

use anyhow::Result;
use perdure::ExportFormat;

use crate::args::{Export, Format, Global};
use crate::meter;
use crate::output::{self, Document};
use crate::session::Given;

pub async fn export(global: &Global, of: &Export) -> Result<()> {
    let format = if of.csv || of.format == Format::Csv { ExportFormat::Csv } else { ExportFormat::JsonLines };
    let engine = global.list().await?;
    // On a terminal the lines themselves show that it goes on.
    let watch = (!std::io::stdout().is_terminal()).then(|| meter::watch(global, "exporting"));
    let written = engine
        .export(Document)
        .format(format)
        .given(of.instance, |query, id| query.instance(id))
        .given(watch, |query, watch| query.progress(watch))
        .await;
    if !output::is_closed() {
        written?;
    }

    Ok(())
}
