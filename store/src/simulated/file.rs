//! An open file, as redb uses it. Its locks belong to the opening, as Linux's open file description locks do.

use std::ops::{Bound, RangeInclusive};
use std::sync::MutexGuard;
use std::{fmt, io};

use redb::{BackendError, StorageBackend};

use super::{Call, Fate, SimulatedDisk, State, gone};

type Result<T> = std::result::Result<T, BackendError>;

pub(super) struct Opening {
    pub disk: SimulatedDisk,
    pub file: u64,
    pub number: u64,
    pub to_write: bool,
}

#[derive(Clone)]
pub(super) struct Lock {
    file: u64,
    opening: u64,
    bytes: RangeInclusive<u64>,
    is_shared: bool,
}

impl Lock {
    fn is_free(&self, locks: &[Lock]) -> bool {
        let overlaps =
            |held: &&Lock| held.bytes.start() <= self.bytes.end() && self.bytes.start() <= held.bytes.end();
        let others = locks.iter().filter(|held| held.file == self.file && held.opening != self.opening);
        others.filter(overlaps).all(|held| held.is_shared && self.is_shared)
    }

    fn release(&self, locks: &mut Vec<Lock>) {
        locks.retain(|held| held.opening != self.opening || held.bytes != self.bytes);
    }
}

impl Opening {
    fn state(&self) -> io::Result<MutexGuard<'_, State>> {
        Some(self.disk.state()).filter(|state| self.number > state.last_dead_opening).ok_or_else(gone)
    }

    fn writable(&self) -> io::Result<MutexGuard<'_, State>> {
        if self.to_write { self.state() } else { Err(io::ErrorKind::PermissionDenied.into()) }
    }

    fn lock(&self, start: Bound<u64>, end: Bound<u64>, is_shared: bool) -> Lock {
        let bound = |bound, inwards: i64, none: u64| match bound {
            Bound::Included(at) => at,
            Bound::Excluded(at) => u64::saturating_add_signed(at, inwards),
            Bound::Unbounded => none,
        };
        Lock {
            file: self.file,
            opening: self.number,
            bytes: bound(start, 1, 0)..=bound(end, -1, u64::MAX),
            is_shared,
        }
    }

    fn try_take(&self, lock: Lock) -> Result<bool> {
        Ok(self.state()?.call(Call::Lock, false, |state| {
            let is_free = lock.is_free(&state.locks);
            if is_free {
                lock.release(&mut state.locks);
                state.locks.push(lock);
            }
            Ok(is_free)
        })?)
    }

    /// There is one thread, so whoever waits does so for ever.
    fn take(&self, lock: Lock) -> Result<()> {
        if self.try_take(lock)? { Ok(()) } else { Err(io::Error::from(io::ErrorKind::Deadlock).into()) }
    }
}

impl StorageBackend for Opening {
    fn len(&self) -> Result<u64> {
        Ok(self.state()?.call(Call::Read, false, |state| Ok(state.contents(self.file).length()))?)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        Ok(self.state()?.call(Call::Read, false, |state| {
            let contents = state.contents(self.file);
            if offset.saturating_add(out.len() as u64) > contents.length() {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            contents.read(offset, out);
            Ok(())
        })?)
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<()> {
        let mut state = self.writable()?;
        state.trace.update(&offset.to_le_bytes());
        state.trace.update(data);
        let needs_room = state.is_full && state.contents(self.file).needs_room(offset, data.len());
        let fate = state.fate(Call::Write, needs_room)?;
        let written = match fate {
            Fate::Fails(_) => state.random.usize(..=data.len()),
            _ => data.len(),
        };
        if written > 0 {
            state.contents(self.file).write(offset, &data[..written]);
        }
        Ok(fate.answer()?)
    }

    fn set_len(&self, length: u64) -> Result<()> {
        let mut state = self.writable()?;
        // A file that may be sparse grows with no room.
        let needs_room = length > state.contents(self.file).length() && state.random.bool();
        Ok(state.call(Call::Write, needs_room, |state| {
            state.contents(self.file).set_length(length);
            Ok(())
        })?)
    }

    fn sync_data(&self) -> Result<()> {
        let mut state = self.state()?;
        let (fate, mut random) = (state.fate(Call::Sync, false)?, state.random.fork());
        state.has_failed_a_sync |= matches!(fate, Fate::Fails(_));
        match fate {
            Fate::Fails(_) if random.bool() => state.contents(self.file).forget_some_writes(&mut random),
            Fate::Fails(_) => {}
            _ => state.contents(self.file).sync(),
        }
        Ok(fate.answer()?)
    }

    fn close(&self) -> Result<()> {
        self.disk.state().locks.retain(|held| held.opening != self.number);
        Ok(())
    }

    fn try_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool> {
        self.try_take(self.lock(start, end, false))
    }

    fn try_lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool> {
        self.try_take(self.lock(start, end, true))
    }

    fn lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<()> {
        self.take(self.lock(start, end, false))
    }

    fn lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<()> {
        self.take(self.lock(start, end, true))
    }

    fn unlock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<()> {
        Ok(self.state()?.call(Call::Lock, false, |state| {
            self.lock(start, end, false).release(&mut state.locks);
            Ok(())
        })?)
    }

    fn query_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool> {
        Ok(self
            .state()?
            .call(Call::Lock, false, |state| Ok(!self.lock(start, end, false).is_free(&state.locks)))?)
    }
}

impl Drop for Opening {
    fn drop(&mut self) {
        let _ = self.close();
    }
}

impl fmt::Debug for Opening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "simulated file {}", self.file)
    }
}
