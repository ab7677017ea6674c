//! All that the store asks of the operating system, so that a simulated disk can stand in for it.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{
    self,
    ErrorKind::{InvalidInput, PermissionDenied, Unsupported},
};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use redb::StorageBackend;
use redb::backends::FileBackend;
use tempfile::TempPath;
use uuid::Uuid;

pub(crate) type Disk = Arc<dyn FileSystem>;

pub(crate) struct Status {
    /// Tells files apart, whatever their names.
    pub id: u128,
    pub length: u64,
    pub is_file: bool,
}

pub(crate) trait FileSystem: Send + Sync {
    /// Dropped, the file loses its locks.
    fn open(&self, path: &Path, to_write: bool) -> io::Result<(Arc<dyn StorageBackend>, Status)>;
    fn status(&self, path: &Path) -> io::Result<Status>;
    fn names(&self, folder: &Path) -> io::Result<Vec<OsString>>;
    /// An empty file that only its owner can read, with a new name that begins with `prefix`.
    fn create(&self, folder: &Path, prefix: &OsStr) -> io::Result<PathBuf>;
    fn remove(&self, path: &Path) -> io::Result<()>;
    /// Fails with `AlreadyExists` if the name is taken.
    fn rename_to_new(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Fails with `AlreadyExists` unless `to` is empty.
    fn rename_over_blank(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// The file takes on the owner and the permissions of the one that it replaces.
    fn rename_over(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Makes the file's name last, by syncing its folder.
    fn sync_name(&self, path: &Path) -> io::Result<()>;
    /// Has the file's next reads come from the disk, but for writes that are still to be synced.
    fn drop_cache(&self, path: &Path) -> io::Result<()>;
    fn uuid(&self) -> Uuid;
}

pub(crate) fn real() -> Disk {
    Arc::new(Real)
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A file that is yet to get its name. Dropped, it is deleted.
pub(crate) struct Unnamed {
    pub disk: Disk,
    pub path: PathBuf,
}

impl Unnamed {
    pub fn create(disk: &Disk, folder: &Path, prefix: &OsStr) -> io::Result<Self> {
        Ok(Self { path: disk.create(folder, prefix)?, disk: Arc::clone(disk) })
    }
}

impl Drop for Unnamed {
    fn drop(&mut self) {
        // Once it has been renamed, there is nothing here.
        let _ = self.disk.remove(&self.path);
    }
}

struct Real;

impl FileSystem for Real {
    fn open(&self, path: &Path, to_write: bool) -> io::Result<(Arc<dyn StorageBackend>, Status)> {
        let file = File::options().read(true).write(to_write).open(path)?;
        let status = file.metadata()?.into();
        Ok((Arc::new(FileBackend::new(file)), status))
    }

    fn status(&self, path: &Path) -> io::Result<Status> {
        fs::metadata(path).map(Status::from)
    }

    fn names(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        Ok(fs::read_dir(folder)?.flatten().map(|entry| entry.file_name()).collect())
    }

    fn create(&self, folder: &Path, prefix: &OsStr) -> io::Result<PathBuf> {
        Ok(tempfile::Builder::new().prefix(prefix).tempfile_in(folder)?.into_temp_path().keep()?)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn rename_to_new(&self, from: &Path, to: &Path) -> io::Result<()> {
        Ok(TempPath::try_from_path(from)?.persist_noclobber(to)?)
    }

    fn rename_over_blank(&self, from: &Path, to: &Path) -> io::Result<()> {
        let blank = File::open(to)?;
        match blank.metadata()?.len() == 0 && blank.lock().is_ok() && fs::metadata(to)?.len() == 0 {
            true => fs::rename(from, to),
            false => Err(io::ErrorKind::AlreadyExists.into()),
        }
    }

    fn rename_over(&self, from: &Path, to: &Path) -> io::Result<()> {
        let (file, old) = (File::options().write(true).open(from)?, fs::metadata(to)?);
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Or the program that runs the store could not open what root has compacted. Others may not give files away.
            let _ = fchown(&file, Some(old.uid()), Some(old.gid()));
        }
        file.set_permissions(old.permissions())?;
        file.sync_all()?;
        fs::rename(from, to)
    }

    fn sync_name(&self, path: &Path) -> io::Result<()> {
        if !cfg!(unix) {
            return Ok(());
        }
        match File::open(folder_of(&path.canonicalize()?)).and_then(|folder| folder.sync_all()) {
            // Some folders may not be read, and some file systems cannot sync one.
            Err(error) if matches!(error.kind(), PermissionDenied | InvalidInput | Unsupported) => Ok(()),
            synced => synced,
        }
    }

    #[cfg(any(target_os = "linux", target_os = "android"))]
    fn drop_cache(&self, path: &Path) -> io::Result<()> {
        Ok(rustix::fs::fadvise(File::open(path)?, 0, None, rustix::fs::Advice::DontNeed)?)
    }

    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    fn drop_cache(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }

    fn uuid(&self) -> Uuid {
        Uuid::new_v4()
    }
}

impl From<fs::Metadata> for Status {
    fn from(metadata: fs::Metadata) -> Self {
        Self { id: id_of(&metadata), length: metadata.len(), is_file: metadata.is_file() }
    }
}

#[cfg(unix)]
fn id_of(metadata: &fs::Metadata) -> u128 {
    use std::os::unix::fs::MetadataExt;
    (u128::from(metadata.dev()) << 64) | u128::from(metadata.ino())
}

#[cfg(not(unix))]
fn id_of(metadata: &fs::Metadata) -> u128 {
    let created = metadata.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    created.unwrap_or_default().as_nanos()
}
