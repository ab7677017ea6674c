//! Ordered bytes in one redb file: the journal by position, the index by key, and a little metadata.
//!
//! It knows nothing of what the bytes mean. No other part of the product names redb.

mod block;
mod closing;
mod copy;
mod create;
mod disk;
mod error;
mod file;
mod open;
mod overlay;
mod packs;
mod rows;
#[cfg(feature = "simulation")]
pub mod simulated;
mod snapshot;

use std::sync::atomic::{AtomicBool, Ordering};

use perdure_journal::{Nonce, Position};
use redb::{Database, Durability, ReadOnlyDatabase, ReadableDatabase, TableDefinition, WriteTransaction};
use smallvec::SmallVec;

use closing::Open;
pub use copy::Fresh;
use disk::Disk;
pub use error::Error;
use error::guarded;
use file::SharedFile;
pub use snapshot::Snapshot;

/// Every table that a commit touches costs it pages, so all index rows share one, by key prefix.
const INDEX: TableDefinition<&[u8], &[u8]> = TableDefinition::new("index");
/// A change rewrites its whole block of rows. So a long value lies here, under its row's key.
const LONG_VALUES: TableDefinition<&[u8], &[u8]> = TableDefinition::new("long values");

const JOURNAL: TableDefinition<u64, &[u8]> = TableDefinition::new("journal");
/// Alone of the four, not derived from the journal.
const META: TableDefinition<&str, &[u8]> = TableDefinition::new("perdure");
/// A key of `META` that begins so goes on with a listener's name.
const LISTENER: &str = "listener ";
/// The key in `META` of the position at which this file, or one that it stems from, was taken as a backup.
const BACKUP: &str = "backup";

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Make the file if there is none.
    pub create: bool,
    /// For redb's cache of pages.
    pub cache_bytes: usize,
    /// Writes least: no other process can read the live store, and opening after a crash reads the whole file.
    pub spares_writes: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { create: true, cache_bytes: 16 << 20, spares_writes: false }
    }
}

/// Chosen at random when the file is made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Identity {
    pub id: Nonce,
    /// Keys the hashes that stand for request ids and message ids.
    pub secret: [u8; 32],
}

/// Most keys and values are short, and then cost no allocation.
pub type RowKey = SmallVec<[u8; 48]>;
pub type RowValue = SmallVec<[u8; 16]>;

/// What one commit writes, whole or not at all.
#[derive(Debug, Default)]
pub struct Batch {
    /// In order, and all after the journal's last.
    pub records: Vec<(Position, Vec<u8>)>,
    /// Of records that are there by then: their bytes without their data or, with None, their removal.
    pub rewritten: Vec<(Position, Option<Vec<u8>>)>,
    /// None removes the row. Of the changes to one key, the last holds.
    pub rows: Vec<(RowKey, Option<RowValue>)>,
    /// How far named listeners have come. None forgets one.
    pub listeners: Vec<(String, Option<Position>)>,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
            && self.rewritten.is_empty()
            && self.rows.is_empty()
            && self.listeners.is_empty()
    }
}

enum Handle {
    Writer {
        database: Open,
        file: SharedFile,
        spares_writes: bool,
        has_committed: AtomicBool,
    },
    Reader(ReadOnlyDatabase),
    /// A file whose writer was killed, recovered in memory alone.
    Recovered(Open),
}

pub struct Store {
    handle: Handle,
    disk: Disk,
    identity: Identity,
}

impl Store {
    pub fn identity(&self) -> Identity {
        self.identity
    }

    /// The store as of its last commit. While it lives, the pages that it sees cannot be used again.
    pub fn snapshot(&self) -> Result<Snapshot, Error> {
        let health = match &self.handle {
            Handle::Writer { file, .. } => Some(file.health()),
            _ => None,
        };
        guarded(|| Snapshot::new(self.handle.readable().begin_read()?, self.disk.clone(), health))
    }

    /// On disk when this returns. After an error the batch may be there or not, and the store must be opened anew.
    pub fn commit(&self, batch: &Batch) -> Result<(), Error> {
        let Handle::Writer { database, spares_writes, has_committed, .. } = &self.handle else {
            return Err(Error::ReadOnly);
        };
        guarded(|| {
            let mut transaction = begin_durable(database)?;
            transaction.set_quick_repair(!spares_writes);
            // redb's header may still name a commit that recovery has rolled back. One phase overwrites that and
            // points to it in the same write, which, if it is torn, brings the commit back.
            if !has_committed.swap(true, Ordering::Relaxed) {
                transaction.set_two_phase_commit(true);
            }
            packs::append(&transaction, &batch.records)?;
            packs::rewrite(&transaction, &batch.rewritten)?;
            rows::change(&transaction, &batch.rows)?;
            move_listeners(&transaction, &batch.listeners)?;
            Ok(transaction.commit()?)
        })
    }

    /// Lets go of the file as a killed process would: with nothing more written, so that the next writer must recover it.
    pub fn abandon(self) {
        if let Handle::Writer { file, .. } = &self.handle {
            file.refuse_writes();
        }
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // The database closes next, and a snapshot that outlives it must not keep the file locked.
        if let Handle::Writer { file, .. } = &self.handle {
            file.unlock_on_close();
        }
    }
}

impl Handle {
    fn readable(&self) -> &dyn ReadableDatabase {
        match self {
            Self::Writer { database, .. } | Self::Recovered(database) => &**database,
            Self::Reader(database) => database,
        }
    }
}

/// `quick_repair` costs each commit a second sync, and makes opening after a crash take no longer for a large file.
fn begin_durable(database: &Database) -> Result<WriteTransaction, Error> {
    let mut transaction = database.begin_write()?;
    transaction.set_durability(Durability::Immediate)?;
    transaction.set_quick_repair(true);
    Ok(transaction)
}

fn move_listeners(
    transaction: &WriteTransaction,
    listeners: &[(String, Option<Position>)],
) -> Result<(), Error> {
    for (name, position) in listeners {
        let (mut meta, key) = (transaction.open_table(META)?, format!("{LISTENER}{name}"));
        match position {
            Some(position) => meta.insert(key.as_str(), &position.to_be_bytes()[..])?,
            None => meta.remove(key.as_str())?,
        };
    }
    Ok(())
}
