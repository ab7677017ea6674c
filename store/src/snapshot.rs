//! Reading the store as of one commit.

use std::ops::ControlFlow;

use perdure_journal::Position;
use redb::{ReadOnlyTable, ReadTransaction, ReadableTable, ReadableTableMetadata};

use crate::block::{Value, checked};
use crate::disk::Disk;
use crate::error::guarded;
use crate::file::Health;
use crate::{BACKUP, Error, INDEX, JOURNAL, LISTENER, LONG_VALUES, META, packs, rows};

pub struct Snapshot {
    journal: ReadOnlyTable<u64, &'static [u8]>,
    index: ReadOnlyTable<&'static [u8], &'static [u8]>,
    pub(crate) transaction: ReadTransaction,
    /// Where its copies go.
    pub(crate) disk: Disk,
    health: Option<Health>,
}

impl Snapshot {
    pub(crate) fn new(
        transaction: ReadTransaction,
        disk: Disk,
        health: Option<Health>,
    ) -> Result<Self, Error> {
        Ok(Self {
            journal: transaction.open_table(JOURNAL)?,
            index: transaction.open_table(INDEX)?,
            transaction,
            disk,
            health,
        })
    }

    /// Whether a read of the writer's file has failed, on any thread. Every commit then fails, as does every read
    /// that is not cached, until the store is opened anew.
    pub fn has_failed(&self) -> bool {
        self.health.as_ref().is_some_and(Health::has_failed)
    }

    pub fn record(&self, position: Position) -> Result<Option<Vec<u8>>, Error> {
        let mut found = None;
        self.scan_records(position, |at, bytes| {
            found = (at == position).then(|| bytes.to_vec());
            ControlFlow::Break(())
        })?;
        Ok(found)
    }

    /// Up to `limit` records that follow `after`.
    pub fn records(&self, after: Position, limit: usize) -> Result<Vec<(Position, Vec<u8>)>, Error> {
        let mut found = Vec::new();
        if let Some(from) = after.checked_add(1).filter(|_| limit > 0) {
            self.scan_records(from, |at, bytes| {
                found.push((at, bytes.to_vec()));
                if found.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
        }
        Ok(found)
    }

    pub fn row(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        let mut found = None;
        self.scan(key, key, &mut |first, value| {
            found = (first == key).then(|| value.to_vec());
            ControlFlow::Break(())
        })?;
        Ok(found)
    }

    /// Shows `visit` the rows that begin with `prefix`, in order, from the key `from` on.
    pub fn scan(
        &self,
        prefix: &[u8],
        from: &[u8],
        visit: &mut impl FnMut(&[u8], &[u8]) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let each = |key: &[u8], value: Value| match value {
            Value::Here(value) => Ok(visit(key, value)),
            Value::Long => {
                // Opening a table reads its root, which here may be one value that is larger than the cache.
                let long_values = self.transaction.open_table(LONG_VALUES)?;
                let long = long_values.get(key)?;
                Ok(visit(key, checked(key, long.as_ref().map_or(&[], |long| long.value()))?))
            }
        };
        guarded(|| rows::scan(&self.index, prefix, from, each))
    }

    /// As `scan`, and reads no long value.
    pub fn scan_keys(
        &self,
        prefix: &[u8],
        from: &[u8],
        mut visit: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        guarded(|| rows::scan(&self.index, prefix, from, |key, _| Ok(visit(key))))
    }

    /// The position at which it was last taken as a backup.
    pub fn backup(&self) -> Result<Option<Position>, Error> {
        guarded(|| {
            let meta = self.transaction.open_table(META)?;
            let stored = meta.get(BACKUP)?;
            let bytes = stored.map(|stored| stored.value().try_into()).transpose();
            Ok(bytes
                .map_err(|_| Error::Damaged("its mark as a backup cannot be read".into()))?
                .map(Position::from_be_bytes))
        })
    }

    /// It reads them all, up to any damage. So it is good for showing progress.
    pub fn count_records(&self) -> u64 {
        let mut count = 0;
        let _ = self.scan_records(0, |_, _| {
            count += 1;
            ControlFlow::Continue(())
        });
        count
    }

    /// As `count_records`.
    pub fn count_rows(&self) -> u64 {
        let mut count = 0;
        let _ = self.scan_keys(&[], &[], |_| {
            count += 1;
            ControlFlow::Continue(())
        });
        count
    }

    /// Of the pages that hold its records and rows. It reads them all.
    pub fn bytes_in_use(&self) -> Result<u64, Error> {
        guarded(|| {
            let long_values = self.transaction.open_table(LONG_VALUES)?;
            let tables = [self.journal.stats()?, self.index.stats()?, long_values.stats()?];
            Ok(tables
                .iter()
                .map(|table| table.stored_bytes() + table.metadata_bytes() + table.fragmented_bytes())
                .sum())
        })
    }

    /// The named listeners, each with the position that it has come to.
    pub fn listeners(&self) -> Result<Vec<(String, Position)>, Error> {
        guarded(|| {
            let mut listeners = Vec::new();
            for entry in self.transaction.open_table(META)?.iter()? {
                let (key, value) = entry?;
                let Some(name) = key.value().strip_prefix(LISTENER) else { continue };
                let position = value.value().try_into();
                let position = position.map_err(|_| {
                    Error::Damaged(format!("the position of the listener `{name}` cannot be read"))
                })?;
                listeners.push((name.into(), Position::from_be_bytes(position)));
            }
            Ok(listeners)
        })
    }

    fn scan_records(
        &self,
        from: Position,
        visit: impl FnMut(Position, &[u8]) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        guarded(|| packs::scan(&self.journal, from, visit))
    }
}
