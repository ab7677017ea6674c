//! Listing jobs, and taking them.

use std::collections::BTreeMap;

use perdure::{JobStatus, Json};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::operation::route;
use super::page::{self, paged};
use super::{Context, Given, Lease, Operation, Page, Span, Time, each, names};
use crate::Problem;

/// A job that has no result yet.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct OpenJob {
    /// Unique in its store.
    #[serde(rename = "job")]
    pub id: u64,
    /// What workers ask for it by.
    #[serde(rename = "type")]
    pub job_type: String,
    /// The id of the node that made it.
    pub node: String,
    /// The number of the token that waits for it.
    pub token: u64,
    /// The id of its instance.
    pub instance: u64,
    /// Who has it, or what holds it up.
    #[schema(value_type = names::JobStatus)]
    pub status: JobStatus,
    /// How many of its attempts have failed.
    pub failures: u32,
    /// How many it has in all.
    pub max_attempts: u32,
    /// Whether it is simply offered again when its lease runs out.
    pub idempotent: bool,
    /// When its backoff or lease ends.
    pub until: Option<Time>,
    /// Whether it asks the directory for a task's actors.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub asks_directory: bool,
}

impl From<perdure::OpenJob> for OpenJob {
    fn from(job: perdure::OpenJob) -> Self {
        let (asks_directory, until) = (job.asks_directory(), job.until.map(Time));
        let perdure::OpenJob {
            id,
            job_type,
            node,
            token,
            instance,
            status,
            failures,
            max_attempts,
            idempotent,
            ..
        } = job;
        Self {
            id,
            job_type,
            node,
            token,
            instance,
            status,
            failures,
            max_attempts,
            idempotent,
            until,
            asks_directory,
        }
    }
}

paged! {
    /// Lists the open jobs, oldest first.
    ListJobs -> Page<OpenJob> {}
}

route!(ListJobs: GET "/jobs" () for [Reader, Worker]);

impl Operation for ListJobs {
    type Answer = Page<OpenJob>;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let rows = |after, limit| context.engine().jobs().after(after).limit(limit);
        Page::read(&context, (self.after, self.limit), rows, |job: &OpenJob| job.id).await
    }
}

/// Leases the oldest jobs of a type, with a long poll if need be. A worker that hangs up while it waits loses no job.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TakeJobs {
    /// The jobs' type.
    #[serde(rename = "type")]
    #[schema(example = "reserve")]
    pub job_type: String,
    /// The most to take: one by default.
    #[schema(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
    /// How long they are the caller's: five minutes by default.
    pub lease: Option<Span>,
    /// How long to wait if none is on offer: not at all by default.
    pub wait: Option<Span>,
}

/// What a take has found.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Taken {
    /// Oldest first. There may be none.
    pub jobs: Vec<Job>,
}

/// One attempt at a piece of work.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Job {
    /// Unique in its store.
    #[serde(rename = "job")]
    pub id: u64,
    /// What it was asked for by.
    #[serde(rename = "type")]
    pub job_type: String,
    /// The id of the node that made it.
    pub node: String,
    /// The id of its instance.
    pub instance: u64,
    /// Its instance's key.
    pub key: Option<String>,
    /// Counted from 1.
    pub attempt: u32,
    /// The same for every attempt. Give it to the service that you call.
    pub idempotency_key: String,
    /// Its node's task headers.
    pub headers: BTreeMap<String, String>,
    /// Those that its node sees.
    #[schema(value_type = Object)]
    pub variables: Json,
    /// To be given with each report on it.
    #[schema(value_type = Lease)]
    pub lease: Option<Lease>,
    /// The id of its instance's definition.
    pub definition: String,
    /// Whether it is simply offered again when its lease runs out.
    pub idempotent: bool,
}

impl From<perdure::Job> for Job {
    fn from(job: perdure::Job) -> Self {
        Self {
            id: job.id(),
            job_type: job.job_type().into(),
            node: job.node().into(),
            instance: job.instance(),
            key: job.key().map(Into::into),
            attempt: job.attempt(),
            idempotency_key: job.idempotency_key().into(),
            headers: job.headers().iter().cloned().collect(),
            variables: job.variables_json(),
            lease: job.lease().map(Lease),
            definition: job.definition().into(),
            idempotent: job.is_idempotent(),
        }
    }
}

route!(TakeJobs: POST "/jobs/take" () for [Worker]);

impl Operation for TakeJobs {
    type Answer = Taken;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let request = context.engine().take(self.job_type).limit(page::length(self.limit, 1)?);
        let request = context.sign(request.given(self.lease, |request, lease| request.lease(lease.0)));
        Ok(Taken {
            jobs: each(context.server.take(request, self.wait.map(Into::into).unwrap_or_default()).await?),
        })
    }
}
