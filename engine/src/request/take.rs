//! Leasing jobs, waiting for them, and giving them back.

use std::time::Duration;

use perdure_graph::Command;
use perdure_journal::{Answer, Text};
use tokio::runtime::Handle;

use super::{Envelope, Plain, Request, text};
use crate::{BoxFuture, Engine, Job, Lease, Result, time};

const DEFAULT_LEASE: Duration = Duration::from_secs(300);

/// # Taking jobs, as an outside worker
impl Engine {
    /// Leases the oldest jobs of a type that are on offer now, which may be none. A lease outlives a restart.
    ///
    /// If its future is dropped, the jobs that it was about to give are [released](Self::release).
    ///
    /// ```
    /// # #[tokio::main]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let folder = tempfile::tempdir()?;
    /// # let engine = perdure::Engine::builder().open(folder.path().join("perdure.db")).await?;
    /// # engine.deploy(include_str!("../../tests/engine/order.bpmn")).await?;
    /// let order = engine.start("order").await?;
    /// for job in engine.take("charge").limit(10).await? {
    ///     let lease = job.lease().expect("a taken job has one");
    ///     engine.complete(job.id()).lease(lease).variables(&serde_json::json!({"paid": true})).await?;
    /// }
    /// assert!(engine.instance(order).await?.state.has_ended());
    /// # Ok(())
    /// # }
    /// ```
    pub fn take(&self, job_type: impl AsRef<str>) -> Request<Take> {
        self.request("take", Take { job_type: text(job_type), lease: DEFAULT_LEASE, limit: 1, until: None })
    }

    /// Puts a leased job on offer again, as if it had not been taken. That holds for a non-idempotent one too, so its
    /// work must not have begun.
    pub fn release(&self, job: u64, lease: Lease) -> Request<Plain> {
        self.plain("release", Command::Release { job, lease: lease.0 })
    }
}

/// See [`Engine::take`].
pub struct Take {
    job_type: Text,
    lease: Duration,
    limit: usize,
    until: Option<BoxFuture<()>>,
}

impl Request<Take> {
    /// How long the jobs are this worker's: five minutes by default.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.kind.lease = lease;
        self
    }

    /// The most jobs to take: one by default.
    pub fn limit(mut self, jobs: usize) -> Self {
        self.kind.limit = jobs;
        self
    }

    /// While no job is on offer, waits for one until `end` is ready, such as `tokio::time::sleep(wait)`. Those who
    /// wait are served in turn, as soon as a job is on disk. If it finds none, its request id is not used up.
    pub fn wait_until(mut self, end: impl Future<Output = ()> + Send + 'static) -> Self {
        self.kind.until = Some(Box::pin(end));
        self
    }
}

impl IntoFuture for Request<Take> {
    type Output = Result<Vec<Job>>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let (envelope, Take { job_type, lease, limit, until }) = (self.envelope, self.kind);
        let command = Command::Lease {
            job_type: job_type.clone(),
            lease_ms: time::span_ms(lease),
            most: limit,
            is_poll: until.is_some(),
        };
        Box::pin(async move {
            let (Some(mut until), Some(activity)) = (until, envelope.engine.activity()) else {
                return take(&envelope, &command).await;
            };
            let place = activity.queue_for(job_type);
            let mut turn = place.queue.turn.try_lock().ok();
            loop {
                let jobs = take(&envelope, &command).await?;
                if !jobs.is_empty() {
                    return Ok(jobs);
                }
                tokio::select! {
                    biased;
                    () = &mut until => return Ok(jobs),
                    () = place.queue.offers.notified(), if turn.is_some() => {}
                    own = place.queue.turn.lock(), if turn.is_none() => turn = Some(own),
                }
            }
        })
    }
}

async fn take(envelope: &Envelope, command: &Command) -> Result<Vec<Job>> {
    let reply = envelope.clone().send(Ok(command.clone()), |reply| {
        matches!(reply.answer, Answer::Leased(_)).then(|| reply.offers.into_iter().map(Job::new).collect())
    });
    let mut unanswered = Unanswered { engine: &envelope.engine, reply: None };
    let jobs = unanswered.reply.insert(reply).await;
    unanswered.reply = None;
    jobs
}

/// Dropped with its reply still to come, it releases the jobs, which nobody has seen.
struct Unanswered<'a> {
    engine: &'a Engine,
    reply: Option<BoxFuture<Result<Vec<Job>>>>,
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        let (Some(reply), Ok(runtime)) = (self.reply.take(), Handle::try_current()) else { return };
        let engine = self.engine.clone();
        runtime.spawn(async move {
            for job in reply.await.unwrap_or_default() {
                if let Some(lease) = job.lease() {
                    // It may have ended meanwhile.
                    let _ = engine
                        .release(job.id(), lease)
                        .reason("its worker went away before it had the job")
                        .await;
                }
            }
        });
    }
}
