//! A block: neighbouring index rows of one kind, as one value in redb.
//!
//! A row is how many bytes its key shares with the one before, a frame of the rest, and its value. A block lies under
//! its **bound**, which is above all its keys and not above those of the next block, and ends on a checksum.

use std::cmp::Ordering;

use perdure_journal::Malformed;
use perdure_journal::codec::{put_frame, put_number, take_frame, take_number};

use crate::{Error, RowKey};

/// A change rewrites its whole block, and a look-up reads half of one.
const CUT_AT_BYTES: usize = 768;
/// No block is cut for less than this, or each new row would leave a block of its own.
const LEAST_BYTES: usize = 256;

#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    Here(&'a [u8]),
    /// It lies in the table of long values.
    Long,
}

/// The bound of the last block of a key's kind. A kind is a key's first byte, and is ASCII.
pub(crate) fn end_of_kind(key: &[u8]) -> [u8; 1] {
    [key[0] + 1]
}

/// redb does not check the pages that it reads.
pub(crate) fn checksum(key: &[u8], value: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key);
    hasher.update(value);
    hasher.finalize().to_le_bytes()
}

pub(crate) fn with_checksum<'b>(key: &[u8], value: &[u8], buffer: &'b mut Vec<u8>) -> &'b [u8] {
    buffer.clear();
    buffer.extend_from_slice(value);
    buffer.extend_from_slice(&checksum(key, value));
    buffer
}

pub(crate) fn checked<'a>(key: &[u8], stored: &'a [u8]) -> Result<&'a [u8], Error> {
    match stored.split_last_chunk() {
        Some((value, sum)) if *sum == checksum(key, value) => Ok(value),
        _ => Err(Error::Damaged("some index rows do not match their checksum".into())),
    }
}

/// Goes through a block whose checksum has been taken off.
pub(crate) struct Reader<'a> {
    rest: &'a [u8],
    /// Of the row that was read last.
    pub key: RowKey,
}

impl<'a> Reader<'a> {
    pub fn new(block: &'a [u8]) -> Self {
        Self { rest: block, key: RowKey::new() }
    }

    pub fn advance(&mut self) -> Result<Option<Value<'a>>, Malformed> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        self.key.truncate(take_number(&mut self.rest)? as usize);
        self.key.extend_from_slice(take_frame(&mut self.rest)?);
        let Some(length) = take_number(&mut self.rest)?.checked_sub(1) else { return Ok(Some(Value::Long)) };
        let value = self.rest.split_off(..length as usize);
        Ok(Some(Value::Here(value.ok_or_else(|| Malformed("an index row is cut short".into()))?)))
    }
}

/// Takes rows in order, and makes blocks of them.
#[derive(Default)]
pub(crate) struct Writer {
    bytes: Vec<u8>,
    key: Vec<u8>,
    /// The bound and the end of each block but the last.
    cuts: Vec<(RowKey, usize)>,
}

impl Writer {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.key.clear();
        self.cuts.clear();
    }

    fn open_bytes(&self) -> usize {
        self.bytes.len() - self.cuts.last().map_or(0, |(_, end)| *end)
    }

    pub fn push(&mut self, key: &[u8], value: Value) {
        let mut shared = shared_bytes(&self.key, key);
        if self.open_bytes() >= CUT_AT_BYTES {
            self.cuts.push((key[..=shared].into(), self.bytes.len()));
            shared = 0;
        }
        put_number(&mut self.bytes, shared as u64);
        put_frame(&mut self.bytes, &key[shared..]);
        match value {
            Value::Long => self.bytes.push(0),
            Value::Here([]) => self.bytes.push(1),
            Value::Here(value) => {
                put_number(&mut self.bytes, value.len() as u64 + 1);
                self.bytes.extend_from_slice(value);
            }
        }
        self.key.truncate(shared);
        self.key.extend_from_slice(&key[shared..]);
    }

    /// Ends on the rows that `reader` has left, whose last one has just been pushed.
    pub fn push_rest(&mut self, mut reader: Reader) -> Result<(), Malformed> {
        while self.open_bytes() + reader.rest.len() > CUT_AT_BYTES + LEAST_BYTES
            && let Some(value) = reader.advance()?
        {
            self.push(&reader.key, value);
        }
        self.bytes.extend_from_slice(reader.rest);
        Ok(())
    }

    /// Each with its bound. The last has `bound`, and is empty if there are no rows.
    pub fn blocks<'a>(&'a mut self, bound: &'a [u8]) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        if self.open_bytes() < LEAST_BYTES {
            self.cuts.pop();
        }
        let (bytes, mut start) = (&self.bytes, 0);
        let ends = self.cuts.iter().map(|(bound, end)| (&bound[..], *end)).chain([(bound, bytes.len())]);
        ends.map(move |(bound, end)| (bound, &bytes[std::mem::replace(&mut start, end)..end]))
    }
}

#[inline]
fn shared_bytes(one: &[u8], other: &[u8]) -> usize {
    let mut shared = 0;
    for (one, other) in one.as_chunks().0.iter().zip(other.as_chunks().0) {
        match u64::from_be_bytes(*one) ^ u64::from_be_bytes(*other) {
            0 => shared += 8,
            differing => return shared + differing.leading_zeros() as usize / 8,
        }
    }
    shared + one[shared..].iter().zip(&other[shared..]).take_while(|(one, other)| one == other).count()
}

/// As slices compare. Keys are short, and calling `memcmp` takes longer than this.
#[inline]
pub(crate) fn compare(one: &[u8], other: &[u8]) -> Ordering {
    let shared = shared_bytes(one, other);
    one.get(shared).cmp(&other.get(shared))
}
