//! The registry of handlers, bodies and the directory, and which of them a job goes to.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use perdure_graph::{DIRECTORY_JOBS, JobResult, Limits, Offer, Refusal};
use perdure_journal::Text;
use serde::Serialize;

use crate::{BoxFuture, Directory, Job, JobError, StepOutput, directory, input};

/// Its error is an answer that cannot be recorded.
pub(super) type Handler = Arc<dyn Fn(Job, Limits) -> BoxFuture<Result<JobResult, Refusal>> + Send + Sync>;

#[derive(Default)]
pub(crate) struct Handlers {
    /// By job type. None stands for all others.
    registered: HashMap<Option<Text>, Handler>,
    /// A process's job never reaches a body: any message could have given it a variable named `with`.
    bodies: HashMap<Text, Handler>,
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
        self.bodies.insert(key, for_steps(move |job, _| body(job)));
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
        let others = self.bodies.keys().chain(self.built_in.keys()).cloned().chain(of_directory).map(Some);
        self.registered.keys().cloned().chain(others).collect::<BTreeSet<_>>().into_iter()
    }

    /// Whether nothing but a body serves this type, so that a process's job of it is left to outside workers.
    pub(super) fn serve_only_steps(&self, job_type: &Text) -> bool {
        self.for_job(job_type, false).is_none()
    }

    pub(super) fn of(&self, offer: &Offer) -> Option<&Handler> {
        self.for_job(&offer.job_type, offer.is_step)
    }

    fn for_job(&self, job_type: &Text, is_step: bool) -> Option<&Handler> {
        let body = self.bodies.get(job_type).filter(|_| is_step);
        body.or_else(|| self.registered.get(&Some(job_type.clone())))
            .or_else(|| self.directory.as_ref().filter(|_| DIRECTORY_JOBS.contains(&&**job_type)))
            .or_else(|| self.built_in.get(job_type).filter(|_| is_step))
            .or_else(|| self.registered.get(&None))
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

fn for_steps<F>(body: impl Fn(Job, Limits) -> F + Send + Sync + 'static) -> Handler
where
    F: Future<Output = Result<StepOutput, JobError>> + Send + 'static,
{
    Arc::new(move |job, limits| {
        let answer = body(job.clone(), limits);
        Box::pin(async move {
            answer
                .await
                .map_or_else(|error| error.into_result(&job, &limits), |output| output.into_result(&limits))
        })
    })
}
