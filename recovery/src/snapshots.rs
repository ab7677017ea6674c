//! Snapshots of a long instance's state: when one is due, and finding it again. Each follows from the journal.

use perdure_graph::index::{Key, query};
use perdure_graph::{Fault, State};
use perdure_journal::codec::{from_bytes, put, take};
use perdure_journal::{Hash, Link, Position, Stream};

use crate::Source;
use crate::rows::key_of;

const SNAPSHOT_AFTER_RECORDS: u64 = 64;
const SNAPSHOT_AFTER_BYTES: u64 = 16 << 10;
/// Records outweigh the snapshots among them by this much, so a large instance costs linear space and time.
const RECORD_BYTES_PER_SNAPSHOT_BYTE: u64 = 4;

/// The position is inverted, so that a scan meets the newest first.
pub(crate) fn key_at(stream: Stream, position: Position) -> Key {
    key_of(b'S', stream).number(!position)
}

/// The positions at which a stream has snapshots, newest first.
pub(crate) fn positions(source: &dyn Source, stream: Stream) -> Result<Vec<Position>, Fault> {
    Ok(query::all(source, &key_of(b'S', stream))?.iter().map(|key| !key.last()).collect())
}

/// The position of the oldest snapshot above `position`. Scans go from new to old, so this begins ever further on
/// until it meets one.
pub(crate) fn oldest_after(
    source: &dyn Source,
    stream: Stream,
    position: Position,
    head: Position,
) -> Result<Option<Position>, Fault> {
    let (prefix, mut reach) = (key_of(b'S', stream), 4 * SNAPSHOT_AFTER_RECORDS);
    loop {
        let (mut found, end) = (None, position.saturating_add(reach));
        while let Some(key) =
            source.scan(&prefix, &key_at(stream, found.map_or(end, |last| last - 1)), 1)?.pop()
            && !key.last() > position
        {
            found = Some(!key.last());
        }
        if found.is_some() || end >= head {
            return Ok(found);
        }
        reach *= 2;
    }
}

/// The newest snapshot up to `position`, unless it is of another layout.
pub(crate) fn newest(
    source: &dyn Source,
    stream: Stream,
    position: Position,
) -> Result<Option<(State, Link, Growth)>, Fault> {
    let Some(key) = source.scan(&key_of(b'S', stream), &key_at(stream, position), 1)?.pop() else {
        return Ok(None);
    };
    let bytes = source.row(&key)?.unwrap_or_default();
    let mut rest = &bytes[..];
    if take::<u32>(&mut rest)? != State::LAYOUT {
        return Ok(None);
    }
    let (hash, state): (Hash, State) = from_bytes(rest)?;
    let growth = Growth { snapshot_bytes: bytes.len() as u64, ..Growth::default() };
    Ok(Some((state, Link { position: !key.last(), hash }, growth)))
}

/// Whether a row is a snapshot that another release wrote, and that loading passes over.
pub(crate) fn is_of_another_layout(key: &[u8], mut value: &[u8]) -> bool {
    key.starts_with(b"S") && take::<u32>(&mut value).is_ok_and(|layout| layout != State::LAYOUT)
}

pub(crate) fn are_possible_in(records: usize) -> bool {
    records as u64 >= SNAPSHOT_AFTER_RECORDS
}

/// How a stream has grown since its last snapshot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Growth {
    records: u64,
    record_bytes: u64,
    snapshot_bytes: u64,
}

impl Growth {
    /// Of the snapshot and the records since.
    pub fn bytes(&self) -> u64 {
        self.snapshot_bytes + self.record_bytes
    }

    pub(crate) fn count(&mut self, size: u64) {
        self.records += 1;
        self.record_bytes += size;
    }

    /// Counts the record `last`, which has led to `state`, and gives the row of a snapshot if one is due there.
    pub fn advance(
        &mut self,
        stream: Stream,
        last: Link,
        size: u64,
        state: &State,
    ) -> Option<(Key, Vec<u8>)> {
        self.count(size);
        let enough_bytes = SNAPSHOT_AFTER_BYTES.max(RECORD_BYTES_PER_SNAPSHOT_BYTE * self.snapshot_bytes);
        (state.has_snapshots() && self.records >= SNAPSHOT_AFTER_RECORDS && self.record_bytes > enough_bytes)
            .then(|| {
                let mut bytes = Vec::new();
                put(&mut bytes, &(State::LAYOUT, last.hash, state));
                *self = Self { snapshot_bytes: bytes.len() as u64, ..Self::default() };
                (key_at(stream, last.position), bytes)
            })
    }
}
