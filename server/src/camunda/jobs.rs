//! Jobs: activating them, and what their workers report.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use perdure::{Job, Json, Lease};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::call::{Answer, Call, Context};
use super::keys::Key;
use super::wire::{Fetched, TENANT, answer, business_id, check_tenant, millis, no_content, refuse_if};
use crate::api::Given;
use crate::limits::MOST_ITEMS;
use crate::{Problem, Role};

const WORKERS: &[Role] = &[Role::Worker];
const JOB: &str = "job";

/// The long poll of a `requestTimeout` of 0. It is under the five seconds at which some HTTP libraries give up.
const DEFAULT_WAIT: Duration = Duration::from_secs(4);
/// The clients refuse a number past either.
const MOST_RETRIES: u32 = i32::MAX as u32;
const LATEST_DEADLINE_MS: u128 = (1 << 53) - 1;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Activation {
    #[serde(rename = "type")]
    job_type: String,
    timeout: u64,
    max_jobs_to_activate: usize,
    worker: Option<String>,
    #[serde(default)]
    fetch_variable: Fetched,
    /// Below zero it does not wait.
    request_timeout: Option<i64>,
    with_lease: Option<bool>,
    tenant_ids: Option<Vec<String>>,
    /// With one tenant, either choice means the same.
    #[serde(rename = "tenantFilter")]
    _tenant_filter: Option<TenantFilter>,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum TenantFilter {
    Provided,
    Assigned,
}

#[derive(Serialize)]
struct Activated<'a> {
    jobs: Vec<ActivatedJob<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ActivatedJob<'a> {
    job_key: Key,
    #[serde(rename = "type")]
    job_type: &'a str,
    process_instance_key: Key,
    root_process_instance_key: Option<Key>,
    process_definition_key: Key,
    process_definition_id: &'a str,
    process_definition_version: u32,
    element_id: &'a str,
    element_instance_key: Key,
    business_id: Option<&'a str>,
    custom_headers: BTreeMap<&'a str, &'a str>,
    variables: Json,
    worker: &'a str,
    retries: u32,
    deadline: u64,
    job_lease_token: Option<String>,
    kind: &'static str,
    listener_event_type: &'static str,
    user_task: (),
    tags: [(); 0],
    priority: u8,
    tenant_id: &'static str,
    physical_tenant_id: &'static str,
}

pub(super) async fn activate(call: Call) -> Answer {
    call.json(WORKERS, |context, asked: Activation| async move {
        asked.check()?;
        let wait = match asked.request_timeout.unwrap_or(0) {
            0 => DEFAULT_WAIT.min(context.server.limits().longest_wait),
            wait => millis(wait.try_into().ok()),
        };
        let lease = Duration::from_millis(asked.timeout);
        let take = context
            .engine()
            .take(&asked.job_type)
            .lease(lease)
            .limit(asked.max_jobs_to_activate.min(MOST_ITEMS));
        let jobs = context.server.take(context.sign(take, None), wait).await?;
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let deadline = (now + lease).as_millis().min(LATEST_DEADLINE_MS) as u64;
        let roots = roots(&context, &jobs).await;
        answer(&Activated { jobs: jobs.iter().map(|job| asked.shown(job, &roots, deadline)).collect() })
    })
    .await
}

/// Of the called instances. The jobs are leased by now, so a read that fails must not keep them from their worker.
async fn roots(context: &Context, jobs: &[Job]) -> BTreeMap<u64, u64> {
    let called: Vec<_> = jobs.iter().filter(|job| job.is_in_called_instance()).map(Job::instance).collect();
    if called.is_empty() {
        return BTreeMap::new();
    }
    let instances = context.engine().instances().among(called).outlines().await.unwrap_or_default();
    instances.iter().filter_map(|instance| Some((instance.summary.id, instance.root?))).collect()
}

impl Activation {
    fn check(&self) -> Result<(), Problem> {
        self.tenant_ids.iter().flatten().try_for_each(|tenant| check_tenant(Some(tenant)))?;
        match self {
            _ if self.job_type.trim().is_empty() => Err(Problem::invalid("`type` must not be blank")),
            Self { timeout: 0, .. } => Err(Problem::invalid("`timeout` must be at least 1 (millisecond)")),
            Self { max_jobs_to_activate: 0, .. } => {
                Err(Problem::invalid("`maxJobsToActivate` must be at least 1"))
            }
            _ => Ok(()),
        }
    }

    fn shown<'a>(&'a self, job: &'a Job, roots: &BTreeMap<u64, u64>, deadline: u64) -> ActivatedJob<'a> {
        let root = if job.is_in_called_instance() {
            roots.get(&job.instance()).copied()
        } else {
            Some(job.instance())
        };
        ActivatedJob {
            job_key: Key::of_job(job.id(), job.hand_out()),
            job_type: job.job_type(),
            process_instance_key: Key::of_id(job.instance()),
            root_process_instance_key: root.map(Key::of_id),
            process_definition_key: Key::of_definition(job.definition_number(), job.version()),
            process_definition_id: job.definition(),
            process_definition_version: job.version(),
            element_id: job.node(),
            element_instance_key: Key::of_element(job.instance(), job.token()),
            business_id: business_id(job.key()),
            custom_headers: job
                .headers()
                .iter()
                .map(|(name, value)| (name.as_str(), value.as_str()))
                .collect(),
            variables: job.variables_where(|name| self.fetch_variable.includes(name)),
            worker: self.worker.as_deref().unwrap_or_default(),
            retries: job.attempts_left().min(MOST_RETRIES),
            deadline,
            job_lease_token: job
                .lease()
                .filter(|_| self.with_lease == Some(true))
                .map(|lease| lease.to_string()),
            kind: "BPMN_ELEMENT",
            listener_event_type: "UNSPECIFIED",
            user_task: (),
            tags: [],
            priority: 0,
            tenant_id: TENANT,
            physical_tenant_id: "default",
        }
    }
}

/// Makes a request its leaseholder's, if it has a token. Most of Camunda's workers know a job only by its key,
/// which tells the hand-out.
macro_rules! fenced {
    ($request:expr, $token:expr, $hand_out:expr) => {
        match $token.as_deref().map(str::parse::<Lease>).transpose()? {
            Some(lease) => $request.lease(lease),
            None => $request.given($hand_out, |request, number| request.hand_out(number)),
        }
    };
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Completion {
    variables: Option<Json>,
    result: Option<Map<String, Value>>,
    business_id: Option<IgnoredAny>,
    job_lease_token: Option<String>,
}

pub(super) async fn complete(call: Call) -> Answer {
    call.json(WORKERS, |context, asked: Completion| async move {
        refuse_if(
            asked.result.iter().flatten().any(|(name, value)| name != "type" && says_something(value)),
            "result",
        )?;
        refuse_if(asked.business_id.is_some(), "businessId")?;
        let (job, hand_out) = context.key(JOB, Key::job)?;
        let request = context.engine().complete(job).variables(&asked.variables);
        context.sign(fenced!(request, asked.job_lease_token, Some(hand_out)), None).await?;
        no_content()
    })
    .await
}

/// Some clients send a listener's result with every job, with nothing set.
fn says_something(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => fields.values().any(says_something),
        _ => true,
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Failure {
    retries: Option<i32>,
    error_message: Option<String>,
    retry_back_off: Option<u64>,
    variables: Option<Json>,
    job_lease_token: Option<String>,
}

pub(super) async fn fail(call: Call) -> Answer {
    call.json(WORKERS, |context, asked: Failure| async move {
        let (job, hand_out) = context.key(JOB, Key::job)?;
        let message = asked.error_message.as_deref().filter(|message| !message.is_empty());
        let request = context
            .engine()
            .fail(job, message.unwrap_or("the job failed, and its worker did not say why"))
            .attempts_left(asked.retries.unwrap_or(0).try_into().unwrap_or(0))
            .backoff(millis(asked.retry_back_off))
            .variables(&asked.variables);
        context.sign(fenced!(request, asked.job_lease_token, Some(hand_out)), None).await?;
        no_content()
    })
    .await
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Thrown {
    error_code: String,
    error_message: Option<String>,
    variables: Option<Json>,
    job_lease_token: Option<String>,
}

pub(super) async fn throw(call: Call) -> Answer {
    call.json(WORKERS, |context, asked: Thrown| async move {
        if asked.error_code.trim().is_empty() {
            return Err(Problem::invalid("`errorCode` must not be blank"));
        }
        let (job, hand_out) = context.key(JOB, Key::job)?;
        let mut request = context.engine().throw(job, &asked.error_code).variables(&asked.variables);
        if let Some(message) = asked.error_message.filter(|message| !message.is_empty()) {
            request = request.message(message);
        }
        context.sign(fenced!(request, asked.job_lease_token, Some(hand_out)), None).await?;
        no_content()
    })
    .await
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Update {
    changeset: Changes,
    operation_reference: Option<i64>,
    job_lease_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Changes {
    retries: Option<std::num::NonZeroU32>,
    timeout: Option<u64>,
    priority: Option<IgnoredAny>,
}

pub(super) async fn update(call: Call) -> Answer {
    call.json(WORKERS, |context, Update { changeset, operation_reference, job_lease_token }| async move {
        refuse_if(changeset.priority.is_some(), "changeset.priority")?;
        if changeset.retries.is_none() && changeset.timeout.is_none() {
            return Err(Problem::invalid("`changeset` needs `retries`, `timeout` or both"));
        }
        let (engine, (job, hand_out)) = (context.engine(), context.key(JOB, Key::job)?);
        // The lease goes first: it may be refused where the retries would not be.
        if let Some(timeout) = changeset.timeout {
            // A timeout of 0 is how a worker lets a job go.
            let request = engine.extend_lease(job, Duration::from_millis(timeout.max(1)));
            context
                .sign_part("/timeout", fenced!(request, job_lease_token, Some(hand_out)), operation_reference)
                .await?;
        }
        if let Some(retries) = changeset.retries {
            // The retries are the job's, so any of its keys will do.
            let request = engine.set_attempts(job, retries.get().min(MOST_RETRIES));
            context
                .sign_part("/retries", fenced!(request, job_lease_token, None), operation_reference)
                .await?;
        }
        no_content()
    })
    .await
}
