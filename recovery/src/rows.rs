//! The rows that loading needs: the tip, each stream's head, and snapshots. All follow from the journal.

use perdure_graph::index::{Key, prefix, query};
use perdure_graph::{Fault, State};
use perdure_journal::codec::{from_bytes, put, take, to_bytes};
use perdure_journal::{Hash, Link, Position, Stream, Tip};
use perdure_store::RowValue;

use crate::Source;

const SNAPSHOT_AFTER_RECORDS: u64 = 64;
const SNAPSHOT_AFTER_BYTES: u64 = 16 << 10;
/// Records outweigh the snapshots among them by this much, so a large instance costs linear space and time.
const RECORD_BYTES_PER_SNAPSHOT_BYTE: u64 = 4;

pub(crate) fn tip_key() -> Key {
    Key::new(b'T')
}

pub fn tip_row(tip: &Tip) -> (Key, Vec<u8>) {
    (tip_key(), to_bytes(tip))
}

pub fn tip(source: &dyn Source) -> Result<Tip, Fault> {
    match source.row(&tip_key())? {
        Some(bytes) => Ok(from_bytes(&bytes)?),
        None if source.is_blank()? => Ok(Tip::default()),
        None => Err(Fault::Damaged("the index has no row for the journal's tip".into())),
    }
}

fn key_of(kind: u8, stream: Stream) -> Key {
    let key = Key::new(kind);
    match stream {
        Stream::Store => key.byte(0),
        Stream::Definition(id) => key.byte(1).number(id),
        Stream::Instance(id) => key.byte(2).number(id),
        Stream::Message(id) => key.byte(3).number(id),
        Stream::Receipt(id) => key.byte(4).bytes(&id),
    }
}

pub fn head_row(stream: Stream, position: Position) -> (Key, RowValue) {
    (key_of(b'H', stream), position.to_le_bytes()[..8 - position.leading_zeros() as usize / 8].into())
}

/// A head is little-endian, without its leading zeros.
pub(crate) fn read_head(bytes: &[u8]) -> Position {
    bytes.iter().rev().fold(0, |position, byte| position << 8 | u64::from(*byte))
}

/// The stream whose head a row is.
pub(crate) fn stream_of_head(key: &Key) -> Option<Stream> {
    Some(match key.strip_prefix(b"H")? {
        [0] => Stream::Store,
        [1, _, _, _, _, _, _, _, _] => Stream::Definition(key.last() as u32),
        [2, _, _, _, _, _, _, _, _] => Stream::Instance(key.last()),
        [3, _, _, _, _, _, _, _, _] => Stream::Message(key.last()),
        [4, id @ ..] => Stream::Receipt(id.try_into().ok()?),
        _ => return None,
    })
}

/// The last record that pruning has passed, or 0.
pub(crate) fn anchor(source: &dyn Source) -> Result<Position, Fault> {
    Ok(query::first(source, &prefix::anchor())?.map_or(0, |row| row.last()))
}

/// The position of a stream's last record.
pub(crate) fn head(source: &dyn Source, stream: Stream) -> Result<Option<Position>, Fault> {
    Ok(source.row(&key_of(b'H', stream))?.map(|bytes| read_head(&bytes)))
}

/// The position is inverted, so that a scan meets the newest first.
pub(crate) fn snapshot_key(stream: Stream, position: Position) -> Key {
    key_of(b'S', stream).number(!position)
}

/// The positions at which a stream has snapshots, newest first.
pub(crate) fn snapshot_positions(source: &dyn Source, stream: Stream) -> Result<Vec<Position>, Fault> {
    Ok(query::all(source, &key_of(b'S', stream))?.iter().map(|key| !key.last()).collect())
}

/// The position of the oldest snapshot above `position`. Scans go from new to old, so this begins ever further on
/// until it meets one.
pub(crate) fn snapshot_after(
    source: &dyn Source,
    stream: Stream,
    position: Position,
    head: Position,
) -> Result<Option<Position>, Fault> {
    let (prefix, mut reach) = (key_of(b'S', stream), 4 * SNAPSHOT_AFTER_RECORDS);
    loop {
        let (mut found, end) = (None, position.saturating_add(reach));
        while let Some(key) =
            source.scan(&prefix, &snapshot_key(stream, found.map_or(end, |last| last - 1)), 1)?.pop()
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
pub(crate) fn snapshot(
    source: &dyn Source,
    stream: Stream,
    position: Position,
) -> Result<Option<(State, Link, Growth)>, Fault> {
    let Some(key) = source.scan(&key_of(b'S', stream), &snapshot_key(stream, position), 1)?.pop() else {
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

pub(crate) fn may_have_snapshots(records: usize) -> bool {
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
                (snapshot_key(stream, last.position), bytes)
            })
    }
}
