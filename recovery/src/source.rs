//! Where records and rows are read from.

use std::ops::ControlFlow;

use perdure_graph::index::Key;
use perdure_graph::{Fault, Index};
use perdure_journal::Position;
use perdure_store::{Error, Snapshot};

pub(crate) const RECORDS_PER_PAGE: usize = 256;

pub(crate) type Page = Vec<(Position, Vec<u8>)>;

/// A commit of the store, or one with a writer's staged changes over it.
pub trait Source: Index {
    fn record(&self, position: Position) -> Result<Option<Vec<u8>>, Fault>;

    fn row(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Fault>;
    /// Whether its last commit has no record.
    fn is_blank(&self) -> Result<bool, Fault>;
}

pub struct Committed(pub Snapshot);

impl Committed {
    /// The next records after a position. Whoever goes through the whole journal holds only so many at a time.
    pub(crate) fn page(&self, after: Position) -> Result<Page, Fault> {
        self.0.records(after, RECORDS_PER_PAGE).map_err(fault_of)
    }
}

pub fn fault_of(error: Error) -> Fault {
    match error {
        Error::Damaged(cause) => Fault::Damaged(cause),
        other => Fault::Io(other.to_string()),
    }
}

impl Index for Committed {
    fn scan(&self, prefix: &[u8], from: &[u8], limit: usize) -> Result<Vec<Key>, Fault> {
        let mut keys = Vec::new();
        let collect = |key: &[u8]| {
            keys.push(key.into());
            if keys.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        if limit > 0 {
            self.0.scan_keys(prefix, from, collect).map_err(fault_of)?;
        }
        Ok(keys)
    }
}

impl Source for Committed {
    fn is_blank(&self) -> Result<bool, Fault> {
        Ok(self.0.records(0, 1).map_err(fault_of)?.is_empty())
    }

    fn record(&self, position: Position) -> Result<Option<Vec<u8>>, Fault> {
        self.0.record(position).map_err(fault_of)
    }

    fn row(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Fault> {
        self.0.row(key).map_err(fault_of)
    }
}
