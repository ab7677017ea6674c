//! Making the whole index anew from the journal.

use std::collections::BTreeMap;

use perdure_graph::Fault;
use perdure_graph::index::{Key, Row};
use perdure_journal::{DefinitionEvent, Digest, Record, StoreEvent, Stream, Tip};
use perdure_store::{Batch, RowValue, Snapshot, Store};

use crate::tables::Tables;
use crate::{Committed, derive, fault_of, load, records, rows};

const BYTES_PER_COMMIT: usize = 8 << 20;

/// Rows on their way into the store.
struct Pending<'a> {
    store: &'a Store,
    rows: BTreeMap<Key, RowValue>,
    bytes: usize,
}

/// Fills the empty index of `fresh`, which has the records of `old`. It goes through them twice, and tells `progress`
/// how many more it has read.
pub fn rebuild(old: Snapshot, fresh: &Store, progress: &mut dyn FnMut(u64)) -> Result<(), Fault> {
    let old = Committed(old);
    let mut pending = Pending { store: fresh, rows: BTreeMap::new(), bytes: 0 };
    // First what loading a stream needs.
    let mut anchor = 0;
    each_record(&old, progress, |record| {
        let (stream, position) = (record.header.stream, record.header.position);
        match stream {
            Stream::Definition(definition) => {
                for event in record.events()? {
                    if let DefinitionEvent::Deployed { version, .. } = event {
                        pending.put((Row::Version { definition, version, position }.key(), Vec::new()))?;
                    }
                }
            }
            Stream::Store if let Some(StoreEvent::Checkpoint { state }) = record.events()?.first() => {
                anchor = state.anchor.position
            }
            _ => {}
        }
        pending.put(rows::head_row(stream, position))
    })?;
    if anchor > 0 {
        pending.put((Row::Anchor(anchor).key(), Vec::new()))?;
    }
    pending.commit()?;

    let (source, mut tables) = (Committed(fresh.snapshot().map_err(fault_of)?), Tables::default());
    let store = load::store_state(&source)?;
    let (mut tip, mut survivors) = (store.anchor, Digest::default());
    each_record(&source, progress, |record| {
        let (stream, position) = (record.header.stream, record.header.position);
        match position <= anchor {
            true => survivors.add(&record.hash),
            false => tip = records::advanced(tip, &record)?,
        }
        derive::count_ids(&mut tip.counters, &record)?;
        if rows::head(&source, stream)? == Some(position) {
            let derived =
                derive::stream(&source, record, &mut |id, version| tables.get(&source, id, version))?;
            let rows = derived.rows.iter().map(|row| (row.key(), Vec::new()));
            rows.chain(derived.snapshots).try_for_each(|row| pending.put(row))?;
        }
        Ok(())
    })?;
    // A new tip must not make a journal that has been changed look whole.
    let differs = |stored: Tip| (stored.position, stored.chain) != (tip.position, tip.chain);
    if survivors != store.survivors || rows::tip(&old).is_ok_and(differs) {
        return Err(Fault::Damaged(
            "its journal is not as it was written, which no rebuilding can mend".into(),
        ));
    }
    if tip.position > 0 {
        pending.put(rows::tip_row(&tip))?;
    }
    pending.commit()
}

fn each_record(
    source: &Committed,
    progress: &mut dyn FnMut(u64),
    mut visit: impl FnMut(Record) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut after = 0;
    loop {
        let page = source.page(after)?;
        let Some((last, _)) = page.last() else { return Ok(()) };
        after = *last;
        page.iter().try_for_each(|(position, bytes)| visit(records::checked(*position, bytes)?))?;
        progress(page.len() as u64);
    }
}

impl Pending<'_> {
    fn put(&mut self, (key, value): (Key, impl Into<RowValue>)) -> Result<(), Fault> {
        let value = value.into();
        self.bytes += size_of::<(Key, RowValue)>() + value.len();
        self.rows.insert(key, value);
        if self.bytes < BYTES_PER_COMMIT { Ok(()) } else { self.commit() }
    }

    fn commit(&mut self) -> Result<(), Fault> {
        self.bytes = 0;
        let rows = std::mem::take(&mut self.rows).into_iter().map(|(key, value)| (key.into(), Some(value)));
        self.store.commit(&Batch { rows: rows.collect(), ..Batch::default() }).map_err(fault_of)
    }
}
