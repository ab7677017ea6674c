//! The rows that loading needs: the tip, the anchor and each stream's head. All follow from the journal.

use perdure_graph::Fault;
use perdure_graph::index::{Key, prefix, query};
use perdure_journal::codec::{from_bytes, to_bytes};
use perdure_journal::{Position, Stream, Tip};
use perdure_store::RowValue;

use crate::Source;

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

pub(crate) fn key_of(kind: u8, stream: Stream) -> Key {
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
