//! A hash of a set of records, to which one can be added, or from which one can be taken, at any time.

use serde::{Deserialize, Serialize};

use crate::Hash;

/// A sum of short hashes can be forged by a generalised birthday search. At this length that takes over 2^128 steps.
const BYTES: usize = 2048;

/// The sum of each record hash's extended BLAKE3 hash, as little-endian numbers that wrap round. Zero has no bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest(Vec<u8>);

impl Digest {
    pub fn add(&mut self, record: &Hash) {
        self.combine(record, 1);
    }

    pub fn remove(&mut self, record: &Hash) {
        self.combine(record, -1);
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    fn combine(&mut self, record: &Hash, sign: i128) {
        let mut term = [0; BYTES];
        blake3::Hasher::new().update(record).finalize_xof().fill(&mut term);
        self.0.resize(BYTES, 0);
        let mut carry = 0;
        for (sum, term) in self.0.as_chunks_mut().0.iter_mut().zip(term.as_chunks().0) {
            carry += i128::from(u64::from_le_bytes(*sum)) + sign * i128::from(u64::from_le_bytes(*term));
            *sum = (carry as u64).to_le_bytes();
            carry >>= 64;
        }
        if self.0.iter().all(|byte| *byte == 0) {
            self.0.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Digest;

    #[test]
    fn it_depends_on_the_set_alone() {
        let of = |added: &[u8], removed: &[u8]| {
            let mut digest = Digest::default();
            added.iter().for_each(|byte| digest.add(&[*byte; 32]));
            removed.iter().for_each(|byte| digest.remove(&[*byte; 32]));
            digest
        };
        assert_eq!(of(&[1, 2, 3, 4], &[2]), of(&[4, 3, 1], &[]));
        assert_ne!(of(&[1, 2, 3], &[]), of(&[1, 2, 4], &[]));
        assert_eq!(of(&[1, 2], &[1, 2]), Digest::default());
    }
}
