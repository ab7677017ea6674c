//! Running handlers as tokio tasks, and turning whatever they do into one report.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::task::Poll;

use foldhash::HashMap;
use perdure_graph::{JobResult, Limits, Offer};
use perdure_journal::WorkId;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tracing::Instrument;

use super::mailbox::Cue;
use super::{Handlers, Shared, caught};
use crate::Job;
use crate::error::panic_text;
use crate::job_error::shortened;

/// What a commit has for the handlers.
#[expect(clippy::large_enum_variant, reason = "nearly all are the large one")]
pub(super) enum Order {
    Run(Offer),
    Cancel(WorkId),
}

/// The writer's hold on the task that supervises the handlers' tasks. The writer's time bounds the engine's speed,
/// so it only passes on each commit's orders. Dropping this stops every handler.
pub(super) struct Supervisor {
    orders: mpsc::UnboundedSender<Vec<Order>>,
    context: Arc<Context>,
}

struct Context {
    handlers: Handlers,
    limits: Limits,
    shared: Arc<Shared>,
    /// Tasks are aborted only some time after the file is free. By then no handler may begin or go on.
    is_stopped: AtomicBool,
}

impl Supervisor {
    pub fn start(handlers: Handlers, runtime: &Handle, limits: Limits, shared: Arc<Shared>) -> Self {
        let (orders, received) = mpsc::unbounded_channel();
        let context = Arc::new(Context { handlers, limits, shared, is_stopped: AtomicBool::new(false) });
        if context.handlers.types().next().is_some() {
            let tasks =
                Tasks { context: Arc::clone(&context), set: JoinSet::new(), jobs: HashMap::default() };
            context.shared.has_handlers.store(true, SeqCst);
            runtime.spawn(tasks.supervise(received));
        }
        Self { orders, context }
    }

    pub fn handlers(&self) -> &Handlers {
        &self.context.handlers
    }

    pub fn order(&self, orders: Vec<Order>) {
        if !orders.is_empty() {
            let _ = self.orders.send(orders);
        }
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.context.is_stopped.store(true, SeqCst);
    }
}

struct Tasks {
    context: Arc<Context>,
    set: JoinSet<Job>,
    /// The latest attempt at each job that has a task.
    jobs: HashMap<WorkId, Job>,
}

impl Tasks {
    async fn supervise(mut self, mut received: mpsc::UnboundedReceiver<Vec<Order>>) {
        loop {
            let next = poll_fn(|waker| {
                while let Poll::Ready(Some(finished)) = self.set.poll_join_next(waker) {
                    finished.into_iter().for_each(|job| self.forget(&job));
                }
                received.poll_recv(waker)
            });
            let Some(orders) = next.await else { break };
            for order in orders {
                match order {
                    Order::Run(offer) => self.spawn(Job::new(offer)),
                    Order::Cancel(job) => self.jobs.get(&job).into_iter().for_each(Job::cancel),
                }
            }
        }
        self.jobs.values().for_each(Job::cancel);
        // Each is dropped as soon as the runtime comes to it. One that blocks its thread must not be waited for.
        self.set.abort_all();
        tokio::task::yield_now().await;
    }

    fn spawn(&mut self, job: Job) {
        // A job's type may be computed from variables, so it stays out of the log.
        let span = tracing::info_span!(
            parent: None, "job", id = job.id(), instance = job.instance(), node = job.node(), attempt = job.attempt()
        );
        self.jobs.insert(job.id(), job.clone());
        self.set.spawn(run(Arc::clone(&self.context), job).instrument(span));
    }

    /// The next attempt may have taken its place already.
    fn forget(&mut self, job: &Job) {
        if self.jobs.get(&job.id()).is_some_and(|latest| std::ptr::eq(latest.offer(), job.offer())) {
            self.jobs.remove(&job.id());
        }
    }
}

impl Drop for Tasks {
    fn drop(&mut self) {
        self.jobs.values().for_each(Job::cancel);
        // If it is the runtime that has ended, no handler can run again, and the writer must not wait for one.
        self.context.shared.mailbox.notify(Cue::Stop);
        self.context.shared.has_handlers.store(false, SeqCst);
    }
}

async fn run(context: Arc<Context>, job: Job) -> Job {
    let Context { handlers, limits, shared, is_stopped } = &*context;
    let handler = handlers.of(job.offer()).expect("only jobs of served types are handed out");
    let attempt = async {
        let mut attempt = pin!(caught(|| handler(job.clone(), *limits)));
        poll_fn(|waker| if is_stopped.load(SeqCst) { Poll::Pending } else { attempt.as_mut().poll(waker) })
            .await
    };
    let result = match attempt.await {
        Ok(Ok(result)) => result,
        Ok(Err(refusal)) => {
            tracing::warn!("the handler's answer cannot be recorded");
            let message = shortened(&format!("the handler's answer cannot be recorded: {refusal}"));
            // The body has run to its end. A reported failure would let it run again.
            if job.is_idempotent() {
                JobResult::Failed { message, backoff_ms: None }
            } else {
                JobResult::Panicked(message)
            }
        }
        Err(panic) => {
            tracing::warn!("the handler panicked");
            JobResult::Panicked(shortened(&format!("the handler panicked: {}", panic_text(&*panic))))
        }
    };

    let count = if is_failure(&result) { &shared.failed } else { &shared.completed };
    count.fetch_add(u64::from(!job.is_cancelled()), Relaxed);
    shared.mailbox.notify(Cue::Report(job.offer().place, result));
    job
}

fn is_failure(result: &JobResult) -> bool {
    match result {
        JobResult::Costing(_, result) => is_failure(result),
        result => matches!(result, JobResult::Failed { .. } | JobResult::Panicked(_)),
    }
}
