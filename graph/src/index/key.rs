//! Bytes that sort as their parts do.

use std::borrow::Borrow;
use std::ops::Deref;

use perdure_journal::{NodeIx, Nonce, Text};
use smallvec::SmallVec;

use super::Place;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(SmallVec<[u8; 48]>);

/// Ends a text. No UTF-8 holds this byte, so no text's key begins with another's.
const END_OF_TEXT: u8 = 0xff;

/// In a job's row, the node lies above these bits of its token's number, so that it makes no row longer.
const TOKEN_BITS: u32 = 40;

impl Key {
    #[inline]
    pub fn new(kind: u8) -> Self {
        Self::default().byte(kind)
    }

    #[inline]
    pub fn byte(mut self, byte: u8) -> Self {
        self.0.push(byte);
        self
    }

    #[inline]
    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn number(self, number: impl Into<u64>) -> Self {
        self.bytes(&number.into().to_be_bytes())
    }

    pub fn text(self, text: &str) -> Self {
        self.bytes(text.as_bytes()).byte(END_OF_TEXT)
    }

    pub(crate) fn place(self, place: Place) -> Self {
        self.bytes([place.id, place.instance, place.token].map(u64::to_be_bytes).as_flattened())
    }

    pub(crate) fn place_at(self, place: Place, node: NodeIx) -> Self {
        self.place(Place { token: u64::from(node) << TOKEN_BITS | place.token, ..place })
    }

    /// The numbers that it ends with.
    pub fn tail<const N: usize>(&self) -> [u64; N] {
        let (numbers, _) = self[self.len() - 8 * N..].as_chunks();
        std::array::from_fn(|at| u64::from_be_bytes(numbers[at]))
    }

    pub fn last(&self) -> u64 {
        self.tail::<1>()[0]
    }

    /// The receipt that it ends with.
    pub fn to_receipt(&self) -> Nonce {
        *self.last_chunk().expect("a receipt's row ends with its id")
    }

    pub fn to_place(&self) -> Place {
        let [id, instance, token] = self.tail();
        Place { id, instance, token: token & ((1 << TOKEN_BITS) - 1) }
    }

    /// The node of a ready or a busy job's row.
    pub fn to_node(&self) -> NodeIx {
        (self.last() >> TOKEN_BITS) as NodeIx
    }

    /// The text that follows its kind.
    pub fn first_text(&self) -> Text {
        let text = self[1..].split(|byte| *byte == END_OF_TEXT).next().unwrap_or_default();
        String::from_utf8_lossy(text).into()
    }

    /// All but the `numbers` that it ends with.
    pub fn without_tail(&self, numbers: usize) -> Self {
        self[..self.len() - 8 * numbers].into()
    }
}

impl From<&[u8]> for Key {
    fn from(bytes: &[u8]) -> Self {
        Self(SmallVec::from_slice(bytes))
    }
}

impl From<Key> for SmallVec<[u8; 48]> {
    fn from(key: Key) -> Self {
        key.0
    }
}

impl Deref for Key {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Borrow<[u8]> for Key {
    fn borrow(&self) -> &[u8] {
        self
    }
}
