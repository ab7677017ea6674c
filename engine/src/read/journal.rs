//! The journal in its own order, across all instances and definitions.

use std::collections::BTreeMap;

use perdure_graph::Error as Failure;
use perdure_journal::Stream;

use super::history::record;
use super::{Page, Reading};
use crate::Record;

/// A record, and whose it is. One with neither an instance nor a definition is of a message, a receipt or the store.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct JournalEntry {
    /// Set if it is of an instance's history.
    pub instance: Option<u64>,
    /// Set if it is of a definition's history.
    pub definition: Option<String>,
    /// As a history has it.
    pub record: Record,
}

impl Reading {
    pub fn journal(&mut self, page: Page) -> Result<Vec<JournalEntry>, Failure> {
        // Each stream is replayed once, however many of its records the page has.
        let mut streams = BTreeMap::new();
        for (position, stream) in self.reader.streams_after(page.after, page.limit)? {
            streams.entry(stream).or_insert((position, 0)).1 += 1;
        }
        let mut entries = Vec::new();
        for (stream, (first, count)) in streams {
            let (instance, definition) = match stream {
                Stream::Instance(id) => (Some(id), None),
                Stream::Definition(id) => (None, Some(self.reader.definition_by_id(id)?.name.to_string())),
                _ => (None, None),
            };
            let records = self.reader.history(stream, first - 1, count)?.into_iter().map(record);
            entries.extend(records.map(|record| JournalEntry {
                instance,
                definition: definition.clone(),
                record,
            }));
        }
        entries.sort_by_key(|entry| entry.record.position);
        Ok(entries)
    }
}
