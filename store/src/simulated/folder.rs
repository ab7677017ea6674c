//! The names of the files.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrand::Rng;
use redb::StorageBackend;
use uuid::Uuid;

use super::file::Opening;
use super::{Call, Contents, SimulatedDisk, State};
use crate::disk::{FileSystem, Status};

type Names = BTreeMap<OsString, u64>;

/// Reaches the disk whole or not at all.
#[derive(Clone)]
struct Change {
    from: Option<OsString>,
    to: Option<(OsString, u64)>,
}

#[derive(Clone, Default)]
pub(super) struct Folder {
    cached: Names,
    durable: Names,
    unsynced: Vec<Change>,
}

impl Change {
    fn apply(self, names: &mut Names) {
        self.from.map(|name| names.remove(&name));
        names.extend(self.to);
    }
}

fn name_of(path: &Path) -> OsString {
    path.file_name().unwrap_or_default().into()
}

impl Folder {
    pub fn find(&self, path: &Path) -> io::Result<u64> {
        Ok(*self.cached.get(&name_of(path)).ok_or(io::ErrorKind::NotFound)?)
    }

    pub fn has(&self, file: u64) -> bool {
        self.cached.values().any(|named| *named == file)
    }

    pub fn lose_power(&mut self, random: &mut Rng) {
        self.unsynced.retain(|_| random.bool());
        self.sync();
        self.cached = self.durable.clone();
    }

    fn sync(&mut self) {
        self.unsynced.drain(..).for_each(|change| change.apply(&mut self.durable));
    }

    fn change(&mut self, from: Option<&Path>, to: Option<(&Path, u64)>) {
        let change = Change { from: from.map(name_of), to: to.map(|(path, file)| (name_of(path), file)) };
        change.clone().apply(&mut self.cached);
        self.unsynced.push(change);
    }
}

impl State {
    fn status(&mut self, file: u64) -> Status {
        Status { id: file.into(), length: self.contents(file).length(), is_file: true }
    }
}

impl SimulatedDisk {
    fn rename(&self, from: &Path, to: &Path, may_replace: impl FnOnce(&Contents) -> bool) -> io::Result<()> {
        self.state().call(Call::Name, false, |state| {
            let file = state.folder.find(from)?;
            if state.folder.find(to).is_ok_and(|old| !may_replace(state.contents(old))) {
                return Err(io::ErrorKind::AlreadyExists.into());
            }
            state.folder.change(Some(from), Some((to, file)));
            Ok(())
        })
    }
}

impl FileSystem for SimulatedDisk {
    fn open(&self, path: &Path, to_write: bool) -> io::Result<(Arc<dyn StorageBackend>, Status)> {
        let (file, number, status) = self.state().call(Call::Read, false, |state| {
            let file = state.folder.find(path)?;
            // The operating system needs no reason.
            if state.random.u8(..4) == 0 {
                state.contents(file).drop_cache();
            }
            Ok((file, state.next_number(), state.status(file)))
        })?;
        Ok((Arc::new(Opening { disk: self.clone(), file, number, to_write }), status))
    }

    fn status(&self, path: &Path) -> io::Result<Status> {
        self.state().call(Call::Read, false, |state| Ok(state.status(state.folder.find(path)?)))
    }

    fn names(&self, _: &Path) -> io::Result<Vec<OsString>> {
        self.state().call(Call::Read, false, |state| Ok(state.folder.cached.keys().cloned().collect()))
    }

    fn create(&self, folder: &Path, prefix: &OsStr) -> io::Result<PathBuf> {
        self.state().call(Call::Name, true, |state| {
            let file = state.next_number();
            let path = folder.join(format!("{}{file}", prefix.display()));
            state.files.insert(file, Contents::default());
            state.folder.change(None, Some((&path, file)));
            Ok(path)
        })
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.state().call(Call::Name, false, |state| {
            state.folder.find(path).map(|_| state.folder.change(Some(path), None))
        })
    }

    fn rename_to_new(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.rename(from, to, |_| false)
    }

    fn rename_over_blank(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.rename(from, to, |old| old.length() == 0)
    }

    fn rename_over(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.rename(from, to, |_| true)
    }

    fn sync_name(&self, _: &Path) -> io::Result<()> {
        self.state().call(Call::Sync, false, |state| {
            state.folder.sync();
            Ok(())
        })
    }

    fn drop_cache(&self, path: &Path) -> io::Result<()> {
        self.state().call(Call::Read, false, |state| {
            state.folder.find(path).map(|file| state.contents(file).drop_cache())
        })
    }

    fn uuid(&self) -> Uuid {
        uuid::Builder::from_random_bytes(self.state().random.u128(..).to_be_bytes()).into_uuid()
    }
}
