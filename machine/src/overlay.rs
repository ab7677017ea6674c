//! The store as of its last commit, with the next batch laid over it.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::ops::{Bound, ControlFlow};

use perdure_graph::index::Key;
use perdure_graph::{Fault, Index};
use perdure_journal::Position;
use perdure_recovery::{Source, fault_of};
use perdure_store::{Batch, Snapshot};

/// Counts can be made again, so past this many they are forgotten.
const MOST_COUNTS: usize = 16_384;

#[derive(Default)]
pub(crate) struct Overlay {
    /// None after a commit has failed.
    pub committed: Option<Snapshot>,
    records: Vec<(Position, Vec<u8>)>,
    record_bytes: usize,
    /// None removes a record.
    rewritten: BTreeMap<Position, Option<Vec<u8>>>,
    /// None removes a committed row.
    rows: BTreeMap<Key, Option<Vec<u8>>>,
    /// What the current command has staged.
    undo: Vec<(Key, bool)>,
    /// How many rows begin with each prefix that has been asked about, by the prefix's length.
    counts: BTreeMap<usize, HashMap<Vec<u8>, u64>>,
}

impl Overlay {
    pub fn over(snapshot: Snapshot) -> Self {
        Self { committed: Some(snapshot), ..Self::default() }
    }

    pub fn staged_bytes(&self) -> usize {
        self.record_bytes
    }

    pub fn is_staged(&self, key: &Key) -> bool {
        self.rows.contains_key(key)
    }

    pub fn append(&mut self, position: Position, bytes: Vec<u8>) {
        self.record_bytes += bytes.len();
        self.records.push((position, bytes));
    }

    /// Writes a row that has a value. This cannot be undone.
    pub fn put(&mut self, (key, value): (Key, Vec<u8>)) {
        self.rows.insert(key, Some(value));
    }

    /// This cannot be undone either. No row that is counted is among those removed.
    pub fn remove(&mut self, records: BTreeMap<Position, Option<Vec<u8>>>, rows: Vec<Key>) {
        self.rewritten.extend(records);
        self.rows.extend(rows.into_iter().map(|key| (key, None)));
    }

    /// Adds a row that is not there, or removes one that is.
    pub fn stage(&mut self, key: Key, present: bool) {
        self.flip(key.clone(), present);
        self.undo.push((key, present));
    }

    pub fn keep_command(&mut self) {
        self.undo.clear();
    }

    pub fn undo_command(&mut self) {
        while let Some((key, present)) = self.undo.pop() {
            self.flip(key, !present);
        }
    }

    fn flip(&mut self, key: Key, present: bool) {
        let entry = self.rows.entry(key);
        if let Entry::Occupied(staged) = &entry {
            assert!(staged.get().is_some() != present, "an index row is added twice, or removed twice");
        }
        for (length, counts) in &mut self.counts {
            if let Some(count) = entry.key().get(..*length).and_then(|prefix| counts.get_mut(prefix)) {
                *count = count.saturating_add_signed(if present { 1 } else { -1 });
            }
        }
        match entry {
            // It is back to what the store has, so it costs no write.
            Entry::Occupied(staged) => drop(staged.remove()),
            Entry::Vacant(unstaged) => drop(unstaged.insert(present.then(Vec::new))),
        }
    }

    pub fn count(&mut self, prefix: &[u8]) -> Result<u64, Fault> {
        if let Some(count) = self.counts.get(&prefix.len()).and_then(|counts| counts.get(prefix)) {
            return Ok(*count);
        }
        let mut count = 0;
        self.visit(prefix, prefix, |_| {
            count += 1;
            ControlFlow::Continue(())
        })?;
        let counts = self.counts.entry(prefix.len()).or_default();
        if counts.len() >= MOST_COUNTS {
            counts.clear();
        }
        counts.insert(prefix.to_vec(), count);
        Ok(count)
    }

    pub fn take_batch(&mut self) -> Batch {
        self.record_bytes = 0;
        let rows = std::mem::take(&mut self.rows).into_iter().map(|(key, value)| (key.to_vec(), value));
        Batch {
            records: std::mem::take(&mut self.records),
            rewritten: std::mem::take(&mut self.rewritten).into_iter().collect(),
            rows: rows.collect(),
            listeners: Vec::new(),
        }
    }

    pub fn snapshot(&self) -> Result<&Snapshot, Fault> {
        self.committed
            .as_ref()
            .ok_or_else(|| Fault::Io("a commit has failed, and it is not open again yet".into()))
    }

    /// Merges the committed keys with the staged ones, in order.
    fn visit(
        &self,
        prefix: &[u8],
        from: &[u8],
        mut visit: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<(), Fault> {
        let staged = self.rows.range::<[u8], _>((Bound::Included(from.max(prefix)), Bound::Unbounded));
        let mut staged = staged.take_while(|(key, _)| key.starts_with(prefix)).peekable();
        let mut merge = |committed: Option<&[u8]>| {
            let mut unchanged = committed;
            while let Some((key, value)) =
                staged.next_if(|(key, _)| committed.is_none_or(|next| key[..] <= *next))
            {
                unchanged.take_if(|next| **next == key[..]);
                if value.is_some() {
                    visit(key)?;
                }
            }
            unchanged.map_or(ControlFlow::Continue(()), &mut visit)
        };
        let mut flow = ControlFlow::Continue(());
        let mut each = |key: &[u8], _: &[u8]| {
            flow = merge(Some(key));
            flow
        };
        self.snapshot()?.scan(prefix, from, &mut each).map_err(fault_of)?;
        if flow.is_continue() {
            let _ = merge(None);
        }
        Ok(())
    }
}

impl Index for Overlay {
    fn scan(&self, prefix: &[u8], from: &[u8], limit: usize) -> Result<Vec<Key>, Fault> {
        let mut keys = Vec::new();
        if limit > 0 {
            self.visit(prefix, from, |key| {
                keys.push(key.into());
                if keys.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
        }
        Ok(keys)
    }
}

impl Source for Overlay {
    fn is_blank(&self) -> Result<bool, Fault> {
        Ok(self.snapshot()?.records(0, 1).map_err(fault_of)?.is_empty())
    }

    fn record(&self, position: Position) -> Result<Option<Vec<u8>>, Fault> {
        if let Some(rewritten) = self.rewritten.get(&position) {
            return Ok(rewritten.clone());
        }
        match self.records.binary_search_by_key(&position, |(position, _)| *position) {
            Ok(at) => Ok(Some(self.records[at].1.clone())),
            Err(_) => self.snapshot()?.record(position).map_err(fault_of),
        }
    }

    fn row(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Fault> {
        match self.rows.get(key) {
            Some(staged) => Ok(staged.clone()),
            None => self.snapshot()?.row(key).map_err(fault_of),
        }
    }
}
