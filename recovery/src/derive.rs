//! All that follows from the journal alone. Verifying compares it with the index, and rebuilding writes it there.

use perdure_graph::index::{Key, Row};
use perdure_graph::{Fault, State};
use perdure_journal::{Counters, InstanceEvent, Record, Stream};

use crate::{Growth, Source, TableOf, load, records};

pub(crate) struct Derived {
    pub rows: Vec<Row>,
    pub snapshots: Vec<(Key, Vec<u8>)>,
    /// How many records it rests on.
    pub records: u64,
}

/// Replays a stream from its start.
pub(crate) fn stream(source: &dyn Source, newest: Record, table_of: TableOf) -> Result<Derived, Fault> {
    let stream = newest.header.stream;
    let records = records::records_up_to(source, newest, 0)?;
    let (mut state, mut growth, mut snapshots) = (State::blank(stream), Growth::default(), Vec::new());
    for record in &records {
        load::replay(&mut state, record, table_of)?;
        snapshots.extend(growth.advance(stream, record.link(), record.size, &state));
    }
    load::check_erasure(&state, &records)?;
    snapshots.retain(|_| state.has_snapshots());
    let rows = load::applying(&records[records.len() - 1], || Ok(state.rows()))?;
    // Deployments outlive the pruning of the records round them.
    let is_apart =
        |row: &&Row| matches!(row, Row::Version { position, .. } if *position < records[0].header.position);
    Ok(Derived { records: (records.len() + rows.iter().filter(is_apart).count()) as u64, rows, snapshots })
}

/// Raises the counters to the ids that a record uses.
pub(crate) fn count_ids(counters: &mut Counters, record: &Record) -> Result<(), Fault> {
    match record.header.stream {
        Stream::Definition(id) => counters.definition = counters.definition.max(id),
        Stream::Message(id) => counters.message = counters.message.max(id),
        Stream::Instance(id) => {
            counters.instance = counters.instance.max(id);
            for event in record.events()? {
                if let InstanceEvent::JobCreated { job: id, .. }
                | InstanceEvent::TaskCreated { task: id, .. } = event
                {
                    counters.work = counters.work.max(id);
                }
            }
        }
        Stream::Store | Stream::Receipt(_) => {}
    }
    Ok(())
}
