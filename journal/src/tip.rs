//! What the whole journal adds up to, so that a writer can go on without reading it.

use serde::{Deserialize, Serialize};

use crate::{DefinitionId, Due, Hash, InstanceId, MessageId, Position, WorkId};

/// A reading of both clocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Time {
    /// Since 1970, in UTC, by the host's clock.
    pub wall_ms: i64,
    /// Since the store began. It never goes back.
    pub elapsed_ms: i64,
}

impl Time {
    /// 2020-01-01: a wall clock before this belongs to a device that has not been told the time yet.
    const TRUSTED_FROM_MS: i64 = 1_577_836_800_000;

    pub fn is_trusted(self) -> bool {
        self.wall_ms >= Self::TRUSTED_FROM_MS
    }

    /// When a deadline falls in elapsed time, if the clocks run on evenly.
    pub fn elapsed_at(self, due: Due) -> i64 {
        match due {
            Due::Elapsed(at) => at,
            Due::Wall(at) => self.elapsed_ms.saturating_add(at.saturating_sub(self.wall_ms)),
        }
    }

    /// The elapsed time `span_ms` from now.
    pub fn after(self, span_ms: u64) -> i64 {
        self.elapsed_ms.saturating_add_unsigned(span_ms)
    }
}

/// The last id given out, of each kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters {
    pub definition: DefinitionId,
    pub instance: InstanceId,
    pub message: MessageId,
    pub work: WorkId,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tip {
    /// Of the last record, or 0.
    pub position: Position,
    /// The hash of all records' hashes, in order.
    pub chain: Hash,
    pub counters: Counters,
    /// Of the last record.
    pub time: Time,
    /// Of the last record that was written under a trusted wall clock.
    pub trusted: Option<Time>,
    /// The furthest that the wall clock has come since it was last corrected.
    pub furthest_wall_ms: i64,
}

impl Tip {
    /// A wall clock that is set back by more than this has been corrected; by less, it is waited for.
    const CORRECTION_MS: i64 = 3 * 3_600_000;

    pub fn is_corrected_at(&self, time: Time) -> bool {
        time.is_trusted() && self.furthest_wall_ms.saturating_sub(time.wall_ms) > Self::CORRECTION_MS
    }

    /// Takes in the next record.
    pub fn advance(&mut self, header: &crate::Header, hash: &Hash) {
        self.position = header.position;
        self.chain = *blake3::hash([self.chain, *hash].as_flattened()).as_bytes();
        self.time = header.time;
        if header.time.is_trusted() {
            self.trusted = Some(header.time);
            self.furthest_wall_ms = match self.is_corrected_at(header.time) {
                true => header.time.wall_ms,
                false => self.furthest_wall_ms.max(header.time.wall_ms),
            };
        }
    }
}
