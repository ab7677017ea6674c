//! The store as of its last commit, with the batch that is being committed, and then the next, laid over it.

use std::cell::{Ref, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::ops::{Bound, ControlFlow};
use std::sync::Arc;

use perdure_graph::index::Key;
use perdure_graph::{Fault, Index};
use perdure_journal::Position;
use perdure_recovery::{Source, fault_of};
use perdure_store::{Batch, RowValue, Snapshot};

use crate::layer::{Change, Latest, Layer, Log};

/// Counts can be made again, so past this many they are forgotten.
const MOST_COUNTS: usize = 16_384;
/// A kind with no more rows is read once for each commit. Most that deciding looks at have none.
const FEW_ROWS: usize = 8;

type Keys = Arc<[Key]>;

#[derive(Default)]
pub(crate) struct Overlay {
    /// None after a commit has failed.
    committed: Option<Snapshot>,
    /// The committed rows of each kind that has been scanned, if they are few.
    few: RefCell<Vec<(u8, Option<Keys>)>>,
    /// Not yet known to be on disk. Its rewritten records are in order.
    taken: Arc<Batch>,
    taken_layer: Layer,
    pub listeners: Vec<(String, Option<Position>)>,
    records: Vec<(Position, Vec<u8>)>,
    record_bytes: usize,
    /// None removes a record.
    rewritten: BTreeMap<Position, Option<Vec<u8>>>,
    rows: Log,
    layer: Layer,
    /// How many of `rows` were there before the current command.
    kept_rows: usize,
    /// How many rows begin with each prefix that has been asked about, by the prefix's length.
    counts: BTreeMap<usize, HashMap<Vec<u8>, u64>>,
}

impl Overlay {
    pub fn over(snapshot: Snapshot) -> Self {
        Self { committed: Some(snapshot), ..Self::default() }
    }

    /// The batch that was taken is on disk. With no snapshot, it was empty.
    pub fn rest_on(&mut self, snapshot: Option<Snapshot>) {
        if snapshot.is_some() {
            self.committed = snapshot;
            self.few.get_mut().clear();
        }
        (self.taken, self.taken_layer) = Default::default();
    }

    pub fn committed(&self) -> Option<&Snapshot> {
        self.committed.as_ref()
    }

    pub fn staged_bytes(&self) -> usize {
        self.record_bytes
    }

    pub fn is_staged(&self, key: &Key) -> bool {
        self.layer.latest(key[0], &self.rows).is_some_and(|latest| latest.contains_key(&key[..]))
    }

    pub fn append(&mut self, position: Position, bytes: Vec<u8>) {
        self.record_bytes += bytes.len();
        self.records.push((position, bytes));
    }

    /// Writes a row that has a value. This cannot be undone.
    pub fn put(&mut self, (key, value): (Key, impl Into<RowValue>)) {
        self.log(key, Some(value.into()), false);
        self.keep_command();
    }

    /// This cannot be undone either. No row that is counted is among those removed.
    pub fn remove(&mut self, records: BTreeMap<Position, Option<Vec<u8>>>, rows: Vec<Key>) {
        self.rewritten.extend(records);
        rows.into_iter().for_each(|key| self.log(key, None, false));
        self.keep_command();
    }

    /// Adds a row that is not there, or removes one that is.
    pub fn stage(&mut self, key: Key, present: bool) {
        for (length, counts) in &mut self.counts {
            if let Some(count) = key.get(..*length).and_then(|prefix| counts.get_mut(prefix)) {
                *count = count.saturating_add_signed(if present { 1 } else { -1 });
            }
        }
        self.log(key, present.then(RowValue::new), true);
    }

    pub fn keep_command(&mut self) {
        self.kept_rows = self.rows.len();
    }

    pub fn undo_command(&mut self) {
        for place in (self.kept_rows..self.rows.len()).rev() {
            let (key, value) = &self.rows[place];
            self.stage(key[..].into(), value.is_none());
        }
        self.keep_command();
    }

    fn log(&mut self, key: Key, value: Option<RowValue>, is_flip: bool) {
        self.layer.note(key[0], Change { place: self.rows.len(), is_flip });
        self.rows.push((key.into(), value));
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

    pub fn take_batch(&mut self) -> Arc<Batch> {
        (self.record_bytes, self.kept_rows) = (0, 0);
        self.taken_layer = std::mem::take(&mut self.layer);
        self.taken = Arc::new(Batch {
            records: take_and_reserve(&mut self.records),
            rewritten: std::mem::take(&mut self.rewritten).into_iter().collect(),
            rows: take_and_reserve(&mut self.rows),
            listeners: std::mem::take(&mut self.listeners),
        });
        Arc::clone(&self.taken)
    }

    pub fn snapshot(&self) -> Result<&Snapshot, Fault> {
        self.committed
            .as_ref()
            .ok_or_else(|| Fault::Io("a commit has failed, and it is not open again yet".into()))
    }

    /// The changes to rows of one kind: those that are staged, and those of the batch that has been taken.
    fn layers(&self, letter: u8) -> [(Option<Ref<'_, Latest>>, &Log); 2] {
        [(&self.layer, &self.rows), (&self.taken_layer, &self.taken.rows)]
            .map(|(layer, log)| (layer.latest(letter, log), log))
    }

    /// None if there are more than a few, or if they cannot all be read.
    fn few_rows(&self, snapshot: &Snapshot, letter: u8) -> Option<Keys> {
        let mut few = self.few.borrow_mut();
        if let Some((_, known)) = few.iter().find(|(kind, _)| *kind == letter) {
            return known.clone();
        }
        let mut keys = Vec::new();
        let scanned = snapshot.scan_keys(&[letter], &[], |key| {
            keys.push(key.into());
            if keys.len() > FEW_ROWS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        let keys = (scanned.is_ok() && keys.len() <= FEW_ROWS).then(|| keys.into());
        few.push((letter, keys.clone()));
        keys
    }

    /// Merges the committed keys with the staged ones, in order.
    fn visit(
        &self,
        prefix: &[u8],
        from: &[u8],
        mut visit: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<(), Fault> {
        let (from, layers) = (from.max(prefix), self.layers(prefix[0]));
        let mut staged =
            changes_from(&layers, from).take_while(|(key, _)| key.starts_with(prefix)).peekable();
        let mut merge = |committed: Option<&[u8]>| {
            let mut unchanged = committed;
            while let Some((key, is_present)) =
                staged.next_if(|(key, _)| committed.is_none_or(|next| **key <= *next))
            {
                unchanged.take_if(|next| **next == key[..]);
                if is_present {
                    visit(key)?;
                }
            }
            unchanged.map_or(ControlFlow::Continue(()), &mut visit)
        };
        let mut flow = ControlFlow::Continue(());
        let each = |key: &[u8]| {
            flow = merge(Some(key));
            flow
        };
        let snapshot = self.snapshot()?;
        match self.few_rows(snapshot, prefix[0]) {
            Some(keys) => {
                _ = keys
                    .iter()
                    .map(|key| &key[..])
                    .filter(|key| *key >= from && key.starts_with(prefix))
                    .try_for_each(each)
            }
            None => snapshot.scan_keys(prefix, from, each).map_err(fault_of)?,
        }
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
        if let Some(rewritten) =
            self.rewritten.get(&position).or_else(|| find(&self.taken.rewritten, position))
        {
            return Ok(rewritten.clone());
        }
        match find(&self.records, position).or_else(|| find(&self.taken.records, position)) {
            Some(bytes) => Ok(Some(bytes.clone())),
            None => self.snapshot()?.record(position).map_err(fault_of),
        }
    }

    fn row(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Fault> {
        match self
            .layers(key[0])
            .iter()
            .find_map(|(latest, log)| Some(&log[latest.as_ref()?.get(key)?.place].1))
        {
            Some(staged) => Ok(staged.as_deref().map(<[u8]>::to_vec)),
            None => self.snapshot()?.row(key).map_err(fault_of),
        }
    }
}

/// Each key that either batch changes, in order, and whether its row is there after both.
fn changes_from<'a>(
    layers: &'a [(Option<Ref<Latest>>, &Log); 2],
    from: &[u8],
) -> impl Iterator<Item = (&'a [u8], bool)> {
    let [mut staged, mut taken] = layers.each_ref().map(|(latest, log)| {
        let range =
            latest.as_ref().map(|latest| latest.range::<[u8], _>((Bound::Included(from), Bound::Unbounded)));
        range.into_iter().flatten().map(|(key, change)| (&key[..], log[change.place].1.is_some())).peekable()
    });
    std::iter::from_fn(move || {
        let Some(&(next, _)) = staged.peek() else { return taken.next() };
        taken.next_if(|(key, _)| *key == next);
        taken.next_if(|(key, _)| *key < next).or_else(|| staged.next())
    })
}

fn find<V>(sorted: &[(Position, V)], position: Position) -> Option<&V> {
    Some(&sorted[sorted.binary_search_by_key(&position, |(at, _)| *at).ok()?].1)
}

/// The next batch is likely to be as large as this one.
fn take_and_reserve<T>(list: &mut Vec<T>) -> Vec<T> {
    let next = Vec::with_capacity(list.len());
    std::mem::replace(list, next)
}
