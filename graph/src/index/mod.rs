//! The index: a set of rows, each a pure function of one stream's state.
//!
//! A row is all key. It begins with a letter or digit for its kind, goes on with what it is looked up by, and ends with the
//! numbers that it leads to. Capital letters are left to the rows that loading needs: heads, snapshots, the tip.

mod key;
pub mod prefix;
pub mod query;
mod row;
mod timer;

use perdure_journal::{InstanceId, TokenId, WorkId};

pub use key::Key;
pub use row::Row;
pub use timer::Alarm;

/// Where a job or a human task is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub id: WorkId,
    pub instance: InstanceId,
    pub token: TokenId,
}
