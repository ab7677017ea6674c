//! What workers say of their jobs, one at a time or many at once.

use axum::http::StatusCode;
use futures_util::future::join_all;
use perdure::{ErrorKind, Json, Request};
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::openapi::schema::{ObjectBuilder, SchemaType};
use utoipa::openapi::{RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

use super::operation::route;
use super::{Context, Given, Lease, Operation, Span};
use crate::limits::MOST_ITEMS;
use crate::{Problem, Role};

/// Completes a job, an interrupted one too.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CompleteJob {
    /// The job's id.
    #[serde(skip)]
    pub job: u64,
    /// As it came with the job. Only an operator may leave it out, and is then heard whoever has the job.
    pub lease: Option<Lease>,
    /// Its result.
    #[schema(value_type = Option<Object>)]
    pub variables: Option<Json>,
    /// In place of variables: a step's output, which is any JSON; a task's actors; or the id of a gateway's flow.
    #[serde(default, deserialize_with = "null_too", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Value, required = false)]
    pub output: Option<Json>,
    /// The route that a pipeline's router takes.
    pub route: Option<String>,
    /// What this attempt at a pipeline's step has cost: a decimal number, which may be in quotes.
    #[schema(value_type = Option<Cost>)]
    pub cost: Option<Json>,
    /// How many tokens it has used.
    pub tokens: Option<u64>,
}

/// Reports a failed attempt at a job.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FailJob {
    /// The job's id.
    #[serde(skip)]
    pub job: u64,
    /// As it came with the job. Only an operator may leave it out, and is then heard whoever has the job.
    pub lease: Option<Lease>,
    /// What went wrong. When the job has used up its attempts, it is the incident's message.
    #[serde(default)]
    pub message: String,
    /// How long to wait before the next attempt, in place of the model's backoff.
    pub backoff: Option<Span>,
    /// What this attempt at a pipeline's step has cost: a decimal number, which may be in quotes.
    #[schema(value_type = Option<Cost>)]
    pub cost: Option<Json>,
    /// How many tokens it has used.
    pub tokens: Option<u64>,
}

/// Ends a job with a BPMN error, for the model to catch.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ThrowError {
    /// The job's id.
    #[serde(skip)]
    pub job: u64,
    /// As it came with the job. Only an operator may leave it out, and is then heard whoever has the job.
    pub lease: Option<Lease>,
    /// The error's code.
    pub code: String,
    /// What went wrong, for people.
    pub message: Option<String>,
    /// What the error brings to its catcher.
    #[schema(value_type = Option<Object>)]
    pub variables: Option<Json>,
}

/// Lets a job's lease last longer.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ExtendLease {
    /// The job's id.
    #[serde(skip)]
    pub job: u64,
    /// As it came with the job. Only an operator may leave it out, and is then heard whoever has the job.
    pub lease: Option<Lease>,
    /// How long from now.
    #[serde(rename = "for")]
    pub span: Span,
}

/// Puts a job on offer again, as if it had not been taken. Its work must not have begun.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReleaseJob {
    /// The job's id.
    #[serde(skip)]
    pub job: u64,
    /// As it came with the job.
    pub lease: Lease,
}

/// A report that has been taken, or in a batch one that has been refused.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Reported {
    /// The job's id.
    pub job: u64,
    /// Its instance, if the report has ended an attempt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instance: Option<u64>,
    /// Only in a batch: why this report was refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<Problem>,
}

struct Cost;

impl ToSchema for Cost {}

impl PartialSchema for Cost {
    fn schema() -> RefOr<Schema> {
        ObjectBuilder::new().schema_type(SchemaType::from_iter([Type::Number, Type::String])).into()
    }
}

fn decimal(cost: Json) -> String {
    cost.to().unwrap_or_else(|_| cost.to_string())
}

/// Null is an output too.
fn null_too<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(deserializer).map(Some)
}

/// In a batch, `number` gives the report a request id of its own.
struct Sender<'a> {
    context: &'a Context,
    job: u64,
    number: Option<usize>,
}

impl Sender<'_> {
    async fn send<K, T>(&self, lease: Option<Lease>, request: Request<K>) -> Result<T, Problem>
    where
        Request<K>: IntoFuture<Output = perdure::Result<T>>,
    {
        if lease.is_none() && self.context.caller.role != Role::Operator {
            return Err(Problem::forbidden(format_args!(
                "a report on job {} needs the `lease` that came with it; only an operator may report by hand",
                self.job
            )));
        }
        let request = match self.number {
            Some(number) => self.context.caller.sign_part(format_args!("/report-{number}"), request),
            None => self.context.sign(request),
        };
        request.await.map_err(|error| {
            // A job that has ended is no more the worker's than one that has gone to another.
            if lease.is_some() && error.kind() == ErrorKind::NotFound {
                Problem::new(StatusCode::CONFLICT, "stale-lease", error)
            } else {
                error.into()
            }
        })
    }
}

impl CompleteJob {
    async fn send(self, sender: Sender<'_>) -> Result<Option<u64>, Problem> {
        let request = sender
            .context
            .engine()
            .complete(sender.job)
            .given(self.lease, |request, lease| request.lease(lease.0))
            .given(self.variables, |request, variables| request.variables(&variables))
            .given(self.output, |request, output| request.output(&output))
            .given(self.route, |request, route| request.route(route))
            .given(self.cost, |request, cost| request.cost(decimal(cost)))
            .given(self.tokens, |request, tokens| request.tokens(tokens));
        sender.send(self.lease, request).await.map(Some)
    }
}

impl FailJob {
    async fn send(self, sender: Sender<'_>) -> Result<Option<u64>, Problem> {
        let request = sender
            .context
            .engine()
            .fail(sender.job, self.message)
            .given(self.lease, |request, lease| request.lease(lease.0))
            .given(self.backoff, |request, backoff| request.backoff(backoff.0))
            .given(self.cost, |request, cost| request.cost(decimal(cost)))
            .given(self.tokens, |request, tokens| request.tokens(tokens));
        sender.send(self.lease, request).await.map(Some)
    }
}

impl ThrowError {
    async fn send(self, sender: Sender<'_>) -> Result<Option<u64>, Problem> {
        let request = sender
            .context
            .engine()
            .throw(sender.job, self.code)
            .variables(&self.variables)
            .given(self.lease, |request, lease| request.lease(lease.0))
            .given(self.message, |request, message| request.message(message));
        sender.send(self.lease, request).await.map(Some)
    }
}

impl ExtendLease {
    async fn send(self, sender: Sender<'_>) -> Result<Option<u64>, Problem> {
        let request = sender.context.engine().extend_lease(sender.job, self.span.0);
        sender
            .send(self.lease, request.given(self.lease, |request, lease| request.lease(lease.0)))
            .await
            .map(|()| None)
    }
}

impl ReleaseJob {
    async fn send(self, sender: Sender<'_>) -> Result<Option<u64>, Problem> {
        sender
            .send(Some(self.lease), sender.context.engine().release(sender.job, self.lease.0))
            .await
            .map(|()| None)
    }
}

macro_rules! alone {
    ($($name:ident: $path:literal;)*) => {$(
        route!($name: POST $path (job: u64) for [Worker]);

        impl Operation for $name {
            type Answer = Reported;

            async fn perform(self, context: Context) -> Result<Reported, Problem> {
                let job = self.job;
                let instance = self.send(Sender { context: &context, job, number: None }).await?;
                Ok(Reported { job, instance, problem: None })
            }
        }
    )*};
}

alone! {
    CompleteJob: "/jobs/{job}/complete";
    FailJob: "/jobs/{job}/fail";
    ThrowError: "/jobs/{job}/throw";
    ExtendLease: "/jobs/{job}/extend";
    ReleaseJob: "/jobs/{job}/release";
}

/// Reports on many jobs at once. Each report is taken or refused by itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReportJobs {
    /// In any order.
    #[schema(max_items = 1000)]
    pub reports: Vec<Report>,
}

/// A job, and just one thing to say of it. That has the body of the route of its name.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Report {
    /// The job's id.
    pub job: u64,
    /// It is done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub complete: Option<CompleteJob>,
    /// The attempt has failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fail: Option<FailJob>,
    /// It ends with a BPMN error.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub throw: Option<ThrowError>,
    /// It needs longer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extend: Option<ExtendLease>,
    /// It has not been begun.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub release: Option<ReleaseJob>,
}

/// What became of a batch of reports.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Reports {
    /// One for each report, in their order.
    pub results: Vec<Reported>,
}

route!(ReportJobs: POST "/jobs/reports" () for [Worker]);

impl Operation for ReportJobs {
    type Answer = Reports;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        if self.reports.len() > MOST_ITEMS {
            let found = self.reports.len();
            return Err(Problem::too_large(format_args!(
                "{found} reports are past the limit of {MOST_ITEMS} at once"
            )));
        }
        // All at once, so that they share a commit.
        let results = self.reports.into_iter().zip(1..).map(|(report, number)| report.send(&context, number));
        Ok(Reports { results: join_all(results).await })
    }
}

impl Report {
    async fn send(self, context: &Context, number: usize) -> Reported {
        let (job, sender) = (self.job, Sender { context, job: self.job, number: Some(number) });
        let sent = match (self.complete, self.fail, self.throw, self.extend, self.release) {
            (Some(report), None, None, None, None) => report.send(sender).await,
            (None, Some(report), None, None, None) => report.send(sender).await,
            (None, None, Some(report), None, None) => report.send(sender).await,
            (None, None, None, Some(report), None) => report.send(sender).await,
            (None, None, None, None, Some(report)) => report.send(sender).await,
            _ => Err(Problem::invalid(
                "expected just one of `complete`, `fail`, `throw`, `extend` and `release`",
            )),
        };
        Reported { job, instance: *sent.as_ref().unwrap_or(&None), problem: sent.err() }
    }
}
