//! Copies of a store, row by row into a new file. Bytes that were deleted stay behind, as they would not with redb's
//! own compaction.

use std::ffi::OsString;
use std::io;
use std::ops::{ControlFlow, Deref};
use std::path::{Path, PathBuf};

use perdure_journal::Position;
use redb::ReadableTable;

use crate::create::initialise;
use crate::disk::{Unnamed, folder_of};
use crate::error::guarded;
use crate::open::has_writer;
use crate::{BACKUP, Batch, Error, Handle, META, Options, Snapshot, Store, begin_durable};

const BYTES_PER_COMMIT: usize = 16 << 20;
const RECORDS_PER_READ: usize = 64;

/// A store that is being filled under a hidden name. Dropped, it is deleted.
pub struct Fresh {
    store: Store,
    file: Unnamed,
    destination: PathBuf,
}

impl Deref for Fresh {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.store
    }
}

impl Fresh {
    /// With no records or rows, and the id, secret and listeners of `source`.
    pub fn like(source: &Snapshot, destination: &Path) -> Result<Self, Error> {
        let (disk, folder) = (&source.disk, folder_of(destination));
        let cannot = |error: io::Error| {
            Error::Io(format!("no copy can be made in {}: {}", folder.display(), error.kind()))
        };
        let prefix = OsString::from_iter([
            ".".as_ref(),
            destination.file_name().unwrap_or_default(),
            ".partial-".as_ref(),
        ]);
        // What a killed copy has left may hold data that has been erased since.
        for name in disk.names(folder).map_err(cannot)? {
            let path = folder.join(&name);
            if name.as_encoded_bytes().starts_with(prefix.as_encoded_bytes()) && !has_writer(disk, &path) {
                disk.remove(&path).map_err(cannot)?;
            }
        }
        let file = Unnamed::create(disk, folder, &prefix).map_err(cannot)?;
        initialise(&file, Options::default())?;
        let store = Store::open_on(disk, &file.path, Options { create: false, ..Options::default() })?;
        let fresh = Self { store, file, destination: destination.into() };
        let entries = guarded(|| {
            let meta = source.transaction.open_table(META)?;
            let owned = meta
                .iter()?
                .map(|entry| entry.map(|(key, value)| (key.value().to_owned(), value.value().to_vec())));
            Ok(owned.collect::<Result<Vec<_>, _>>()?)
        })?;
        fresh.put_meta(&entries)?;
        Ok(fresh)
    }

    /// Whoever next opens it to write learns that it is a backup, taken at `position`.
    pub fn mark_as_backup(&self, position: Position) -> Result<(), Error> {
        self.put_meta(&[(BACKUP.into(), position.to_be_bytes().into())])
    }

    /// `progress` is told how many more have been copied.
    pub fn copy_records(&self, source: &Snapshot, progress: &mut dyn FnMut(u64)) -> Result<(), Error> {
        let mut after = 0;
        loop {
            let (mut batch, mut bytes) = (Batch::default(), 0);
            while bytes < BYTES_PER_COMMIT {
                let page = source.records(after, RECORDS_PER_READ)?;
                let Some((last, _)) = page.last() else { break };
                after = *last;
                bytes += page.iter().map(|(_, record)| record.len()).sum::<usize>();
                batch.records.extend(page);
            }
            if batch.is_empty() {
                return Ok(());
            }
            self.commit(&batch)?;
            progress(batch.records.len() as u64);
        }
    }

    pub fn copy_rows(&self, source: &Snapshot, progress: &mut dyn FnMut(u64)) -> Result<(), Error> {
        let mut from = Vec::new();
        loop {
            let (mut batch, mut bytes) = (Batch::default(), 0);
            source.scan(&[], &from, &mut |key, value| {
                batch.rows.push((key.into(), Some(value.into())));
                bytes += key.len() + value.len() + size_of_val(&batch.rows[0]);
                if bytes < BYTES_PER_COMMIT { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
            let Some((last, _)) = batch.rows.last() else { return Ok(()) };
            from = [&last[..], &[0]].concat();
            self.commit(&batch)?;
            progress(batch.rows.len() as u64);
        }
    }

    /// Gives it its name, which no file may have.
    pub fn keep(self) -> Result<(), Error> {
        let Self { store, file, destination } = self;
        drop(store);
        file.disk.rename_to_new(&file.path, &destination)?;
        Ok(file.disk.sync_name(&destination)?)
    }

    /// Puts it in the place of a store, whose lock `writer` holds until then.
    pub fn replace(self, writer: Store) -> Result<(), Error> {
        let Self { store, file, destination } = self;
        drop(store);
        file.disk.rename_over(&file.path, &destination)?;
        file.disk.sync_name(&destination)?;
        writer.abandon();
        Ok(())
    }

    fn put_meta(&self, entries: &[(String, Vec<u8>)]) -> Result<(), Error> {
        let Handle::Writer { database, .. } = &self.store.handle else { return Err(Error::ReadOnly) };
        guarded(|| {
            let transaction = begin_durable(database)?;
            for (key, value) in entries {
                transaction.open_table(META)?.insert(key.as_str(), &value[..])?;
            }
            Ok(transaction.commit()?)
        })
    }
}
