//! What erasing and pruning take out of a store.

use std::collections::BTreeMap;

use perdure_graph::index::Key;
use perdure_graph::{Fault, State};
use perdure_journal::{Parts, Position, Stream};

use crate::{Source, TableOf, load, records, snapshots};

#[derive(Default)]
pub struct Removal {
    /// Each record's bytes without its data or, with None, its removal.
    pub records: BTreeMap<Position, Option<Vec<u8>>>,
    pub rows: Vec<Key>,
    /// Those of which nothing is left.
    pub streams: Vec<Stream>,
}

impl Removal {
    pub(crate) fn add_snapshots(&mut self, source: &dyn Source, stream: Stream) -> Result<(), Fault> {
        let positions = snapshots::positions(source, stream)?;
        self.rows.extend(positions.into_iter().map(|position| snapshots::key_at(stream, position)));
        Ok(())
    }
}

/// Takes out a stream's data and its snapshots. Gives the state that its records then replay as.
pub fn erase(
    source: &dyn Source,
    stream: Stream,
    table_of: TableOf,
    removal: &mut Removal,
) -> Result<State, Fault> {
    let mut state = State::blank(stream);
    for record in records::all_records(source, stream)? {
        let position = record.header.position;
        if let Some(erased) = Parts::of(&source.record(position)?.unwrap_or_default())?.to_erased() {
            removal.records.insert(position, Some(erased));
        }
        load::replay(&mut state, &record.without_data(), table_of)?;
    }
    removal.add_snapshots(source, stream)?;
    Ok(state)
}
