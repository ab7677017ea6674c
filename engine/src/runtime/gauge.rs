//! Whether the store is past its `max_size`.
//!
//! A file keeps its length when it is pruned, so what counts is the pages in use. Only reading them all tells how many
//! there are, so between readings this goes by an estimate that errs upwards.

use perdure_store::{Batch, Snapshot};

/// Pages are at least half full, and a row has a few bytes beside its own.
const BYTES_IN_USE_PER_BYTE: u64 = 3;
/// It is read again only once this share of the limit has been added or removed.
const PRECISION: u64 = 64;

pub(super) struct Gauge {
    max_size: u64,
    estimate: u64,
    /// Added or removed since the last reading.
    changed: u64,
    is_exceeded: bool,
}

impl Gauge {
    pub fn new(max_size: u64, file_length: u64, store: &Snapshot) -> Self {
        let mut gauge = Self { max_size, estimate: file_length, changed: 0, is_exceeded: false };
        if file_length > max_size {
            gauge.read(store);
        }
        gauge
    }

    pub fn exceeded(&self) -> Option<u64> {
        self.is_exceeded.then_some(self.max_size)
    }

    pub fn count(&mut self, batch: &Batch, store: &Snapshot) {
        let records = batch.records.iter().map(|(_, bytes)| bytes.len());
        let rows = batch.rows.iter().filter_map(|(key, value)| Some(key.len() + value.as_ref()?.len()));
        let added = BYTES_IN_USE_PER_BYTE * records.chain(rows).sum::<usize>() as u64;
        self.estimate += added;
        // The sizes of the records that were removed are not known.
        self.changed += if !self.is_exceeded {
            added
        } else if batch.rewritten.is_empty() {
            0
        } else {
            self.max_size
        };
        if self.estimate > self.max_size && self.changed >= (self.max_size / PRECISION).max(1) {
            self.read(store);
        }
    }

    fn read(&mut self, store: &Snapshot) {
        match store.bytes_in_use() {
            Ok(bytes) => (self.estimate, self.is_exceeded) = (bytes, bytes > self.max_size),
            Err(error) => tracing::error!(%error, "the store's size cannot be measured"),
        }
        self.changed = 0;
    }
}
