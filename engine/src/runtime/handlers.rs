//! Running handlers as tokio tasks, and turning whatever they do into one report.

use std::collections::HashMap;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use perdure_graph::{DIRECTORY_JOBS, JobResult, Limits, Offer, Refusal};
use perdure_journal::{Text, WorkId};
use serde::Serialize;
use tokio::runtime::Handle;
use tokio::task::AbortHandle;
use tracing::Instrument;

use super::mailbox::Cue;
use super::{Shared, caught};
use crate::error::panic_text;
use crate::job::shortened;
use crate::{BoxFuture, Directory, Job, JobError, StepOutput, directory, input};

/// Its error is an answer that cannot be recorded.
type Handler = Arc<dyn Fn(Job, Limits) -> BoxFuture<Result<JobResult, Refusal>> + Send + Sync>;

#[derive(Default)]
pub(crate) struct Handlers {
    /// By job type. None stands for all others.
    registered: HashMap<Option<Text>, Handler>,
    built_in: HashMap<Text, Handler>,
    directory: Option<Handler>,
}

impl Handlers {
    pub fn add<H, F, T>(&mut self, job_type: Option<Text>, handler: H)
    where
        H: Fn(Job) -> F + Send + Sync + 'static,
        F: Future<Output = Result<T, JobError>> + Send + 'static,
        T: Serialize,
    {
        let erased: Handler = Arc::new(move |job, limits| {
            let answer = handler(job.clone());
            Box::pin(async move {
                match answer.await {
                    Ok(output) if job.is_step() => StepOutput::new(&output).into_result(&limits),
                    Ok(result) => input::serialized(&result, &limits).map(JobResult::Completed),
                    Err(error) => error.into_result(&job, &limits),
                }
            })
        });
        self.registered.insert(job_type, erased);
    }

    /// For an assignment or decision handler, whose answer is one value.
    pub fn add_answering<F, T>(
        &mut self,
        job_type: String,
        handler: impl Fn(Job) -> F + Send + Sync + 'static,
    ) where
        F: Future<Output = Result<T, JobError>> + Send + 'static,
        T: Serialize,
    {
        self.registered.insert(Some(job_type.into()), answering(handler));
    }

    pub fn set_directory(&mut self, directory: impl Directory) {
        let directory = Arc::new(directory);
        self.directory = Some(answering(move |job| {
            let directory = Arc::clone(&directory);
            async move { directory::actors(&*directory, &job).await }
        }));
    }

    pub fn add_body<F>(&mut self, key: Text, body: impl Fn(Job) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<StepOutput, JobError>> + Send + 'static,
    {
        self.registered.insert(Some(key), for_steps(move |job, _| body(job)));
    }

    pub fn set_built_in<F>(
        &mut self,
        key: &str,
        body: Option<impl Fn(Job, Limits) -> F + Send + Sync + 'static>,
    ) where
        F: Future<Output = Result<StepOutput, JobError>> + Send + 'static,
    {
        match body {
            Some(body) => self.built_in.insert(key.into(), for_steps(body)),
            None => self.built_in.remove(key),
        };
    }

    pub fn types(&self) -> impl Iterator<Item = Option<Text>> {
        let of_directory = self.directory.iter().flat_map(|_| DIRECTORY_JOBS.map(Text::from));
        let built_in = self.built_in.keys().cloned().chain(of_directory).map(Some);
        self.registered.keys().cloned().chain(built_in.filter(|key| !self.registered.contains_key(key)))
    }

    /// A process's job may have the name of a built-in body for its type, and is then the fallback's.
    fn of(&self, offer: &Offer) -> Option<&Handler> {
        let (built_in, fallback) = (self.built_in.get(&offer.job_type), self.registered.get(&None));
        let others = if offer.is_step { built_in.or(fallback) } else { fallback.or(built_in) };
        let directory = self.directory.as_ref().filter(|_| DIRECTORY_JOBS.contains(&&*offer.job_type));
        self.registered.get(&Some(offer.job_type.clone())).or(directory).or(others)
    }
}

fn answering<F, T>(handler: impl Fn(Job) -> F + Send + Sync + 'static) -> Handler
where
    F: Future<Output = Result<T, JobError>> + Send + 'static,
    T: Serialize,
{
    Arc::new(move |job, limits| {
        let answered = handler(job.clone());
        Box::pin(async move { answer(&job, answered.await, &limits) })
    })
}

/// What is reported of an assignment or decision handler.
pub(crate) fn answer(
    job: &Job,
    answered: Result<impl Serialize, JobError>,
    limits: &Limits,
) -> Result<JobResult, Refusal> {
    answered.map_or_else(
        |error| error.into_result(job, limits),
        |value| StepOutput::new(&value).into_result(limits),
    )
}

/// A process's job never reaches a body: any message could have given it a variable named `with`.
fn for_steps<F>(body: impl Fn(Job, Limits) -> F + Send + Sync + 'static) -> Handler
where
    F: Future<Output = Result<StepOutput, JobError>> + Send + 'static,
{
    Arc::new(move |job, limits| {
        if !job.is_step() {
            let message = format!(
                "here `{}` is a body, which serves only the steps of pipelines; give the job another type, or a handler",
                job.job_type()
            );
            return Box::pin(std::future::ready(JobError::new(message).into_result(&job, &limits)));
        }
        let answer = body(job.clone(), limits);
        Box::pin(async move {
            answer
                .await
                .map_or_else(|error| error.into_result(&job, &limits), |output| output.into_result(&limits))
        })
    })
}

/// The handlers' running tasks. Dropping it stops them.
pub(super) struct Tasks {
    pub handlers: Handlers,
    pub runtime: Handle,
    limits: Limits,
    running: HashMap<WorkId, (Job, AbortHandle)>,
}

impl Tasks {
    pub fn new(handlers: Handlers, runtime: Handle, limits: Limits) -> Self {
        Self { handlers, runtime, limits, running: HashMap::new() }
    }

    pub fn spawn(&mut self, offer: Offer, shared: &Arc<Shared>) {
        let handler = Arc::clone(self.handlers.of(&offer).expect("only jobs of served types are handed out"));
        let job = Job::new(offer);
        // A job's type may be computed from variables, so it stays out of the log.
        let span = tracing::info_span!(
            parent: None, "job", id = job.id(), instance = job.instance(), node = job.node(), attempt = job.attempt()
        );
        let task = run(handler, job.clone(), self.limits, Reporter(Some(Arc::clone(shared))));
        let task = self.runtime.spawn(task.instrument(span));
        self.running.insert(job.id(), (job, task.abort_handle()));
    }

    pub fn cancel(&self, job: WorkId) {
        if let Some((job, _)) = self.running.get(&job) {
            job.cancel();
        }
    }

    pub fn finished(&mut self, job: WorkId) {
        self.running.remove(&job);
    }

    pub fn len(&self) -> usize {
        self.running.len()
    }
}

impl Drop for Tasks {
    fn drop(&mut self) {
        for (job, task) in self.running.values() {
            task.abort();
            job.cancel();
        }
    }
}

/// A task that is dropped before it reports has lost its runtime. No handler can run after that, so the engine
/// stops, and does not use up the attempts of every job on offer.
struct Reporter(Option<Arc<Shared>>);

impl Drop for Reporter {
    fn drop(&mut self) {
        if let Some(shared) = &self.0 {
            shared.mailbox.notify(Cue::Stop);
        }
    }
}

async fn run(handler: Handler, job: Job, limits: Limits, mut reporter: Reporter) {
    let result = match caught(|| handler(job.clone(), limits)).await {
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
    if let Some(shared) = reporter.0.take() {
        let count = if is_failure(&result) { &shared.failed } else { &shared.completed };
        count.fetch_add(usize::from(!job.is_cancelled()), Relaxed);
        shared.mailbox.notify(Cue::Report(job.offer().place, result));
    }
}

fn is_failure(result: &JobResult) -> bool {
    match result {
        JobResult::Costing(_, result) => is_failure(result),
        result => matches!(result, JobResult::Failed { .. } | JobResult::Panicked(_)),
    }
}
