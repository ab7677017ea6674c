//! Opening the file. A refusal leaves it as it was.

use std::io;
use std::ops::Bound::Unbounded;
use std::path::Path;
use std::sync::Arc;

use perdure_journal::FORMAT_VERSION;
use redb::{
    Builder, ConcurrencyMode, DatabaseError, ReadOnlyDatabase, ReadableTable, RepairSession, StorageBackend,
    StorageError, TableError,
};

use crate::block::checksum;
use crate::closing::Open;
use crate::create::create_if_missing;
use crate::disk::{self, Disk};
use crate::error::guarded;
use crate::file::SharedFile;
use crate::overlay::Overlay;
use crate::{Error, Handle, Identity, META, Options, Store};

impl Store {
    /// Opens the file as its one writer, recovering it if the last one was killed.
    pub fn open(path: &Path, options: Options) -> Result<Self, Error> {
        Self::open_on(&disk::real(), path, options)
    }

    /// Opens the file and changes no byte of it. Beside a live writer it follows that writer's commits. On a
    /// killed store it keeps writers out, so it should be closed soon.
    pub fn open_read_only(path: &Path, options: Options) -> Result<Self, Error> {
        Self::open_read_only_on(&disk::real(), path, options)
    }

    /// Opens the file to copy it and then [replace](crate::Fresh::replace) it, and keeps writers out until then.
    /// It may be one whose pages are too damaged for a writer, and then keeps readers out too.
    pub fn open_to_replace(path: &Path) -> Result<Self, Error> {
        Self::open_to_replace_on(&disk::real(), path)
    }

    /// Checks the checksum of every page in use, and keeps writers out meanwhile. Beside a live writer it checks
    /// only the pages of the tables.
    pub fn check_pages(path: &Path) -> Result<(), Error> {
        check_pages(&disk::real(), path)
    }

    /// Whether some process has the file open to write, just now.
    pub fn has_writer(path: &Path) -> bool {
        has_writer(&disk::real(), path)
    }

    pub(crate) fn open_on(disk: &Disk, path: &Path, options: Options) -> Result<Self, Error> {
        Self::open_to_write(disk, path, options).map_err(|error| match error {
            Error::Busy if !has_writer(disk, path) => Error::BeingRead,
            error => error,
        })
    }

    pub(crate) fn open_to_replace_on(disk: &Disk, path: &Path) -> Result<Self, Error> {
        // Whoever waits for a writer asks again and again, and must not read the whole file each time.
        if has_writer(disk, path) {
            return Err(Error::Busy);
        }
        if let Err(Error::Damaged(_)) = check_pages(disk, path)
            && let Some(store) = Self::lock_and_read(disk, path)?
        {
            return Ok(store);
        }
        Self::open_on(disk, path, Options { create: false, ..Options::default() })
    }

    /// None if its last writer was killed.
    fn lock_and_read(disk: &Disk, path: &Path) -> Result<Option<Self>, Error> {
        guarded(|| {
            let (file, before) = disk.open(path, true)?;
            if !file.try_lock_range(Unbounded, Unbounded).map_err(io::Error::from)?
                || before.id != disk.status(path)?.id
            {
                return Err(Error::Busy);
            }
            match builder(Options::default()).open_read_only_with_backend(SharedFile::plain(file)) {
                Err(DatabaseError::RepairAborted) => Ok(None),
                opened => Self::identify(disk, Handle::Reader(opened?)).map(Some),
            }
        })
    }

    fn open_to_write(disk: &Disk, path: &Path, options: Options) -> Result<Self, Error> {
        if options.create {
            create_if_missing(disk, path, options)?;
        }
        // Opening to write changes the file, so whatever is going to be refused is refused first.
        drop(Self::open_read_only_on(disk, path, options)?);
        guarded(|| {
            let (opened, before) = disk.open(path, true)?;
            let (file, mut builder, spares_writes) =
                (SharedFile::new(opened), builder(options), options.spares_writes);
            if spares_writes {
                // The other modes commit in two phases.
                builder.set_concurrency_mode(ConcurrencyMode::ExclusiveWriter);
            }
            let database = Open::new(builder.create_with_backend(file.clone())?, true);
            let writer = Handle::Writer { database, file, spares_writes, has_committed: false.into() };
            let store = Self::identify(disk, writer)?;
            // A compaction that held the lock may have put another file in its place meanwhile.
            if before.id != disk.status(path)?.id {
                return Err(Error::Busy);
            }
            // Whoever gave the file its name may have been killed before that was on disk.
            disk.sync_name(path)?;
            Ok(store)
        })
    }

    pub(crate) fn open_read_only_on(disk: &Disk, path: &Path, options: Options) -> Result<Self, Error> {
        Self::open_to_read_with(disk, path, options, false)
    }

    fn open_to_read_with(
        disk: &Disk,
        path: &Path,
        options: Options,
        checks_pages: bool,
    ) -> Result<Self, Error> {
        let mut builder = builder(options);
        builder.set_check_integrity_on_open(checks_pages);
        guarded(|| match open_to_read(disk, path, builder) {
            Ok(database) => Self::identify(disk, Handle::Reader(database)),
            Err(DatabaseError::RepairAborted) => {
                Self::identify(disk, recover_in_memory(disk, path, options, checks_pages)?)
            }
            Err(DatabaseError::Storage(StorageError::Io(error))) => Err(match error.kind() {
                io::ErrorKind::NotFound => Error::Missing,
                io::ErrorKind::InvalidData => Error::Foreign("the file is empty or of another kind"),
                io::ErrorKind::IsADirectory => Error::Foreign("it is a folder"),
                _ => StorageError::Io(error).into(),
            }),
            Err(error) => Err(error.into()),
        })
    }

    fn identify(disk: &Disk, handle: Handle) -> Result<Self, Error> {
        let meta = match handle.readable().begin_read()?.open_table(META) {
            Ok(meta) => meta,
            Err(TableError::Storage(error)) => return Err(error.into()),
            Err(_) => return Err(Error::Foreign("it is another program's database")),
        };
        let format = u32::from_be_bytes(field(&meta, "format")?);
        if format > FORMAT_VERSION {
            return Err(Error::Newer(format!(
                "format version {format}, which is newer than this release's {FORMAT_VERSION}"
            )));
        }
        let identity = Identity { id: field(&meta, "id")?, secret: field(&meta, "secret")? };
        // Under another secret, no request id would be known again.
        if field(&meta, "check")? != checksum(&identity.id, &identity.secret) {
            return Err(Error::Damaged("its id and secret do not match their checksum".into()));
        }
        Ok(Self { identity, handle, disk: disk.clone() })
    }
}

pub(crate) fn has_writer(disk: &Disk, path: &Path) -> bool {
    guarded(|| {
        Ok(matches!(open_to_read(disk, path, Builder::new()), Err(DatabaseError::DatabaseAlreadyOpen)))
    }) == Ok(true)
}

pub(crate) fn check_pages(disk: &Disk, path: &Path) -> Result<(), Error> {
    // Only in the exclusive mode does a reader check the pages that a writer needs.
    let mut alone = Builder::new();
    alone.set_cache_size(Options::default().cache_bytes).set_check_integrity_on_open(true);
    guarded(|| match open_to_read(disk, path, alone) {
        Err(error @ DatabaseError::Storage(StorageError::Corrupted(_))) => Err(error.into()),
        // The next writer would recover it, and then trust what no reader looks at: the header's count of pages.
        Err(DatabaseError::RepairAborted) => {
            recover_in_memory(disk, path, Options::default(), true).map(drop)
        }
        Err(_) => Store::open_to_read_with(disk, path, Options::default(), true).map(drop),
        Ok(_) => Ok(()),
    })
}

fn open_to_read(disk: &Disk, path: &Path, builder: Builder) -> Result<ReadOnlyDatabase, DatabaseError> {
    builder.open_read_only_with_backend(SharedFile::plain(disk.open(path, false)?.0))
}

fn field<const N: usize>(
    meta: &impl ReadableTable<&'static str, &'static [u8]>,
    name: &str,
) -> Result<[u8; N], Error> {
    let value = meta.get(name)?.and_then(|value| value.value().try_into().ok());
    value.ok_or_else(|| Error::Damaged(format!("its {name} cannot be read")))
}

/// redb refuses to read a killed store. Until the handle is dropped, writers find the file locked.
fn recover_in_memory(
    disk: &Disk,
    path: &Path,
    options: Options,
    checks_pages: bool,
) -> Result<Handle, Error> {
    // A read-only open in the exclusive mode takes the locks that keep writers out and let readers in.
    // It then fails for want of a repair, but the locks stay with the file, which outlives it.
    let (file, _) = disk.open(path, false)?;
    match Builder::new().open_read_only_with_backend(SharedFile::new(file.clone())) {
        Ok(_) | Err(DatabaseError::RepairAborted) => {}
        Err(error) => return Err(error.into()),
    }
    // The writer's last commit may be in the cache alone, and what is seen of it must outlast a loss of power.
    // Not every system syncs a file that is open to read.
    let _ = file.sync_data();
    let file = SharedFile::new(file);
    let overlay = || Ok::<_, io::Error>(Overlay::new(Arc::new(file.clone()), file.len()?));
    let builder = || {
        let mut builder = Builder::new();
        builder.set_cache_size(options.cache_bytes).set_check_integrity_on_open(checks_pages);
        builder
    };
    let database = match builder().set_repair_callback(RepairSession::abort).create_with_backend(overlay()?) {
        // A commit in one phase counts if its pages read as they should. After a failed sync they may do so from
        // the cache alone, and all commits that followed would be lost with them.
        Err(DatabaseError::RepairAborted) => {
            disk.drop_cache(path)?;
            builder().create_with_backend(overlay()?)?
        }
        opened => opened?,
    };
    file.unlock_on_close();
    Ok(Handle::Recovered(Open::new(database, false)))
}

/// In this mode other processes can read a live store.
pub(crate) fn builder(options: Options) -> Builder {
    let mut builder = Builder::new();
    builder.set_concurrency_mode(ConcurrencyMode::SingleWriter).set_cache_size(options.cache_bytes);
    builder
}
