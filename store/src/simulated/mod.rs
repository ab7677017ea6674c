//! A disk in memory, under the real redb, that fails on request. All that it does follows from one seed.
//!
//! It has one folder. Neither bytes nor names outlast a loss of power until they are synced.

mod contents;
mod file;
mod folder;

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use std::thread::{self, Thread};

use fastrand::Rng;

use crate::disk::{Disk, FileSystem};
use crate::{Error, Options, Store};
use contents::Contents;
use file::Lock;
use folder::Folder;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// Every call fails until `restart`, which loses, reorders and tears what is not synced.
    PowerLoss,
    /// Every call fails until `restart`. The operating system keeps what is not synced.
    Kill,
    /// The call fails, and at times the next few too. A write may be done in part, and a sync may drop pages.
    Error,
    /// The call is done, and says that it failed.
    FalseError,
    /// The call fails, and until `mend` so does each that needs more room. At times that is every write and sync, as
    /// on a file system that copies on write.
    Full,
}

/// The kinds of call to the operating system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    /// Of bytes, a length or the folder; opening too.
    Read,
    Write,
    /// Of a file or the folder.
    Sync,
    Lock,
    /// Creating, renaming and removing.
    Name,
}

/// A fault that is to come.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub fault: Fault,
    /// None is any kind.
    pub at: Option<Call>,
    /// So many such calls succeed first.
    pub after: u32,
}

#[derive(Clone)]
pub struct SimulatedDisk(Arc<Mutex<State>>);

#[derive(Clone)]
struct State {
    random: Rng,
    files: BTreeMap<u64, Contents>,
    folder: Folder,
    locks: Vec<Lock>,
    /// Files and openings are numbered together.
    last_number: u64,
    /// Those up to this belong to a process that is gone.
    last_dead_opening: u64,
    plan: Option<Plan>,
    struck: Vec<(Fault, Call)>,
    down: Option<Fault>,
    errors_left: u32,
    is_full: bool,
    copies_on_write: bool,
    has_failed_a_sync: bool,
    last_struck_thread: Option<Thread>,
    is_spared: bool,
    trace: crc32fast::Hasher,
}

/// What is to become of a call.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Succeeds,
    /// It may have part of its effect.
    Fails(io::ErrorKind),
    SeemsToFail,
}

impl SimulatedDisk {
    pub fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(State {
            random: Rng::with_seed(seed),
            files: BTreeMap::new(),
            folder: Folder::default(),
            locks: Vec::new(),
            last_number: 0,
            last_dead_opening: 0,
            plan: None,
            struck: Vec::new(),
            down: None,
            errors_left: 0,
            is_full: false,
            copies_on_write: false,
            has_failed_a_sync: false,
            last_struck_thread: None,
            is_spared: false,
            trace: crc32fast::Hasher::new(),
        })))
    }

    /// As [`Store::open`].
    pub fn open(&self, path: &Path, options: Options) -> Result<Store, Error> {
        Store::open_on(&(Arc::new(self.clone()) as Disk), path, options)
    }

    /// As [`Store::open_read_only`].
    pub fn open_read_only(&self, path: &Path, options: Options) -> Result<Store, Error> {
        Store::open_read_only_on(&(Arc::new(self.clone()) as Disk), path, options)
    }

    /// As [`Store::open_to_replace`].
    pub fn open_to_replace(&self, path: &Path) -> Result<Store, Error> {
        Store::open_to_replace_on(&(Arc::new(self.clone()) as Disk), path)
    }

    /// As [`Store::check_pages`].
    pub fn check_pages(&self, path: &Path) -> Result<(), Error> {
        crate::open::check_pages(&(Arc::new(self.clone()) as Disk), path)
    }

    /// In the place of any that has not struck yet.
    pub fn plan(&self, plan: Plan) {
        self.state().plan = Some(plan);
    }

    pub fn has_plan(&self) -> bool {
        self.state().plan.is_some()
    }

    /// The faults that have struck since this was last asked.
    pub fn take_struck(&self) -> Vec<(Fault, Call)> {
        std::mem::take(&mut self.state().struck)
    }

    pub fn last_struck_thread(&self) -> Option<Thread> {
        self.state().last_struck_thread.clone()
    }

    /// Whether the sync of a file has given an error since this was last asked.
    pub fn take_failed_sync(&self) -> bool {
        std::mem::take(&mut self.state().has_failed_a_sync)
    }

    /// Whether no fault that has struck is still going on.
    pub fn is_sound(&self) -> bool {
        let state = self.state();
        state.down.is_none() && state.errors_left == 0 && !state.is_full
    }

    /// Whether the process has been killed or has lost power.
    pub fn is_down(&self) -> bool {
        self.state().down.is_some()
    }

    /// Ends a run of errors, and makes room.
    pub fn mend(&self) {
        let mut state = self.state();
        (state.errors_left, state.is_full) = (0, false);
    }

    pub fn cancel_plan(&self) {
        self.state().plan = None;
    }

    /// No fault strikes during `work`, and none comes nearer.
    pub fn spared<T>(&self, work: impl FnOnce() -> T) -> T {
        let before = std::mem::replace(&mut self.state().is_spared, true);
        let done = work();
        self.state().is_spared = before;
        done
    }

    /// Between two calls.
    pub fn cut_power(&self) {
        self.state().down = Some(Fault::PowerLoss);
    }

    /// For the next process. What the last one has open stays dead.
    pub fn restart(&self) {
        let state = &mut *self.state();
        if state.down.take() == Some(Fault::PowerLoss) {
            state.folder.lose_power(&mut state.random);
            state.files.retain(|file, _| state.folder.has(*file));
            state.files.values_mut().for_each(|contents| contents.lose_power(&mut state.random));
        }
        state.locks.clear();
        state.last_dead_opening = state.last_number;
    }

    /// A sound disk with the same files, on which nothing is open.
    pub fn twin(&self, seed: u64) -> Self {
        let (twin, state) = (Self::new(seed), self.state());
        let mut copy = twin.state();
        (copy.files, copy.folder, copy.last_number) =
            (state.files.clone(), state.folder.clone(), state.last_number);
        drop(copy);
        twin
    }

    /// Gives the byte's offset, unless there is no such file.
    pub fn flip_a_bit(&self, path: &Path) -> Option<u64> {
        let state = &mut *self.state();
        state.files.get_mut(&state.folder.find(path).ok()?)?.flip_a_bit(&mut state.random)
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.state().folder.find(path).is_ok()
    }

    /// As an operator would, with `mv` and then `sync`.
    pub fn move_file(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.spared(|| self.rename_over(from, to).and_then(|()| self.sync_name(to)))
    }

    /// A checksum of every call so far, with the bytes written.
    pub fn trace(&self) -> u32 {
        self.state().trace.clone().finalize()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    fn contents(&mut self, file: u64) -> &mut Contents {
        self.files.get_mut(&file).expect("a file is kept until the power is lost")
    }

    /// An error is for a call that does nothing at all.
    fn fate(&mut self, call: Call, needs_room: bool) -> io::Result<Fate> {
        self.trace.update(&[call as u8]);
        if self.down.is_some() {
            return Err(gone());
        }
        if self.is_spared {
            return Ok(Fate::Succeeds);
        }
        if let Some(plan) = self.plan.as_mut().filter(|plan| plan.at.is_none_or(|at| at == call)) {
            match plan.after.checked_sub(1) {
                Some(after) => plan.after = after,
                None => {
                    let fault = plan.fault;
                    return self.strike(fault, call);
                }
            }
        }
        if self.errors_left > 0 {
            self.errors_left -= 1;
            return Ok(Fate::Fails(io::ErrorKind::Other));
        }
        let needs_room = needs_room || self.copies_on_write && matches!(call, Call::Write | Call::Sync);
        Ok(if self.is_full && needs_room { Fate::Fails(io::ErrorKind::StorageFull) } else { Fate::Succeeds })
    }

    fn strike(&mut self, fault: Fault, call: Call) -> io::Result<Fate> {
        self.plan = None;
        self.struck.push((fault, call));
        self.last_struck_thread = Some(thread::current());
        match fault {
            Fault::PowerLoss | Fault::Kill => {
                self.down = Some(fault);
                Err(gone())
            }
            Fault::Error => {
                self.errors_left = if self.random.u8(..4) == 0 { self.random.u32(1..8) } else { 0 };
                Ok(Fate::Fails(io::ErrorKind::Other))
            }
            Fault::FalseError => Ok(Fate::SeemsToFail),
            Fault::Full => {
                (self.is_full, self.copies_on_write) = (true, self.random.u8(..3) == 0);
                Ok(Fate::Fails(io::ErrorKind::StorageFull))
            }
        }
    }

    /// A call that is done whole or not at all.
    fn call<T>(
        &mut self,
        call: Call,
        needs_room: bool,
        work: impl FnOnce(&mut Self) -> io::Result<T>,
    ) -> io::Result<T> {
        let fate = self.fate(call, needs_room)?;
        match fate {
            Fate::Fails(kind) => Err(simulated(kind)),
            _ => work(self).and_then(|done| fate.answer().map(|()| done)),
        }
    }
}

impl Fate {
    fn answer(self) -> io::Result<()> {
        match self {
            Self::Succeeds => Ok(()),
            Self::Fails(kind) => Err(simulated(kind)),
            Self::SeemsToFail => Err(simulated(io::ErrorKind::Other)),
        }
    }
}

fn simulated(kind: io::ErrorKind) -> io::Error {
    io::Error::new(kind, format!("a simulated fault: {kind}"))
}

fn gone() -> io::Error {
    io::Error::other("the simulated process is gone")
}
