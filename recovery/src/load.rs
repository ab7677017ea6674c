//! Rebuilding a stream's state: back along its links to a snapshot, then forward through its events.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use perdure_graph::index::{prefix, query};
use perdure_graph::{Fault, Past, State};
use perdure_journal::{
    DefinitionEvent, DefinitionId, Deployment, Header, InstanceId, Link, NodeTable, Position, Record,
    StoreState, Stream,
};

use crate::records::{all_records, read, walk_back};
use crate::{Growth, Source, rows, snapshots};

/// Gives the table of nodes of a definition's version.
pub type TableOf<'a> = &'a mut dyn FnMut(DefinitionId, u32) -> Result<Arc<NodeTable>, Fault>;

pub struct Loaded {
    pub state: State,
    pub last: Link,
    pub growth: Growth,
}

/// None if the stream has no records.
pub fn load(source: &dyn Source, stream: Stream, table_of: TableOf) -> Result<Option<Loaded>, Fault> {
    let Some(head) = rows::head(source, stream)? else { return Ok(None) };
    let (loaded, records) = replay_to(source, stream, head, table_of)?;
    check_erasure(&loaded.state, &records)?;
    Ok(Some(loaded))
}

/// Data is gone from just those records that come before the stream's erasure. `state` is its latest.
pub(crate) fn check_erasure(state: &State, records: &[Record]) -> Result<(), Fault> {
    for record in records {
        let Header { position, stream, .. } = record.header;
        let flaw = match position < state.erased_at().unwrap_or(0) {
            false if record.is_erased => "its data is missing, and no erasure is on record",
            true if record.has_data() => "it has data, which is on record as erased",
            _ => continue,
        };
        return Err(Fault::Damaged(format!("record {position}, of {stream}: {flaw}")));
    }
    Ok(())
}

pub(crate) fn store_state(source: &dyn Source) -> Result<StoreState, Fault> {
    Ok(match load(source, Stream::Store, &mut |_, _| Ok(Arc::default()))?.map(|loaded| loaded.state) {
        Some(State::Store(store)) => (**store).clone(),
        _ => StoreState::default(),
    })
}

/// The state after the stream's record at `position`.
pub(crate) fn load_at(
    source: &dyn Source,
    stream: Stream,
    position: Position,
    table_of: TableOf,
) -> Result<Loaded, Fault> {
    Ok(replay_to(source, stream, position, table_of)?.0)
}

fn replay_to(
    source: &dyn Source,
    stream: Stream,
    position: Position,
    table_of: TableOf,
) -> Result<(Loaded, Vec<Record>), Fault> {
    let newest = read(source, stream, position)?;
    let last = newest.link();
    // A snapshot is disposable: with none that reads, the journal gives the same state.
    let snapshot = newest.header.previous.and_then(|_| snapshots::newest(source, stream, position).ok()?);
    let (mut state, base, mut growth) = match snapshot {
        Some((state, base, growth)) => (state, Some(base), growth),
        None => (State::blank(stream), None, Growth::default()),
    };
    let records = walk_back(source, newest, base.map_or(0, |base| base.position), |_| Ok(true))?;
    if records.first().map_or(Some(last), |oldest| oldest.header.previous) != base {
        return Err(Fault::Damaged(format!("a snapshot of {stream} is not of any of its records")));
    }
    for record in &records {
        replay(&mut state, record, table_of)?;
        growth.count(record.size);
    }
    Ok((Loaded { state, last, growth }, records))
}

/// The state that all the stream's records give, with no snapshot used.
pub fn replay_whole(source: &dyn Source, stream: Stream, table_of: TableOf) -> Result<State, Fault> {
    let mut state = State::blank(stream);
    for record in all_records(source, stream)? {
        replay(&mut state, &record, table_of)?;
    }
    Ok(state)
}

/// An instance's events up to the end of the command at `position`.
pub fn past(source: &dyn Source, instance: InstanceId, position: Position) -> Result<Option<Past>, Fault> {
    let mut records = all_records(source, Stream::Instance(instance))?;
    records.retain(|record| record.header.command <= position);
    let events = records.iter().map(Record::events).collect::<Result<Vec<_>, _>>()?.concat();
    Ok(records.last().map(|last| Past { events, position: last.header.position, time: last.header.time }))
}

pub fn deployment(source: &dyn Source, definition: DefinitionId, version: u32) -> Result<Deployment, Fault> {
    let stream = Stream::Definition(definition);
    let missing =
        || Fault::Damaged(format!("version {version} of {stream} is referred to, but is not there"));
    let row = query::first(source, &prefix::version(definition, version))?.ok_or_else(missing)?;
    let deployed = read(source, stream, row.last())?.events()?.into_iter().find_map(|event| match event {
        DefinitionEvent::Deployed { version: found, deployment } if found == version => Some(*deployment),
        _ => None,
    });
    deployed.ok_or_else(missing)
}

pub(crate) fn replay(state: &mut State, record: &Record, table_of: TableOf) -> Result<(), Fault> {
    applying(record, || state.replay(record, table_of))
}

/// Applying trusts its events, so one that does not fit the state makes it panic.
pub(crate) fn applying<T>(record: &Record, apply: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    let outcome = catch_unwind(AssertUnwindSafe(apply))
        .unwrap_or_else(|_| Err(Fault::Damaged("its events do not fit those before them".into())));
    outcome.map_err(|fault| match fault {
        Fault::Damaged(cause) => {
            Fault::Damaged(format!("record {}, of {}: {cause}", record.header.position, record.header.stream))
        }
        other => other,
    })
}
