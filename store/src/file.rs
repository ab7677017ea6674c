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
}

#[derive(Debug, Default)]
struct Switches {
    refuses_writes: AtomicBool,
    unlocks_on_close: AtomicBool,
}

impl SharedFile {
    pub(crate) fn new(file: Arc<dyn StorageBackend>) -> Self {
        Self { file, switches: Arc::default() }
    }

    /// One that loses its locks when redb closes it.
    pub(crate) fn plain(file: Arc<dyn StorageBackend>) -> Self {
        let file = Self::new(file);
        file.unlock_on_close();
        file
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
        self.file.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.file.read(offset, out)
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

    pass_on!(
        try_lock_range -> bool, try_lock_shared_range -> bool, query_lock_range -> bool,
        lock_range -> (), lock_shared_range -> (), unlock_range -> ()
    );
}
