//! The registry of handlers, bodies and the directory, and which of them a job goes to.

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
    pub(super) fn of(&self, offer: &Offer) -> Option<&Handler> {
        if let Some(own) = self.registered.get(&Some(offer.job_type.clone())) {
            return Some(own);
        }
        let (built_in, fallback) = (self.built_in.get(&offer.job_type), self.registered.get(&None));
        let others = if offer.is_step { built_in.or(fallback) } else { fallback.or(built_in) };
        let directory = self.directory.as_ref().filter(|_| DIRECTORY_JOBS.contains(&&*offer.job_type));
        directory.or(others)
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
