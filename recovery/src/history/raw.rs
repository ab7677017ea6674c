//! Records as they are stored, for those who work out from them what had been asked.

use perdure_graph::Fault;
use perdure_journal::{Header, Position, Record, Stream};

use crate::{Reader, Source, records};

impl Reader {
    /// All the records that a stream still has, oldest first.
    pub fn records_of(&self, stream: Stream) -> Result<Vec<Record>, Fault> {
        records::all_records(&self.source, stream)
    }

    /// One that pruning keeps whatever its age, such as a deployment.
    pub fn record(&self, stream: Stream, position: Position) -> Result<Record, Fault> {
        records::read(&self.source, stream, position)
    }

    /// The records that the command of `header` wrote, in any stream, but for those that are gone or damaged.
    pub fn records_beside(&self, header: &Header) -> Result<Vec<Record>, Fault> {
        let mut records = Vec::new();
        for position in header.command.. {
            match self.readable(position)? {
                Some(record) if record.header.command == header.command => records.push(record),
                None if position < header.position => {}
                _ => break,
            }
        }
        Ok(records)
    }

    /// The position and the stream of each of the next records.
    pub fn streams_after(&self, after: Position, limit: usize) -> Result<Vec<(Position, Stream)>, Fault> {
        let records = self.source.0.records(after, limit).map_err(crate::fault_of)?;
        records.iter().map(|(at, bytes)| Ok((*at, records::checked(*at, bytes)?.header.stream))).collect()
    }

    /// Damage to another stream is no reason to keep this one's history back.
    pub(crate) fn readable(&self, position: Position) -> Result<Option<Record>, Fault> {
        Ok(self.source.record(position)?.and_then(|bytes| Record::read(position, &bytes).ok()))
    }
}
