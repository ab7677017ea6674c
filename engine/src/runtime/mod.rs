//! The threads and tasks round the thread-free machine.

mod committer;
mod endings;
mod file;
mod gauge;
mod handlers;
mod listener;
mod listeners;
mod mailbox;
mod supervisor;
mod writer;

use std::any::Any;
use std::collections::BTreeSet;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed, Ordering::SeqCst};
use std::task::Poll;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tokio::sync::{SetOnce, oneshot};

use crate::activity::Activity;
use crate::error::panic_text;
use crate::{BoxFuture, Engine, Error, ErrorKind, Handled, Profile, Result};
use endings::Endings;
pub(crate) use file::{LOCK_TIMEOUT, StoreFile, patiently};
pub(crate) use handlers::Handlers;
#[cfg(feature = "scenarios")]
pub(crate) use handlers::answer;
pub(crate) use listener::Callback;
pub(crate) use mailbox::Ask;
use mailbox::{Cue, Inbox, Mailbox};
use writer::Writer;

/// Expressions are evaluated by recursion. Their bounds fit a quarter of this, even unoptimised.
const WRITER_STACK_BYTES: usize = 8 << 20;

/// Their runtime may be blocked, or not be running.
const DROPPING_HANDLERS: Duration = Duration::from_secs(1);

pub(crate) struct Config {
    pub machine: perdure_machine::Settings,
    pub listeners: listeners::Registered,
    pub concurrency: usize,
    pub event_names: Option<BTreeSet<String>>,
    pub profile: Profile,
    pub create: bool,
    pub read_only: bool,
    pub lock_timeout: Duration,
    pub shutdown_deadline: Duration,
}

/// What the writer shares with its callers and its handlers' tasks.
struct Shared {
    file: Arc<StoreFile>,
    mailbox: Mailbox,
    endings: Endings,
    activity: Activity,
    completed: AtomicU64,
    failed: AtomicU64,
    /// Set once the file is free.
    closed: SetOnce<Result<()>>,
    is_shutting_down: AtomicBool,
    has_handlers: AtomicBool,
}

/// The way to the writer, which does not keep it going.
pub(crate) struct WriterHandle {
    shared: Arc<Shared>,
}

/// Owns the writer's thread.
pub(crate) struct WriterThread {
    shared: Arc<Shared>,
    /// Set once the store is open: before that, the thread may be waiting for a lock, and is not worth joining.
    thread: Option<JoinHandle<()>>,
}

impl WriterHandle {
    pub fn handled(&self) -> Handled {
        Handled { completed: self.shared.completed.load(Relaxed), failed: self.shared.failed.load(Relaxed) }
    }

    /// `engine_of` makes the engine that listeners are given, which is also returned.
    pub async fn start(
        file: Arc<StoreFile>,
        config: Config,
        handlers: Handlers,
        engine_of: impl FnOnce(Self) -> Engine,
    ) -> Result<(Engine, WriterThread)> {
        let runtime = current_runtime()?;
        let (mailbox, inbox) = mailbox::new();
        let shared = Arc::new(Shared {
            file,
            mailbox,
            endings: Endings::default(),
            activity: Activity::default(),
            completed: 0.into(),
            failed: 0.into(),
            closed: SetOnce::new(),
            is_shutting_down: false.into(),
            has_handlers: false.into(),
        });
        let engine = engine_of(Self { shared: Arc::clone(&shared) });
        let for_listeners = engine.clone();
        let mut handle = WriterThread { shared: Arc::clone(&shared), thread: None };
        let (opened, is_open) = oneshot::channel();
        let body = move || {
            let write = || {
                let writer = Writer::open(&shared, &inbox, config, handlers, runtime, &for_listeners)?;
                // If nobody waits, the caller has given up, and no handler must begin.
                opened.send(()).map_or(Ok(()), |()| writer.run())
            };
            let outcome = catch_unwind(AssertUnwindSafe(write)).unwrap_or_else(|panic| {
                let message =
                    format!("the writer has stopped for a fault in Perdure: {}", panic_text(&*panic));
                Err(Error::at(shared.file.path(), ErrorKind::Internal, message))
            });
            shared.close(&inbox, outcome);
        };
        let thread =
            thread::Builder::new().name("perdure-writer".into()).stack_size(WRITER_STACK_BYTES).spawn(body);
        let thread = thread.map_err(no_thread)?;
        if is_open.await.is_err() {
            handle.shared.closed.wait().await.clone()?;
        }
        handle.thread = Some(thread);
        Ok((engine, handle))
    }

    pub async fn ask(&self, ask: Ask) -> Result<()> {
        if self.shared.mailbox.ask(ask).await {
            return Ok(());
        }
        self.shared.closed.wait().await.clone()?;
        Err(Error::closed(self.shared.file.path()))
    }

    pub async fn shutdown(&self) -> Result<()> {
        self.shared.is_shutting_down.store(true, SeqCst);
        self.shared.mailbox.notify(Cue::Shutdown);
        self.shared.closed.wait().await.clone()
    }

    pub fn activity(&self) -> &Activity {
        &self.shared.activity
    }

    pub fn endings(&self) -> &Endings {
        &self.shared.endings
    }
}

impl Drop for WriterThread {
    fn drop(&mut self) {
        self.shared.mailbox.notify(Cue::Stop);
        // A handler may hold the last clone, and the writer drops the handlers.
        if let Some(writer) =
            self.thread.take().filter(|writer| writer.thread().id() != thread::current().id())
        {
            let _ = writer.join();
        }
    }
}

impl Shared {
    fn close(&self, inbox: &Inbox, outcome: Result<()>) {
        self.file.close();
        self.mailbox.close();
        let error = outcome.clone().err().unwrap_or_else(|| Error::closed(self.file.path()));
        while let Some(ask) = inbox.next_ask() {
            ask.refuse(error.clone());
        }
        self.endings.wake_all();
        self.activity.wake_all();
        // A runtime that is not run after `shutdown` would else keep the handlers, and their child processes, for ever.
        let began = Instant::now();
        while self.is_shutting_down.load(SeqCst)
            && self.has_handlers.load(SeqCst)
            && began.elapsed() < DROPPING_HANDLERS
        {
            thread::sleep(Duration::from_millis(1));
        }
        let _ = self.closed.set(outcome);
    }
}

fn no_thread(error: std::io::Error) -> Error {
    Error::new(ErrorKind::Io, format_args!("no thread can be started: {error}"))
}

fn current_runtime() -> Result<tokio::runtime::Handle> {
    tokio::runtime::Handle::try_current()
        .map_err(|_| Error::new(ErrorKind::Invalid, "an engine must be used inside a tokio runtime"))
}

/// Runs work that blocks, or takes long, where it holds up no other task.
pub(crate) async fn unblocked<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    current_runtime()?.spawn_blocking(work).await.unwrap_or_else(|error| {
        Err(match error.try_into_panic() {
            Ok(panic) => {
                Error::new(ErrorKind::Internal, format_args!("a fault in Perdure: {}", panic_text(&*panic)))
            }
            Err(_) => Error::new(ErrorKind::Closed, "the tokio runtime is shutting down"),
        })
    })
}

/// Awaits the host's code. That is called in the first poll, so that a panic before its future exists is caught too.
async fn caught<T>(call: impl Fn() -> BoxFuture<T>) -> Result<T, Box<dyn Any + Send>> {
    let mut future = None;
    poll_fn(move |context| {
        let poll = || future.get_or_insert_with(&call).as_mut().poll(context);
        catch_unwind(AssertUnwindSafe(poll))
            .map_or_else(|panic| Poll::Ready(Err(panic)), |polled| polled.map(Ok))
    })
    .await
}

pub(crate) fn random_seed() -> Result<[u8; 32]> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(|error| {
        Error::new(ErrorKind::Io, format_args!("the system gives no random numbers: {error}"))
    })?;
    Ok(seed)
}
