//! Making and opening the file. A refusal leaves it as it was.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use perdure_journal::FORMAT_VERSION;
use redb::{Builder, ConcurrencyMode, DatabaseError, ReadableTable, StorageError, TableError};
use uuid::Uuid;

use crate::error::guarded;
use crate::file::SharedFile;
use crate::overlay::Overlay;
use crate::{Error, Handle, INDEX, Identity, JOURNAL, LONG_VALUES, META, Options, Store, begin_durable};

impl Store {
    /// Opens the file as its one writer, recovering it if the last one was killed.
    pub fn open(path: &Path, options: Options) -> Result<Self, Error> {
        if options.create {
            create_if_missing(path, options)?;
        }
        // Opening to write changes the file, so whatever is going to be refused is refused first.
        drop(Self::open_read_only(path, options)?);
        guarded(|| {
            let opened = File::options().read(true).write(true).open(path)?;
            let before = opened.metadata()?;
            let file = SharedFile::new(opened);
            let store = Self::identify(Handle::Writer {
                database: builder(options).create_with_backend(file.clone())?,
                file,
            })?;
            // A compaction that held the lock may have put another file in its place meanwhile.
            if is_same_file(&before, &fs::metadata(path)?) { Ok(store) } else { Err(Error::Busy) }
        })
    }

    /// Opens the file and changes no byte of it. Beside a live writer it follows that writer's commits. On a
    /// killed store it keeps writers out, so it should be closed soon.
    pub fn open_read_only(path: &Path, options: Options) -> Result<Self, Error> {
        guarded(|| match builder(options).open_read_only(path) {
            Ok(database) => Self::identify(Handle::Reader(database)),
            Err(DatabaseError::RepairAborted) => Self::identify(recover_in_memory(path, options)?),
            Err(DatabaseError::Storage(StorageError::Io(error))) => Err(match error.kind() {
                io::ErrorKind::NotFound => Error::Missing,
                io::ErrorKind::InvalidData => Error::Foreign("the file is empty or of another kind"),
                io::ErrorKind::IsADirectory => Error::Foreign("it is a folder"),
                _ => StorageError::Io(error).into(),
            }),
            Err(error) => Err(error.into()),
        })
    }

    /// Whether some process has the file open to write, just now.
    pub fn has_writer(path: &Path) -> bool {
        matches!(Builder::new().open_read_only(path), Err(DatabaseError::DatabaseAlreadyOpen))
    }

    fn identify(handle: Handle) -> Result<Self, Error> {
        let meta = match handle.readable().begin_read()?.open_table(META) {
            Ok(meta) => meta,
            Err(TableError::Storage(error)) => return Err(error.into()),
            Err(_) => return Err(Error::Foreign("it is another program's database")),
        };
        let format = u32::from_be_bytes(field(&meta, "format")?);
        if format > FORMAT_VERSION {
            return Err(Error::Newer(format));
        }
        Ok(Self { identity: Identity { id: field(&meta, "id")?, secret: field(&meta, "secret")? }, handle })
    }
}

#[cfg(unix)]
fn is_same_file(one: &fs::Metadata, other: &fs::Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    (one.dev(), one.ino()) == (other.dev(), other.ino())
}

#[cfg(not(unix))]
fn is_same_file(one: &fs::Metadata, other: &fs::Metadata) -> bool {
    one.created().ok() == other.created().ok()
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes a new name in it last.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

fn field<const N: usize>(
    meta: &impl ReadableTable<&'static str, &'static [u8]>,
    name: &str,
) -> Result<[u8; N], Error> {
    let value = meta.get(name)?.and_then(|value| value.value().try_into().ok());
    value.ok_or_else(|| Error::Damaged(format!("its {name} cannot be read")))
}

/// redb refuses to read a killed store. Until the handle is dropped, writers find the file locked.
fn recover_in_memory(path: &Path, options: Options) -> Result<Handle, Error> {
    // A read-only open in the exclusive mode takes the locks that keep writers out and let readers in.
    // It then fails for want of a repair, but the locks stay with the file, which outlives it.
    let file = SharedFile::new(File::open(path)?);
    match Builder::new().open_read_only_with_backend(file.clone()) {
        Ok(_) | Err(DatabaseError::RepairAborted) => {}
        Err(error) => return Err(error.into()),
    }
    let overlay = Overlay::new(file.backend(), fs::metadata(path)?.len());
    Ok(Handle::Recovered(Builder::new().set_cache_size(options.cache_bytes).create_with_backend(overlay)?))
}

/// In this mode other processes can read a live store.
fn builder(options: Options) -> Builder {
    let mut builder = Builder::new();
    builder.set_concurrency_mode(ConcurrencyMode::SingleWriter).set_cache_size(options.cache_bytes);
    builder
}

/// A crash while redb makes a file can leave one that never opens, so it gets its name only once it is whole.
fn create_if_missing(path: &Path, options: Options) -> Result<(), Error> {
    let is_blank = match fs::metadata(path) {
        // As `mktemp` and `touch` leave it. Replacing it loses nothing.
        Ok(found) if found.is_file() && found.len() == 0 => true,
        Err(error) if error.kind() == io::ErrorKind::NotFound => false,
        _ => return Ok(()),
    };
    let folder = folder_of(path);
    let fresh = tempfile::Builder::new().prefix(".perdure-new-").tempfile_in(folder).map_err(|error| {
        Error::Io(format!("no store can be made in {}: {}", folder.display(), error.kind()))
    })?;
    initialise(fresh.path(), options)?;

    // Of two processes that make the store at once, one wins and the other opens the winner's file.
    if is_blank {
        let blank = File::open(path)?;
        if blank.metadata()?.len() == 0 && blank.lock().is_ok() && fs::metadata(path)?.len() == 0 {
            fresh.persist(path).map_err(|failure| failure.error)?;
        }
    } else if let Err(failure) = fresh.persist_noclobber(path)
        && failure.error.kind() != io::ErrorKind::AlreadyExists
    {
        return Err(failure.error.into());
    }
    Ok(sync_folder(folder)?)
}

pub(crate) fn initialise(path: &Path, options: Options) -> Result<(), Error> {
    let database = builder(options).create(path)?;
    let transaction = begin_durable(&database)?;
    transaction.open_table(JOURNAL)?;
    transaction.open_table(INDEX)?;
    transaction.open_table(LONG_VALUES)?;
    let mut meta = transaction.open_table(META)?;
    meta.insert("format", &FORMAT_VERSION.to_be_bytes()[..])?;
    meta.insert("id", &Uuid::new_v4().as_bytes()[..])?;
    meta.insert("secret", [*Uuid::new_v4().as_bytes(), *Uuid::new_v4().as_bytes()].as_flattened())?;
    drop(meta);
    transaction.commit()?;
    Ok(database.close()?)
}
