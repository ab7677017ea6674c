//! Backing up, compacting and rebuilding. Each fills a hidden file and then names it, so a kill changes nothing.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use perdure_graph::Fault;
use perdure_recovery::{Committed, rows};
use perdure_store::{Fresh, Store};

use crate::progress::Watcher;
use crate::runtime::{self, LOCK_TIMEOUT, StoreFile};
use crate::{BoxFuture, Error, ErrorKind, Head, Progress, Result};

/// What a [backup](crate::Engine::backup), [`compact`] or [`rebuild`] has written.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Copied {
    /// How many the new file has.
    pub records: u64,
    /// Of its journal.
    pub head: Head,
    /// The length of the file that was read.
    pub bytes_before: u64,
    /// The length of the new file.
    pub bytes: u64,
}

/// Copies a store into a new file, which takes its place. Free pages stay behind, and with them all that was erased
/// or pruned. It needs room for the copy, and that no engine has the store open to write.
///
/// ```
/// # #[tokio::main]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("perdure.db");
/// # let engine = perdure::Engine::builder().open(&path).await?;
/// engine.shutdown().await?;
/// let compacted = perdure::compact(&path).progress(|now| println!("{} of {}", now.done, now.total)).await?;
/// assert_eq!(compacted.bytes, path.metadata()?.len());
/// # Ok(())
/// # }
/// ```
pub fn compact(path: impl AsRef<Path>) -> Rewrite {
    let path = path.as_ref().into();
    Rewrite { path, derives_index: false, lock_timeout: LOCK_TIMEOUT, watcher: Watcher::default() }
}

/// As [`compact`], but it makes every index row and snapshot anew from the journal. That mends a damaged index,
/// and damage to the file's own bookkeeping. A damaged journal is refused.
pub fn rebuild(path: impl AsRef<Path>) -> Rewrite {
    Rewrite { derives_index: true, ..compact(path) }
}

/// A [`compact`] or [`rebuild`], which is made by awaiting it.
///
/// Dropped before it is done, it leaves the store as it was, and frees it once the records or rows in hand are copied.
#[must_use = "it does nothing until it is awaited"]
pub struct Rewrite {
    path: PathBuf,
    derives_index: bool,
    lock_timeout: Duration,
    watcher: Watcher,
}

impl Rewrite {
    /// How long to wait for a writer to let go of the file: five seconds by default.
    pub fn lock_timeout(self, lock_timeout: Duration) -> Self {
        Self { lock_timeout, ..self }
    }

    /// Is told now and then how far it has come.
    pub fn progress(self, watch: impl FnMut(Progress) + Send + 'static) -> Self {
        Self { watcher: Watcher::new(watch), ..self }
    }

    fn run(self, caller: Caller) -> Result<Copied> {
        let path = &self.path;
        let (failed, faulted) = (|error| Error::store(path, error), |fault| Error::fault(path, fault));
        // A link to the store stays a link.
        let real = path.canonicalize().unwrap_or_else(|_| path.clone());

        let (writer, bytes_before) = runtime::patiently(path, self.lock_timeout, || {
            let bytes = length(&real);
            Ok((Store::open_to_replace(&real)?, bytes))
        })?;
        let old = writer.snapshot().map_err(failed)?;
        let (records, rows) = (old.count_records(), old.count_rows());
        let mut progress =
            self.watcher.counting(records + if self.derives_index { 2 * records } else { rows });
        let fresh = Fresh::like(&old, &real).map_err(failed)?;
        fresh.copy_records(&old, &mut progress).map_err(failed)?;
        caller.must_be_waiting(path)?;
        if self.derives_index {
            perdure_recovery::rebuild(old, &fresh, &mut progress).map_err(faulted)?;
        } else {
            fresh.copy_rows(&old, &mut progress).map_err(failed)?;
        }
        let head = head_of(&fresh).map_err(faulted)?;
        caller.must_be_waiting(path)?;
        fresh.replace(writer).map_err(failed)?;
        Ok(Copied { records, head, bytes_before, bytes: length(&real) })
    }
}

impl IntoFuture for Rewrite {
    type Output = Result<Copied>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(while_awaited(|caller| self.run(caller)))
    }
}

impl fmt::Debug for Rewrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rewrite").field("path", &self.path).finish_non_exhaustive()
    }
}

/// Whoever awaits work on a thread that cannot be stopped from outside.
pub(crate) struct Caller(Weak<()>);

impl Caller {
    fn must_be_waiting(&self, path: &Path) -> Result<()> {
        self.0
            .upgrade()
            .map(drop)
            .ok_or_else(|| Error::at(path, ErrorKind::Closed, "nobody waits for the copy"))
    }
}

pub(crate) async fn while_awaited(
    work: impl FnOnce(Caller) -> Result<Copied> + Send + 'static,
) -> Result<Copied> {
    let waiting = Arc::new(());
    let caller = Caller(Arc::downgrade(&waiting));
    runtime::unblocked(|| work(caller)).await
}

pub(crate) fn backup(
    file: &StoreFile,
    destination: &Path,
    watcher: Watcher,
    caller: Caller,
) -> Result<Copied> {
    if destination.symlink_metadata().is_ok() {
        let message = "it exists, and a backup overwrites nothing; give the name of a new file";
        return Err(Error::at(destination, ErrorKind::Conflict, message));
    }
    if destination.file_name().is_none() || destination.as_os_str().as_encoded_bytes().ends_with(b"/") {
        return Err(Error::at(destination, ErrorKind::Invalid, "expected the name of a new file"));
    }
    let failed = |error| match error {
        perdure_store::Error::Damaged(_) => Error::store(file.path(), error),
        _ => file.unavailable().unwrap_or_else(|| Error::store(destination, error)),
    };
    let view = file.view()?;
    let (records, rows) = (view.snapshot.count_records(), view.snapshot.count_rows());
    let mut progress = watcher.counting(records + rows);
    let fresh = Fresh::like(&view.snapshot, destination).map_err(failed)?;
    fresh.copy_records(&view.snapshot, &mut progress).map_err(failed)?;
    caller.must_be_waiting(destination)?;
    fresh.copy_rows(&view.snapshot, &mut progress).map_err(failed)?;
    drop(view);
    let head = head_of(&fresh).map_err(|fault| Error::fault(file.path(), fault))?;
    fresh.mark_as_backup(head.position()).map_err(failed)?;
    caller.must_be_waiting(destination)?;
    fresh.keep().map_err(failed)?;
    Ok(Copied { records, head, bytes_before: length(file.path()), bytes: length(destination) })
}

fn head_of(store: &Store) -> Result<Head, Fault> {
    let tip = rows::tip(&Committed(store.snapshot().map_err(perdure_recovery::fault_of)?))?;
    Ok(Head::new(tip.position, tip.chain))
}

fn length(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len())
}
