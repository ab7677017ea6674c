//! The handle, and its life from opening to closing. Its requests are in `request`, and its reads in `query`.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use perdure_graph::Limits;
use perdure_machine::Reply;
use tokio::sync::oneshot;

use crate::activity::Activity;
use crate::host::Host;
use crate::runtime::{Ask, Config, Handlers, StoreFile, WriterHandle, WriterThread};
use crate::{Builder, Error, ErrorKind, Instance, Result};

/// A read-only engine hears nothing from the process that writes, so it has to look.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// An open store, with the thread that writes to it. Clones share both.
///
/// Dropping the last clone waits for the commit under way and frees the file. It stops running handlers as a crash
/// would, so prefer [`shutdown`](Self::shutdown).
#[derive(Clone)]
pub struct Engine {
    inner: Arc<Inner>,
    /// Keeps the writer going. The engine that listeners are given lacks it, so they cannot hold the file for ever.
    _thread: Option<Arc<WriterThread>>,
}

/// How the attempts of an engine's handlers and bodies have ended. Those that were told to stop count as neither.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Handled {
    /// With an answer.
    pub completed: u64,
    /// With a failure or a panic.
    pub failed: u64,
}

struct Inner {
    file: Arc<StoreFile>,
    limits: Limits,
    host: Host,
    passed_over: Mutex<BTreeSet<String>>,
    /// None if the engine is read-only.
    writer: Option<WriterHandle>,
}

/// # Opening, waiting and closing
impl Engine {
    /// The way to an engine.
    pub fn builder() -> Builder {
        Builder::new()
    }

    /// The store's file, as it was given.
    pub fn path(&self) -> &Path {
        self.inner.file.path()
    }

    /// The limits that it was opened with.
    pub fn limits(&self) -> crate::Limits {
        crate::Limits::of(self.inner_limits())
    }

    /// Waits until an instance has ended, in whatever way. One that has an incident has not, so put a timeout round
    /// this where nobody is there to repair it.
    pub async fn ended(&self, instance: u64) -> Result<Instance> {
        loop {
            // Listening first, so that an end just after the read is not missed.
            let listener = self.inner.writer.as_ref().map(|writer| writer.endings().listen(instance));
            let found = self.instance(instance).await?;
            match listener {
                _ if found.state.has_ended() => return Ok(found),
                Some(listener) => listener.wait().await,
                None => tokio::time::sleep(POLL_INTERVAL).await,
            }
        }
    }

    /// The position of the journal's last record, or 0.
    pub async fn position(&self) -> Result<u64> {
        self.read(|reading| Ok(reading.reader.tip()?.position)).await
    }

    /// Waits until the [journal](Self::journal) has a record after this position.
    pub async fn written_after(&self, position: u64) -> Result<()> {
        loop {
            // Listening first, so that a commit just after the read is not missed.
            let commit = self.activity().map(|activity| activity.commits.notified());
            match commit {
                _ if self.position().await? > position => return Ok(()),
                Some(commit) => commit.await,
                None => tokio::time::sleep(POLL_INTERVAL).await,
            }
        }
    }

    /// Waits until nothing is due, no instance can move, no handler is running and no job is on offer to one.
    /// Listeners are not waited for, nor are timers and backoffs that end later. Awaited inside a handler, it
    /// would wait for itself.
    pub async fn idle(&self) -> Result<()> {
        let (reply, replied) = oneshot::channel();
        self.writer()?.ask(Ask::Idle(reply)).await?;
        replied.await.unwrap_or_else(|_| Err(Error::closed(self.path())))
    }

    /// What its handlers have done since it was opened. It can be asked after a shutdown too.
    pub fn handled(&self) -> Handled {
        self.inner.writer.as_ref().map(WriterHandle::handled).unwrap_or_default()
    }

    /// The instances and definitions that its lists have left out because their records are damaged, such as
    /// `instance 7`. [`verify`](Self::verify) says what is wrong with them.
    pub fn passed_over(&self) -> Vec<String> {
        self.damaged().iter().cloned().collect()
    }

    /// Hands out no more jobs, lets running handlers finish and listeners catch up, and closes the file, for all
    /// clones.
    ///
    /// Requests are served until then, since handlers may make them. At the [deadline](Builder::shutdown_deadline)
    /// the handlers that are left are dropped, and the next engine treats their jobs as after a crash.
    pub async fn shutdown(&self) -> Result<()> {
        match &self.inner.writer {
            Some(writer) => writer.shutdown().await,
            None => {
                self.inner.file.close();
                Ok(())
            }
        }
    }

    pub(crate) async fn open(path: PathBuf, config: Config, handlers: Handlers) -> Result<Self> {
        if crate::time::runtime_lacks_timers() {
            let message =
                "an engine needs a tokio runtime with timers; build it with `enable_time` or `enable_all`";
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        let file = Arc::new(StoreFile::new(path, &config));
        let limits = config.machine.limits;
        for name in config.listeners.named.keys() {
            limits.check_name("a listener's name", name).map_err(|why| Error::new(ErrorKind::Limit, why))?;
        }
        let host = Host { served: handlers.types().collect(), event_names: config.event_names.clone() };
        let shared_file = Arc::clone(&file);
        let engine_of = |writer| Self {
            inner: Arc::new(Inner { file, limits, host, passed_over: Mutex::default(), writer }),
            _thread: None,
        };
        if config.read_only {
            let engine = engine_of(None);
            return engine.read(|_| Ok(())).await.map(|()| engine);
        }
        let (engine, thread) =
            WriterHandle::start(shared_file, config, handlers, |writer| engine_of(Some(writer))).await?;
        Ok(Self { _thread: Some(Arc::new(thread)), ..engine })
    }

    pub(crate) async fn submit(&self, request: perdure_graph::Request) -> Result<Reply> {
        let (reply, replied) = oneshot::channel();
        self.writer()?.ask(Ask::Request(request, reply)).await?;
        replied.await.unwrap_or_else(|_| Err(Error::outcome_unknown(self.path(), "the writer has stopped")))
    }

    pub(crate) fn activity(&self) -> Option<&Activity> {
        self.inner.writer.as_ref().map(WriterHandle::activity)
    }

    pub(crate) fn damaged(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.inner.passed_over.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn file(&self) -> &Arc<StoreFile> {
        &self.inner.file
    }

    pub(crate) fn inner_limits(&self) -> &Limits {
        &self.inner.limits
    }

    pub(crate) fn host(&self) -> &Host {
        &self.inner.host
    }

    fn writer(&self) -> Result<&WriterHandle> {
        self.inner.writer.as_ref().ok_or_else(|| Error::store(self.path(), perdure_store::Error::ReadOnly))
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine").field("path", &self.path()).finish_non_exhaustive()
    }
}
