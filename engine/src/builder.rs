//! Settings and handlers, up to the opening of the file.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use serde::Serialize;

use crate::runtime::{Config, Handlers};
use crate::{Engine, Job, JobError, Limits, Result, StepOutput, bodies};

/// Sets an [`Engine`] up. It comes from [`Engine::builder`].
#[must_use]
pub struct Builder {
    config: Config,
    handlers: Handlers,
}

impl Builder {
    pub(crate) fn new() -> Self {
        let config = Config {
            machine: Default::default(),
            concurrency: 256,
            event_names: None,
            create: true,
            read_only: false,
            lock_timeout: Duration::from_secs(5),
            shutdown_deadline: Duration::from_secs(30),
        };
        Self { config, handlers: Handlers::default() }
    }

    /// Runs each job of this type as a tokio task. A later handler for the same type replaces this one.
    ///
    /// The result must serialize as an object, whose fields become variables, or as null, as `()` does.
    /// A panic or any other result is a failed attempt; but a non-idempotent job may have taken effect by then,
    /// so it gets the incident `interrupted` and no further attempt.
    ///
    /// It also serves the steps of pipelines that have this `bodyKey`. There its result, any JSON, is the output.
    pub fn handler<H, F, T>(mut self, job_type: impl Into<String>, handler: H) -> Self
    where
        H: Fn(Job) -> F + Send + Sync + 'static,
        F: Future<Output = Result<T, JobError>> + Send + 'static,
        T: Serialize,
    {
        self.handlers.add(Some(job_type.into().into()), handler);
        self
    }

    /// As [`handler`](Self::handler), for every type that has none of its own.
    pub fn fallback_handler<H, F, T>(mut self, handler: H) -> Self
    where
        H: Fn(Job) -> F + Send + Sync + 'static,
        F: Future<Output = Result<T, JobError>> + Send + 'static,
        T: Serialize,
    {
        self.handlers.add(None, handler);
        self
    }

    /// Serves the steps of pipelines that have this `bodyKey`. Unlike a [handler](Self::handler), which it replaces,
    /// it can choose a route, report a cost, and suspend its step.
    pub fn body<B, F>(mut self, key: impl Into<String>, body: B) -> Self
    where
        B: Fn(Job) -> F + Send + Sync + 'static,
        F: Future<Output = Result<StepOutput, JobError>> + Send + 'static,
    {
        self.handlers.add_body(key.into().into(), body);
        self
    }

    /// Serves the body `shell`, with which whoever can deploy a pipeline can run any command as this process's user.
    /// It is off by default, and needs a runtime with I/O on.
    pub fn allow_shell(mut self, allow: bool) -> Self {
        self.handlers.set_built_in("shell", allow.then_some(bodies::shell::run));
        self
    }

    /// Serves the body `http`, with which whoever can deploy a pipeline can reach any address that this process can.
    /// It is off by default, and needs the cargo feature `http` and a runtime with I/O on.
    #[cfg(feature = "http")]
    pub fn allow_http(mut self, allow: bool) -> Self {
        let clients = std::sync::Arc::new(bodies::http::Clients::default());
        let body = move |job, limits| bodies::http::run(clients.clone(), job, limits);
        self.handlers.set_built_in("http", allow.then_some(body));
        self
    }

    /// Declares the events that this program sends. A pipeline with a trigger on any other is refused at deployment.
    pub fn event_names(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.config.event_names.get_or_insert_default().extend(names.into_iter().map(Into::into));
        self
    }

    /// How many jobs each handler may have at once: 256 by default, and at least 1.
    pub fn concurrency(mut self, jobs: usize) -> Self {
        self.config.concurrency = jobs.max(1);
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.config.machine.limits = limits.inner();
        self
    }

    /// Roughly how much memory may hold instances and definitions. The rest are read from the file when touched.
    pub fn cache_bytes(mut self, bytes: usize) -> Self {
        self.config.machine.cache_bytes = bytes;
        self
    }

    /// Whether to make the file if there is none. By default it is made, unless the engine is read-only.
    pub fn create(mut self, create: bool) -> Self {
        self.config.create = create;
        self
    }

    /// How long to wait for another writer to let go of the file: five seconds by default.
    pub fn lock_timeout(mut self, timeout: Duration) -> Self {
        self.config.lock_timeout = timeout;
        self
    }

    /// A read-only engine changes no byte, runs no handler, and works while another process writes.
    /// It holds the file only during each read.
    pub fn read_only(mut self, read_only: bool) -> Self {
        self.config.read_only = read_only;
        self
    }

    /// How long [`Engine::shutdown`] lets running handlers go on: 30 seconds by default.
    pub fn shutdown_deadline(mut self, deadline: Duration) -> Self {
        self.config.shutdown_deadline = deadline;
        self
    }

    /// Opens the store. When this returns, it has been recovered and all that was due has happened, on disk.
    /// Only a backlog of more than ten seconds' work is left to go on beside new requests.
    ///
    /// Handlers run on the tokio runtime that this is awaited in.
    pub fn open(self, path: impl AsRef<Path>) -> impl Future<Output = Result<Engine>> + Send {
        Engine::open(path.as_ref().to_owned(), self.config, self.handlers)
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("handlers", &self.handlers.types().collect::<Vec<_>>())
            .finish_non_exhaustive()
    }
}
