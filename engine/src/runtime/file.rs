//! The store's file, which the writer commits to while readers take snapshots of it.

use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};
use std::time::{Duration, Instant};

use perdure_store::{Batch, Identity, Options, Snapshot, Store};

use super::Config;
use crate::{Error, Profile, Result};

pub(crate) const LOCK_TIMEOUT: Duration = Duration::from_secs(5);
const LOCK_RETRY: Duration = Duration::from_millis(10);

pub(crate) struct StoreFile {
    /// For messages.
    path: PathBuf,
    /// For opening it again, whatever the current folder is by then.
    absolute: PathBuf,
    lock_timeout: Duration,
    profile: Profile,
    /// Locked for writing only to open or close, so a commit keeps no reader waiting.
    state: RwLock<State>,
}

enum State {
    ReadOnly,
    Open(Store),
    /// The writer has lost the file for this cause. Reads open it for themselves, which needs no room on the disk.
    Reopening(Error),
    Unavailable(Error),
}

/// The store as of one commit.
pub(crate) struct View {
    pub snapshot: Snapshot,
    /// Set if the file was opened for this view alone.
    pub store: Option<Store>,
    /// Set if the file is known to have no writer.
    pub is_unattended: bool,
}

impl StoreFile {
    pub fn new(path: PathBuf, config: &Config) -> Self {
        let state = if config.read_only { State::ReadOnly } else { State::Unavailable(Error::closed(&path)) };
        let absolute = std::path::absolute(&path).unwrap_or_else(|_| path.clone());
        Self {
            path,
            absolute,
            lock_timeout: config.lock_timeout,
            profile: config.profile,
            state: RwLock::new(state),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Too long if it is not known.
    pub fn length(&self) -> u64 {
        self.absolute.metadata().map_or(u64::MAX, |file| file.len())
    }

    pub(super) fn open(&self, create: bool) -> Result<Identity> {
        let options = Options { create, spares_writes: self.profile == Profile::Flash, ..Options::default() };
        let store = self.patiently(|| {
            #[cfg(test)]
            if let Some(disk) = crate::crash_tests::disk_under(&self.path) {
                return disk.open(&self.path, options);
            }
            Store::open(&self.absolute, options)
        })?;
        let identity = store.identity();
        self.set(State::Open(store));
        Ok(identity)
    }

    pub fn close(&self) {
        self.set(State::Unavailable(Error::closed(&self.path)));
    }

    /// Closes the file until the writer has opened it anew.
    pub(super) fn give_up(&self, why: Error) {
        self.set(State::Reopening(why));
    }

    pub(super) fn commit(&self, batch: &Batch) -> Result<(), perdure_store::Error> {
        match &*self.state.read().unwrap_or_else(PoisonError::into_inner) {
            State::Open(store) => store.commit(batch),
            _ => Err(perdure_store::Error::ReadOnly),
        }
    }

    pub fn view(&self) -> Result<View> {
        let is_ours = match &*self.state.read().unwrap_or_else(PoisonError::into_inner) {
            State::Open(store) => {
                let snapshot = store.snapshot().map_err(|error| Error::store(&self.path, error))?;
                return Ok(View { snapshot, store: None, is_unattended: false });
            }
            State::Unavailable(why) => return Err(why.clone()),
            State::Reopening(_) => true,
            State::ReadOnly => false,
        };
        self.patiently(|| {
            let is_unattended = !is_ours && !Store::has_writer(&self.absolute);
            let store = Store::open_read_only(&self.absolute, Options::default())?;
            Ok(View { snapshot: store.snapshot()?, store: Some(store), is_unattended })
        })
    }

    /// The store's own secret, from which its webhooks' tokens follow.
    pub fn secret(&self) -> Result<[u8; 32]> {
        if let State::Open(store) = &*self.state.read().unwrap_or_else(PoisonError::into_inner) {
            return Ok(store.identity().secret);
        }
        self.view()?.store.map(|store| store.identity().secret).ok_or_else(|| Error::closed(&self.path))
    }

    /// What is wrong with the file's pages, if anything. Those of a live store that lets in no reader are not checked.
    pub fn damage_to_pages(&self) -> Result<Option<String>> {
        let is_read_only =
            matches!(*self.state.read().unwrap_or_else(PoisonError::into_inner), State::ReadOnly);
        self.patiently(|| match Store::check_pages(&self.absolute) {
            Err(perdure_store::Error::Damaged(cause)) => Ok(Some(cause)),
            Err(perdure_store::Error::Busy | perdure_store::Error::Missing) if !is_read_only => Ok(None),
            checked => checked.map(|()| None),
        })
    }

    /// The named listeners' positions.
    pub fn listeners(&self) -> Result<Vec<(String, u64)>> {
        let view = self.view()?;
        view.snapshot
            .listeners()
            .map_err(|error| self.unavailable().unwrap_or_else(|| Error::store(&self.path, error)))
    }

    /// Why the file is closed, if it is. A read that it closed under has not found damage.
    pub fn unavailable(&self) -> Option<Error> {
        match &*self.state.read().unwrap_or_else(PoisonError::into_inner) {
            State::Reopening(why) | State::Unavailable(why) => Some(why.clone()),
            _ => None,
        }
    }

    fn set(&self, state: State) {
        *self.state.write().unwrap_or_else(PoisonError::into_inner) = state;
    }

    fn patiently<T>(&self, open: impl Fn() -> Result<T, perdure_store::Error>) -> Result<T> {
        patiently(&self.path, self.lock_timeout, open)
    }
}

/// Waits for whoever has the file locked.
pub(crate) fn patiently<T>(
    path: &Path,
    timeout: Duration,
    open: impl Fn() -> Result<T, perdure_store::Error>,
) -> Result<T> {
    let began = Instant::now();
    loop {
        match open() {
            Err(perdure_store::Error::Busy | perdure_store::Error::BeingRead)
                if began.elapsed() < timeout =>
            {
                std::thread::sleep(LOCK_RETRY)
            }
            opened => return opened.map_err(|error| Error::store(path, error)),
        }
    }
}
