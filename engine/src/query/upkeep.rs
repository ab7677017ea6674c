//! Reads of the whole store: verifying, exporting and backing up.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Export, Query};
use crate::progress::Watcher;
use crate::upkeep::copy;
use crate::{
    BoxFuture, Copied, Engine, Error, ErrorKind, ExportFormat, Head, Problem, Progress, Result, Verification,
    runtime,
};

/// # Verifying and copying the store
impl Engine {
    /// Checks the journal's hash chain, replays all of it, and compares the indexes with what that gives.
    ///
    /// Damage is no error, but is in the answer: see [`Verification::is_ok`].
    pub fn verify(&self) -> Query<Verify> {
        self.query(Verify { head: None, watcher: Watcher::default() })
    }

    /// Writes out the journal, and gives how many records or rows that was. It holds little of it in memory.
    ///
    /// Once `out` has kept it waiting for a second, the rest goes through a temporary file, so that the store is let go of.
    pub fn export(&self, out: impl Write + Send + 'static) -> Query<Export> {
        let (format, watcher) = Default::default();
        self.query(Export { out: Box::new(out), instance: None, format, watcher })
    }

    /// Copies the store, as of one commit, to a new file, while work goes on. An existing file is refused.
    /// Dropped before it is done, it leaves no file.
    ///
    /// The copy is a store. It cannot know what has run since, so the first engine that writes to it interrupts its
    /// non-idempotent jobs.
    pub fn backup(&self, path: impl AsRef<Path>) -> Query<Backup> {
        self.query(Backup { path: path.as_ref().into(), watcher: Watcher::default() })
    }
}

macro_rules! watched {
    ($($kind:ident),*) => {$(
        impl Query<$kind> {
            /// Is told now and then how far it has come.
            pub fn progress(mut self, watch: impl FnMut(Progress) + Send + 'static) -> Self {
                self.kind.watcher = Watcher::new(watch);
                self
            }
        }
    )*};
}
watched!(Verify, Export, Backup);

/// See [`Engine::verify`].
pub struct Verify {
    head: Option<Head>,
    watcher: Watcher,
}

impl Query<Verify> {
    /// A head that was noted earlier. With it, a journal that has been cut short or rewritten is found too.
    pub fn head(mut self, head: Head) -> Self {
        self.kind.head = Some(head);
        self
    }
}

impl IntoFuture for Query<Verify> {
    type Output = Result<Verification>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { engine, kind: Verify { head, watcher } } = self;
        let file = Arc::clone(engine.file());
        Box::pin(async move {
            let mut found = engine.read(move |reading| reading.verify(head, watcher)).await?;
            // A damaged record or row is on a damaged page too, which would be no news.
            if found.is_ok() {
                let damage = runtime::unblocked(move || file.damage_to_pages()).await?;
                found.problems.extend(damage.map(Problem::of_pages));
            }
            Ok(found)
        })
    }
}

impl Query<Export> {
    /// Only this instance.
    pub fn instance(mut self, id: u64) -> Self {
        self.kind.instance = Some(id);
        self
    }

    /// JSON lines by default.
    pub fn format(mut self, format: ExportFormat) -> Self {
        self.kind.format = format;
        self
    }
}

impl IntoFuture for Query<Export> {
    type Output = Result<u64>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { engine, kind } = self;
        Box::pin(async move {
            let outlet = engine.read(|reading| reading.export(kind)).await?;
            let written =
                runtime::unblocked(|| Ok(outlet.and_then(|(count, spool)| spool.finish().map(|()| count))))
                    .await?;
            written.map_err(|error| {
                Error::new(ErrorKind::Io, format_args!("the export cannot be written: {error}"))
            })
        })
    }
}

/// See [`Engine::backup`].
pub struct Backup {
    path: PathBuf,
    watcher: Watcher,
}

impl IntoFuture for Query<Backup> {
    type Output = Result<Copied>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { engine, kind: Backup { path, watcher } } = self;
        let file = Arc::clone(engine.file());
        Box::pin(async move {
            let copied = copy::while_awaited(move |caller| copy::backup(&file, &path, watcher, caller)).await;
            // This may be the last clone, which keeps the file open.
            drop(engine);
            copied
        })
    }
}
