//! Trade-offs between latency and wear.

use std::time::Duration;

/// How an engine writes its file. The file is the same in each, and all that is acknowledged is on disk in each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Profile {
    /// Commits at once. Other processes can read the live store, and opening after a crash is immediate.
    #[default]
    Standard,
    /// For SD cards and other media that wear out: writes a small share of the bytes.
    ///
    /// Commits are at least a tenth of a second apart, unless a batch is full. No other process can read the live
    /// store, and opening after a crash reads the whole file.
    Flash,
}

impl Profile {
    pub(crate) fn pause_between_commits(self) -> Duration {
        match self {
            Self::Standard => Duration::ZERO,
            Self::Flash => Duration::from_millis(100),
        }
    }
}
