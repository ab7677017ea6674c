//! Settings and handlers, up to the opening of the file.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use serde::Serialize;

use crate::hooks::Hooks;
use crate::runtime::{Callback, Config, Handlers, LOCK_TIMEOUT};
use crate::{
    Directory, Engine, Interceptor, Job, JobError, Limits, Notice, Profile, Result, StepOutput, Visit, bodies,
};

/// Sets an [`Engine`] up. It comes from [`Engine::builder`].
#[must_use]
pub struct Builder {
    config: Config,
    handlers: Handlers,
    hooks: Hooks,
}

impl Builder {
    pub(crate) fn new() -> Self {
        let config = Config {
            machine: Default::default(),
            listeners: Default::default(),
            concurrency: 256,
            event_names: None,
            profile: Profile::default(),
            create: true,
            read_only: false,
            lock_timeout: LOCK_TIMEOUT,
            shutdown_deadline: Duration::from_secs(30),
        };
        Self { config, handlers: Handlers::default(), hooks: Hooks::default() }
    }

    /// Runs each job of this [type](Job::job_type) as a tokio task. A later handler for the same type replaces this one.
    /// A job whose type has no handler waits, for an outside worker or for a later engine.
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

    /// Answers the built-in assignment handlers that ask about people, and candidate groups. Without one, such tasks
    /// wait for an engine that has one. An [assignment handler](Self::assignment_handler) of the same name wins.
    pub fn directory(mut self, directory: impl Directory) -> Self {
        self.handlers.set_directory(directory);
        self
    }

    /// Finds the actors of each task whose `assignmentHandler` has this name. Nobody is the incident `no-actor`.
    ///
    /// It is the handler of the jobs `assign:<name>`, so a failure or a panic is tried again.
    ///
    /// ```
    /// let builder = perdure::Engine::builder().assignment_handler("buddy", |job: perdure::Job| async move {
    ///     Ok(job.initiator().map(|user| format!("buddy-of-{user}")))
    /// });
    /// ```
    pub fn assignment_handler<H, F, T>(mut self, name: impl AsRef<str>, handler: H) -> Self
    where
        H: Fn(Job) -> F + Send + Sync + 'static,
        F: Future<Output = Result<T, JobError>> + Send + 'static,
        T: IntoIterator<Item: Into<String>>,
    {
        self.handlers.add_answering(format!("assign:{}", name.as_ref()), move |job| {
            let actors = handler(job);
            async move { Ok(actors.await?.into_iter().map(Into::into).collect::<Vec<String>>()) }
        });
        self
    }

    /// Chooses, by its id, the flow of each gateway whose `decisionHandler` has this name. An unknown flow is the
    /// incident `no-route`.
    ///
    /// It is the handler of the jobs `decide:<name>`, so a failure or a panic is tried again.
    ///
    /// ```
    /// let builder = perdure::Engine::builder().decision_handler("risk", |job: perdure::Job| async move {
    ///     Ok(if job.key().is_some() { "to_payment" } else { "to_audit" })
    /// });
    /// ```
    pub fn decision_handler<H, F, T>(mut self, name: impl AsRef<str>, handler: H) -> Self
    where
        H: Fn(Job) -> F + Send + Sync + 'static,
        F: Future<Output = Result<T, JobError>> + Send + 'static,
        T: Into<String>,
    {
        self.handlers.add_answering(format!("decide:{}", name.as_ref()), move |job| {
            let flow = handler(job);
            async move { flow.await.map(Into::<String>::into) }
        });
        self
    }

    /// Finds the actors of each task that names none, and no handler. It is a [hook](Self::without_hooks), and must be
    /// as quick as an [`Interceptor`].
    pub fn fallback_assignment(
        mut self,
        assign: impl Fn(&Visit) -> Vec<String> + Send + Sync + 'static,
    ) -> Self {
        self.hooks.assignment = Some(Box::new(assign));
        self
    }

    /// Chooses the flow of each gateway that has a choice and names no handler, or with None leaves that to its
    /// conditions. It is a [hook](Self::without_hooks), and must be as quick as an [`Interceptor`].
    pub fn fallback_decision(
        mut self,
        decide: impl Fn(&Visit) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.hooks.decision = Some(Box::new(decide));
        self
    }

    /// Adds an interceptor. `before` runs by rising `order`, then in the order of adding; `after` the other way round.
    pub fn interceptor(mut self, order: i32, interceptor: impl Interceptor) -> Self {
        self.hooks.add(order, interceptor);
        self
    }

    /// A store remembers the kinds of hook that it was opened with: interceptors, and each of the two fallbacks. An
    /// engine that lacks one of them can read it, and can write to it only with this, which goes on record.
    pub fn without_hooks(mut self, without: bool) -> Self {
        self.config.machine.without_hooks = without;
        self
    }

    /// Tells a listener of all that happens from this opening on: after the commit, in journal order, one notice at
    /// a time. However slow it is, it holds up nobody. A failure or a panic is logged, and it gets the next notice.
    ///
    /// It is given an engine to look things up in and to make requests of, which does not keep the store open.
    ///
    /// ```
    /// use perdure::{Engine, Notice, NoticeKind};
    ///
    /// let builder = Engine::builder().listener(|notice: Notice, engine: Engine| async move {
    ///     if let NoticeKind::TaskCreated { task, .. } = notice.kind {
    ///         println!("a task for {:?}", engine.task(task).await?.actors);
    ///     }
    ///     Ok(())
    /// });
    /// ```
    pub fn listener<L, F>(mut self, listener: L) -> Self
    where
        L: Fn(Notice, Engine) -> F + Send + Sync + 'static,
        F: Future<Output = Result<(), JobError>> + Send + 'static,
    {
        self.config.listeners.unnamed.push(callback(listener));
        self
    }

    /// As [`listener`](Self::listener), but from the first opening with this name it misses nothing: the store keeps
    /// its position. After a crash it may hear its last notices again.
    ///
    /// A notice that it fails comes again, and no later one until then: after its [backoff](JobError::backoff), or
    /// else after a pause that doubles from 100 ms to a minute. A later listener of the same name replaces this one.
    pub fn named_listener<L, F>(mut self, name: impl Into<String>, listener: L) -> Self
    where
        L: Fn(Notice, Engine) -> F + Send + Sync + 'static,
        F: Future<Output = Result<(), JobError>> + Send + 'static,
    {
        self.config.listeners.named.insert(name.into(), callback(listener));
        self
    }

    /// Removes a named listener's position from the store. If it is also registered, it begins anew from this opening.
    pub fn forget_listener(mut self, name: impl Into<String>) -> Self {
        self.config.listeners.forgotten.insert(name.into());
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

    /// [Prunes](Engine::prune) in the background what ended longer ago than this. By default all is kept.
    ///
    /// At most a day of each downtime counts towards the age, so that one wrong clock deletes nothing.
    pub fn retention(mut self, age: Duration) -> Self {
        self.config.machine.retention_ms = Some(crate::time::span_ms(age));
        self
    }

    /// While the store uses more than so many bytes, new work is refused with [`NoRoom`](crate::ErrorKind::NoRoom).
    /// Finishing and pruning go on. Pages that pruning has freed do not count, although the file keeps its length.
    pub fn max_size(mut self, bytes: u64) -> Self {
        self.config.machine.max_size = Some(bytes);
        self
    }

    /// Roughly how much memory may hold instances and definitions, half each: 32 MiB by default. The rest are read
    /// from the file when touched.
    pub fn cache_bytes(mut self, bytes: usize) -> Self {
        self.config.machine.cache_bytes = bytes;
        self
    }

    /// How the file is written.
    pub fn profile(mut self, profile: Profile) -> Self {
        self.config.profile = profile;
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

    /// A read-only engine changes no byte, runs no handler or listener, and works while another process writes.
    /// It holds the file only during each read.
    pub fn read_only(mut self, read_only: bool) -> Self {
        self.config.read_only = read_only;
        self
    }

    /// How long [`Engine::shutdown`] lets running handlers and listeners go on: 30 seconds by default.
    pub fn shutdown_deadline(mut self, deadline: Duration) -> Self {
        self.config.shutdown_deadline = deadline;
        self
    }

    /// Opens the store. When this returns, it has been recovered and all that was due has happened, on disk.
    /// Only a backlog of more than ten seconds' work is left to go on beside new requests.
    ///
    /// Handlers and listeners run on the tokio runtime that this is awaited in, which must have its timers on.
    pub fn open(mut self, path: impl AsRef<Path>) -> impl Future<Output = Result<Engine>> + Send {
        self.config.machine.hooks = self.hooks.into_setting();
        Engine::open(path.as_ref().to_owned(), self.config, self.handlers)
    }
}

fn callback<F>(listener: impl Fn(Notice, Engine) -> F + Send + Sync + 'static) -> Callback
where
    F: Future<Output = Result<(), JobError>> + Send + 'static,
{
    Box::new(move |notice, engine| Box::pin(listener(notice, engine)))
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("handlers", &self.handlers.types().collect::<Vec<_>>())
            .finish_non_exhaustive()
    }
}
