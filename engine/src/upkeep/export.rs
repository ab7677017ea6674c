//! Writing the journal out, a line at a time.

use std::io::{self, Write};

use perdure_graph::Error as Failure;
use perdure_journal::Stream;
use perdure_recovery::{EVENT_LOG_HEADING, Filter};

use super::spool::Spool;
use crate::progress::Watcher;
use crate::read::{Page, Reading};

/// What an [export](crate::Engine::export) is written as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExportFormat {
    /// A line for each record, with the bytes from which the hash chain can be checked.
    #[default]
    JsonLines,
    /// An event log for process mining: a row for each completed activity.
    Csv,
}

/// See [`Engine::export`](crate::Engine::export).
pub struct Export {
    pub(crate) out: Box<dyn Write + Send>,
    pub(crate) instance: Option<u64>,
    pub(crate) format: ExportFormat,
    pub(crate) watcher: Watcher,
}

impl Reading {
    /// How many records or rows there were, and what is left to write of them; or why the writer took no more.
    pub fn export(&mut self, export: Export) -> Result<io::Result<(u64, Spool)>, Failure> {
        let Export { out, instance, format, mut watcher } = export;
        if let Some(id) = instance
            && !self.reader.has(Stream::Instance(id))?
        {
            return Err(self.no_instance(id)?.into());
        }
        let mut out = match Spool::before(out) {
            Ok(spool) => spool,
            Err(error) => return Ok(Err(error)),
        };
        let heading = if format == ExportFormat::Csv { EVENT_LOG_HEADING } else { "" };
        let mut written = out.push(heading).map(|()| 0);
        let mut write = |line: &str, done, total| {
            if let Ok(count) = written {
                written = out.push(line).map(|()| count + 1);
            }
            watcher.tell(done, total);
            written.is_ok()
        };
        let read = match (format, instance) {
            (ExportFormat::JsonLines, None) => self.reader.export_store(&mut write).map_err(Failure::from),
            (ExportFormat::JsonLines, Some(id)) => {
                self.reader.export_instance(id, &mut write).map_err(Failure::from)
            }
            (ExportFormat::Csv, None) => self.whole_event_log(&mut write),
            (ExportFormat::Csv, Some(id)) => self
                .reader
                .event_log(id)
                .map(|rows| _ = rows.iter().all(|row| write(row, 1, 1)))
                .map_err(Failure::from),
        };
        if let Err(failure) = read {
            // All that came before the damage is written.
            let _ = out.finish();
            return Err(failure);
        }
        Ok(written.map(|count| (count, out)))
    }

    fn whole_event_log(&mut self, write: &mut dyn FnMut(&str, u64, u64) -> bool) -> Result<(), Failure> {
        let (total, mut after) = (self.reader.tip()?.counters.instance, 0);
        loop {
            let ids = self.reader.instances(Filter::default(), after, Page::FIRST.limit)?;
            let Some(last) = ids.last() else { return Ok(()) };
            after = *last;
            for id in ids {
                let rows = self.reader.event_log(id);
                let rows = self.unless_damaged(|| format!("instance {id}"), rows)?;
                if !rows.iter().flatten().all(|row| write(row, id, total)) {
                    return Ok(());
                }
            }
        }
    }
}
