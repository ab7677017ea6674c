//! Pruning goes through the journal once, oldest record first, and moves the anchor along behind it.
//!
//! A finished stream goes when its last record is passed, and what a restatement stands for when that is. All other
//! records up to the anchor survive, under one digest. So a slice costs the same however many have survived.
//!
//! The anchor cannot pass a record that does not read, since the chain needs its hash. A stream that is damaged behind
//! the anchor survives, and holds nothing up.

use std::collections::BTreeMap;

use perdure_graph::index::{Row, prefix};
use perdure_graph::{Fault, Horizon};
use perdure_journal::{DefinitionEvent, Hash, Header, Position, Pruned, Record, StoreState, Stream};

use crate::{Removal, Source, TableOf, load, records, rows, snapshots};

/// More than a batch adds, so that retention keeps up, and few enough that other commands hardly wait.
const RECORDS_PER_SLICE: usize = 16_384;
const BYTES_PER_SLICE: u64 = 16 << 20;

const PAST_DAMAGE: &str = "pruning has come up to it, and cannot pass it. Restore a backup that `verify` passes, \
    or let this store's instances finish and start new ones in another";

struct Slice<'a, 't> {
    source: &'a dyn Source,
    table_of: TableOf<'t>,
    removal: &'a mut Removal,
    removed: BTreeMap<Position, Hash>,
    horizon: Horizon,
}

/// One slice. It leaves `store` as it is if there is nothing to remove.
pub fn prune(
    source: &dyn Source,
    store: &mut StoreState,
    horizon: Horizon,
    table_of: TableOf,
    removal: &mut Removal,
) -> Result<Pruned, Fault> {
    let old_anchor = store.anchor.position;
    let (mut passed, is_cut_short) = old_records(source, old_anchor, horizon)?;
    let reached = old_anchor + passed.len() as u64;
    let mut slice = Slice { source, table_of, removal, removed: BTreeMap::new(), horizon };
    let mut needed = if is_cut_short { passed.len() } else { 0 };
    for (at, record) in passed.iter().enumerate().filter(|(_, record)| record.header.stream != Stream::Store)
    {
        if slice.pass(record)? {
            needed = needed.max(at + 1);
        }
    }
    // A head that was noted after the last removal stays good. And a checkpoint alone never calls for the next.
    passed.truncate(needed);
    for record in passed.iter().filter(|record| record.header.stream == Stream::Store) {
        slice.pass(record)?;
    }
    let is_done = !is_cut_short && slice.remove_receipts(old_anchor, horizon)?;

    let Slice { removal, removed, .. } = slice;
    for record in &passed {
        store.anchor.advance(&record.header, &record.hash);
        if !removed.contains_key(&record.header.position) {
            store.survivors.add(&record.hash);
        }
    }
    removed.range(..=old_anchor).for_each(|(_, hash)| store.survivors.remove(hash));
    removal.records.extend(removed.keys().map(|position| (*position, None)));
    let instances =
        removal.streams.iter().filter(|stream| matches!(stream, Stream::Instance(_))).count() as u64;
    Ok(Pruned {
        instances,
        records: removed.len() as u64,
        reached,
        up_to: horizon.up_to,
        held_by: None,
        is_done,
    })
}

/// Those after the anchor, and whether there are more than a slice holds.
fn old_records(
    source: &dyn Source,
    anchor: Position,
    horizon: Horizon,
) -> Result<(Vec<Record>, bool), Fault> {
    let (mut records, mut bytes) = (Vec::new(), 0);
    for position in anchor + 1..=horizon.up_to {
        if records.len() >= RECORDS_PER_SLICE || bytes >= BYTES_PER_SLICE {
            return Ok((records, true));
        }
        let record = match records::at(source, position) {
            // What lies before it goes first, and the next slice tells of it.
            Err(Fault::Damaged(_)) if !records.is_empty() => return Ok((records, true)),
            Err(Fault::Damaged(cause)) => return Err(Fault::Damaged(format!("{cause}; {PAST_DAMAGE}"))),
            read => read?,
        };
        if record.header.time.elapsed_ms > horizon.written_by_ms {
            break;
        }
        bytes += record.size;
        records.push(record);
    }
    Ok((records, false))
}

impl Slice<'_, '_> {
    /// Says whether anything goes with it.
    fn pass(&mut self, record: &Record) -> Result<bool, Fault> {
        let Header { stream, position, previous, .. } = record.header;
        match (stream, previous) {
            (Stream::Store | Stream::Definition(_), Some(link)) if record.restates() => {
                let restated = records::follow(self.source, stream, link)
                    .and_then(|last| records::walk_back(self.source, last, 0, |_| Ok(true)));
                for earlier in unless_damaged(restated)?.unwrap_or_default() {
                    if !is_deployment(&earlier)? {
                        self.removed.insert(earlier.header.position, earlier.hash);
                    }
                }
                Ok(true)
            }
            (Stream::Store | Stream::Definition(_), _) => Ok(false),
            _ => Ok(rows::head(self.source, stream)? == Some(position)
                && self.remove_if_finished(stream, record.clone())?),
        }
    }

    fn remove_if_finished(&mut self, stream: Stream, last: Record) -> Result<bool, Fault> {
        let loaded = load::load_at(self.source, stream, last.header.position, self.table_of);
        if loaded.as_ref().is_ok_and(|loaded| !loaded.state.is_finished(self.horizon.now_ms))
            || self.horizon.request.map(Stream::Receipt) == Some(stream)
        {
            return Ok(false);
        }
        // Only damage to its own records lets it survive. One in the index can be mended, and it would then stay for ever.
        let Some(records) = unless_damaged(records::records_up_to(self.source, last, 0))? else {
            return Ok(false);
        };
        let state = loaded?.state;
        self.removed.extend(records.iter().map(|record| (record.header.position, record.hash)));
        self.removal.rows.extend(state.rows().iter().map(Row::key).chain([rows::head_row(stream, 0).0]));
        if snapshots::are_possible_in(records.len()) {
            self.removal.add_snapshots(self.source, stream)?;
        }
        self.removal.streams.push(stream);
        Ok(true)
    }

    /// Those that were passed before they expired. Says whether it has removed all.
    fn remove_receipts(&mut self, anchor: Position, horizon: Horizon) -> Result<bool, Fault> {
        let (expiries, before) = (prefix::receipt_expiries(), self.removed.len());
        let rows = self.source.scan(&expiries, &expiries, RECORDS_PER_SLICE)?;
        let expired =
            rows.iter().take_while(|row| row.without_tail(2).last().cast_signed() <= horizon.written_by_ms);
        let mut seen = 0;
        for stream in expired.map(|row| Stream::Receipt(row.to_receipt())) {
            if let Some(head) = rows::head(self.source, stream)?.filter(|head| *head <= anchor)
                && let Some(last) = unless_damaged(records::read(self.source, stream, head))?
            {
                self.remove_if_finished(stream, last)?;
            }
            seen += 1;
        }
        Ok(seen < RECORDS_PER_SLICE || self.removed.len() == before)
    }
}

fn unless_damaged<T>(read: Result<T, Fault>) -> Result<Option<T>, Fault> {
    if let Err(Fault::Damaged(_)) = read { Ok(None) } else { read.map(Some) }
}

fn is_deployment(record: &Record) -> Result<bool, Fault> {
    let deploys = |event: &DefinitionEvent| matches!(event, DefinitionEvent::Deployed { .. });
    Ok(matches!(record.header.stream, Stream::Definition(_)) && record.events()?.iter().any(deploys))
}
