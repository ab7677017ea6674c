//! A layer between redb and the file that keeps all writes in memory.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use redb::{BackendError, StorageBackend};

type Result<T> = std::result::Result<T, BackendError>;

pub(crate) const BLOCK: u64 = 4096;

/// Lets redb recover a killed store without touching it. The caller keeps writers away from the file.
#[derive(Debug)]
pub(crate) struct Overlay {
    file: Arc<dyn StorageBackend>,
    changes: Mutex<Changes>,
}

#[derive(Debug)]
struct Changes {
    length: u64,
    /// So much of the file still shows through.
    file_length: u64,
    blocks: BTreeMap<u64, Vec<u8>>,
}

impl Overlay {
    pub(crate) fn new(file: Arc<dyn StorageBackend>, length: u64) -> Self {
        Self { file, changes: Mutex::new(Changes { length, file_length: length, blocks: BTreeMap::new() }) }
    }

    fn changes(&self) -> MutexGuard<'_, Changes> {
        self.changes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn file_block(&self, block: u64, file_length: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; BLOCK as usize];
        let shown = file_length.saturating_sub(block * BLOCK).min(BLOCK) as usize;
        self.file.read(block * BLOCK, &mut bytes[..shown])?;
        Ok(bytes)
    }
}

/// Cuts a span of the file at the blocks' edges: each block, the place in it, and the part of the span.
pub(crate) fn pieces(
    offset: u64,
    length: usize,
) -> impl Iterator<Item = (u64, usize, std::ops::Range<usize>)> {
    let end = offset + length as u64;
    (offset / BLOCK..end.div_ceil(BLOCK)).map(move |block| {
        let (from, to) = (offset.max(block * BLOCK), end.min((block + 1) * BLOCK));
        (block, (from % BLOCK) as usize, (from - offset) as usize..(to - offset) as usize)
    })
}

impl StorageBackend for Overlay {
    fn len(&self) -> Result<u64> {
        Ok(self.changes().length)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        let changes = self.changes();
        if offset.saturating_add(out.len() as u64) > changes.length {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        for (block, at, part) in pieces(offset, out.len()) {
            let out = &mut out[part];
            match changes.blocks.get(&block) {
                Some(bytes) => out.copy_from_slice(&bytes[at..at + out.len()]),
                None => {
                    out.copy_from_slice(&self.file_block(block, changes.file_length)?[at..at + out.len()])
                }
            }
        }
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<()> {
        let changes = &mut *self.changes();
        for (block, at, part) in pieces(offset, data.len()) {
            let bytes = match changes.blocks.entry(block) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(self.file_block(block, changes.file_length)?),
            };
            bytes[at..at + part.len()].copy_from_slice(&data[part]);
        }
        changes.length = changes.length.max(offset + data.len() as u64);
        Ok(())
    }

    fn set_len(&self, length: u64) -> Result<()> {
        let mut changes = self.changes();
        changes.blocks.split_off(&length.div_ceil(BLOCK));
        if let Some(last) = changes.blocks.get_mut(&(length / BLOCK)) {
            last[(length % BLOCK) as usize..].fill(0);
        }
        changes.file_length = changes.file_length.min(length);
        changes.length = length;
        Ok(())
    }

    fn sync_data(&self) -> Result<()> {
        Ok(())
    }

    fn close(&self) -> Result<()> {
        self.file.close()
    }
}
