//! What can go wrong with the file, in words that name no part of redb.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use perdure_journal::Malformed;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("there is no store here")]
    Missing,
    #[error("this is not a Perdure store: {0}")]
    Foreign(&'static str),
    #[error("the store has {0}; open it with a newer Perdure")]
    Newer(String),
    #[error("the store is locked: another process is writing to it")]
    Busy,
    #[error(
        "the store is locked: another process is reading it, which keeps writers out after a crash, or if they use the flash profile"
    )]
    BeingRead,
    #[error("the store was opened read-only")]
    ReadOnly,
    #[error("the store is damaged: {0}")]
    Damaged(String),
    #[error("{0}")]
    Io(String),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error.to_string())
    }
}

impl From<Malformed> for Error {
    fn from(Malformed(cause): Malformed) -> Self {
        Self::Damaged(cause)
    }
}

impl From<redb::Error> for Error {
    fn from(error: redb::Error) -> Self {
        match error {
            redb::Error::DatabaseAlreadyOpen | redb::Error::LockProtocolMismatch => Self::Busy,
            // redb has no error of its own for a file that a later redb has written.
            redb::Error::Corrupted(cause) if cause.starts_with("Expected file format version") => {
                Self::Newer(
                    "pages of a newer format than this release's, unless its header is damaged".into(),
                )
            }
            redb::Error::Corrupted(cause) => Self::Damaged(cause),
            redb::Error::UpgradeRequired(_) => Self::Foreign("it is another program's database"),
            redb::Error::TableDoesNotExist(table) => Self::Damaged(format!("its table `{table}` is missing")),
            redb::Error::Io(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Self::Damaged("the file is cut short".into())
            }
            redb::Error::Io(error) => error.into(),
            other => Self::Io(other.to_string()),
        }
    }
}

macro_rules! from_redb {
    ($($error:ident),*) => {$(
        impl From<redb::$error> for Error {
            fn from(error: redb::$error) -> Self {
                redb::Error::from(error).into()
            }
        }
    )*};
}
from_redb!(
    CommitError,
    CursorError,
    DatabaseError,
    SetDurabilityError,
    StorageError,
    TableError,
    TransactionError
);

/// redb trusts its pages, and a damaged one can make it panic.
pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Error::Damaged("one of its pages cannot be read".into())))
}
