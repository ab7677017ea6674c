//! The file under redb, with a hold on it from outside.

use std::io;
use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use redb::{BackendError, StorageBackend};

type Result<T> = std::result::Result<T, BackendError>;

/// Unless told otherwise, it keeps its locks until its last clone is dropped.
#[derive(Clone, Debug)]
pub(crate) struct SharedFile {
    file: Arc<dyn StorageBackend>,
    switches: Arc<Switches>,
    health: Health,
}

/// Whether a read or an unlocking has failed, after which redb refuses the file until it is opened anew.
#[derive(Clone, Debug, Default)]
pub(crate) struct Health(Arc<AtomicBool>);

impl Health {
    pub(crate) fn has_failed(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    fn note<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|_| self.0.store(true, Ordering::Relaxed))
    }
}

#[derive(Debug, Default)]
struct Switches {
    refuses_writes: AtomicBool,
    unlocks_on_close: AtomicBool,
}

impl SharedFile {
    pub(crate) fn new(file: Arc<dyn StorageBackend>) -> Self {
        Self { file, switches: Arc::default(), health: Health::default() }
    }

    /// One that loses its locks when redb closes it.
    pub(crate) fn plain(file: Arc<dyn StorageBackend>) -> Self {
        let file = Self::new(file);
        file.unlock_on_close();
        file
    }

    pub(crate) fn health(&self) -> Health {
        self.health.clone()
    }

    pub(crate) fn refuse_writes(&self) {
        self.switches.refuses_writes.store(true, Ordering::SeqCst);
    }

    pub(crate) fn unlock_on_close(&self) {
        self.switches.unlocks_on_close.store(true, Ordering::SeqCst);
    }

    fn writable(&self) -> Result<&dyn StorageBackend> {
        match self.switches.refuses_writes.load(Ordering::SeqCst) {
            true => Err(io::Error::other("the store has been abandoned").into()),
            false => Ok(&*self.file),
        }
    }
}

macro_rules! pass_on {
    ($($method:ident -> $answer:ty),*) => {$(
        fn $method(&self, start: Bound<u64>, end: Bound<u64>) -> Result<$answer> {
            self.file.$method(start, end)
        }
    )*};
}

impl StorageBackend for SharedFile {
    fn len(&self) -> Result<u64> {
        self.health.note(self.file.len())
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.health.note(self.file.read(offset, out))
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<()> {
        self.writable()?.write(offset, data)
    }

    fn set_len(&self, length: u64) -> Result<()> {
        self.writable()?.set_len(length)
    }

    fn sync_data(&self) -> Result<()> {
        self.writable()?.sync_data()
    }

    fn close(&self) -> Result<()> {
        if self.switches.unlocks_on_close.load(Ordering::SeqCst) { self.file.close() } else { Ok(()) }
    }

    fn unlock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<()> {
        self.health.note(self.file.unlock_range(start, end))
    }

    pass_on!(
        try_lock_range -> bool, try_lock_shared_range -> bool, query_lock_range -> bool,
        lock_range -> (), lock_shared_range -> ()
    );
}
