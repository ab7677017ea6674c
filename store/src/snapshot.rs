//! Reading the store as of one commit.

use std::ops::{Bound, ControlFlow};

use perdure_journal::Position;
use redb::{ReadOnlyTable, ReadTransaction, ReadableTable, ReadableTableMetadata};

use crate::disk::Disk;
use crate::error::guarded;
use crate::file::Health;
use crate::rows::checksum;
use crate::{BACKUP, Error, INDEX, JOURNAL, LISTENER, LONG_VALUES, META};

pub struct Snapshot {
    journal: ReadOnlyTable<u64, &'static [u8]>,
    index: ReadOnlyTable<&'static [u8], &'static [u8]>,
    long_values: ReadOnlyTable<&'static [u8], &'static [u8]>,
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
            long_values: transaction.open_table(LONG_VALUES)?,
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
        guarded(|| Ok(self.journal.get(position)?.map(|bytes| bytes.value().to_vec())))
    }

    /// Up to `limit` records that follow `after`.
    pub fn records(&self, after: Position, limit: usize) -> Result<Vec<(Position, Vec<u8>)>, Error> {
        guarded(|| {
            let records = self.journal.range((Bound::Excluded(after), Bound::Unbounded))?.take(limit);
            Ok(records
                .map(|entry| entry.map(|(at, bytes)| (at.value(), bytes.value().to_vec())))
                .collect::<Result<_, _>>()?)
        })
    }

    pub fn row(&self, key: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        guarded(|| {
            self.index
                .get(key)?
                .map(|stored| self.with_value(key, stored.value(), <[u8]>::to_vec))
                .transpose()
        })
    }

    /// Shows `visit` the rows that begin with `prefix`, in order, from the key `from` on.
    pub fn scan(
        &self,
        prefix: &[u8],
        from: &[u8],
        visit: &mut impl FnMut(&[u8], &[u8]) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        guarded(|| {
            for entry in self.index.range(from.max(prefix)..)? {
                let (key, stored) = entry?;
                let key = key.value();
                if !key.starts_with(prefix)
                    || self.with_value(key, stored.value(), |value| visit(key, value))?.is_break()
                {
                    break;
                }
            }
            Ok(())
        })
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

    /// How many records and rows it has.
    pub fn counts(&self) -> Result<(u64, u64), Error> {
        guarded(|| Ok((self.journal.len()?, self.index.len()?)))
    }

    /// Of the pages that hold its records and rows. It reads them all.
    pub fn bytes_in_use(&self) -> Result<u64, Error> {
        guarded(|| {
            let tables = [self.journal.stats()?, self.index.stats()?, self.long_values.stats()?];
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

    fn with_value<T>(&self, key: &[u8], stored: &[u8], read: impl FnOnce(&[u8]) -> T) -> Result<T, Error> {
        let long = if stored.is_empty() { self.long_values.get(key)? } else { None };
        checked(key, long.as_ref().map_or(stored, |long| long.value())).map(read)
    }
}

fn checked<'a>(key: &[u8], stored: &'a [u8]) -> Result<&'a [u8], Error> {
    match stored.split_last_chunk() {
        Some((value, sum)) if *sum == checksum(key, value) => Ok(value),
        _ => Err(Error::Damaged("an index row does not match its checksum".into())),
    }
}
