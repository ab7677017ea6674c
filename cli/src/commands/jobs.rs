//! `job`: the command line as an outside worker.

use std::time::Duration;

use anstyle::Style;
use anyhow::{Context, Result};
use perdure::{JobStatus, Json};
use perdure_server::Role;
use perdure_server::api::{
    CompleteJob, FailJob, ListJobs, OpenJob, Operation, Reported, TakeJobs, ThrowError, WhoAmI,
};

use super::show;
use crate::args::{Global, HeldJob, JobAction};
use crate::failure::refusal;
use crate::json::{self, object};
use crate::output::{self, BAD, NOTICE, PLAIN, quote};
use crate::session::Session;
use crate::table::{Table, cell, styled};

pub async fn act(global: &Global, action: JobAction) -> Result<()> {
    match action {
        JobAction::List => list(global).await,
        JobAction::Take { job_type, lease } => take(global, &job_type, lease).await,
        JobAction::Complete { held: HeldJob { job, lease }, variables, output, route, usage } => {
            let (variables, cost) =
                (Some(variables.json(global)?), usage.cost.as_ref().map(Json::of).transpose()?);
            let output = output.map(|text| Json::parse(&text).or_else(|_| Json::of(&text))).transpose()?;
            let complete = CompleteJob { job, lease, variables, output, route, cost, tokens: usage.tokens };
            report(global, job, "Completed", complete).await
        }
        JobAction::Fail { held: HeldJob { job, lease }, message, backoff, usage } => {
            let cost = usage.cost.as_ref().map(Json::of).transpose()?;
            let fail =
                FailJob { job, lease, message, backoff: backoff.map(Into::into), cost, tokens: usage.tokens };
            report(global, job, "Failed an attempt of", fail).await
        }
        JobAction::Throw { held: HeldJob { job, lease }, code, message, variables } => {
            let (variables, did) = (Some(variables.json(global)?), format!("Threw {code} from"));
            report(global, job, &did, ThrowError { job, lease, code, message, variables }).await
        }
    }
}

async fn list(global: &Global) -> Result<()> {
    let row = |job: OpenJob| {
        let (style, status) = describe_status(&job);
        [cell(job.id), cell(job.job_type), cell(job.node), cell(job.instance), styled(style, status)]
    };
    global
        .list(ListJobs::default(), ["JOB", "TYPE", "NODE", "INSTANCE", "STATUS"], row, "No open jobs.")
        .await
}

pub fn describe_status(job: &OpenJob) -> (Style, String) {
    let style = match job.status {
        JobStatus::Abandoned if job.idempotent => {
            return (NOTICE, "in flight at a crash; it will run again".into());
        }
        JobStatus::Abandoned => {
            return (
                BAD,
                "in flight at a crash, or open at a backup; the next writer will find it interrupted".into(),
            );
        }
        JobStatus::Interrupted | JobStatus::Incident => BAD,
        JobStatus::BackingOff | JobStatus::Suspended => NOTICE,
        _ => PLAIN,
    };
    let mut text = job.status.to_string();
    if let Some(until) = job.until {
        text += &format!(" until {until}");
    }
    if job.failures > 0 {
        text += &format!(", {} of {} attempts failed", job.failures, job.max_attempts);
    }
    (style, text)
}

/// What an assignment or decision job is to find out. Any other does work of its own.
pub fn question(job: &OpenJob) -> Option<String> {
    match job.job_type.split_once(':')? {
        _ if job.asks_directory => Some("a directory to name its actors".into()),
        ("assign", handler) => Some(format!("the handler {handler} to name its actors")),
        ("decide", handler) => Some(format!("the handler {handler} to choose a flow")),
        _ => None,
    }
}

/// Offers the ways to get a job done that nothing has served.
pub fn suggest_service(global: &Global, job: &OpenJob) {
    let (id, node) = (job.id, &job.node);
    let handler = job.job_type.split_once(':').map(|(kind, _)| kind);
    if job.asks_directory {
        let directory = if global.directory.is_some() { "" } else { " --directory FILE" };
        global.suggest(format_args!("work{directory}   # the task at {node} waits for a directory"));
    } else if handler == Some("assign") {
        global.suggest(format_args!(
            "job complete {id} --output USER,USER   # to name the actors of {node} by hand"
        ));
    } else if handler == Some("decide") {
        global.suggest(format_args!(
            "job complete {id} --output FLOW   # to choose the flow from {node} by hand"
        ));
    }
    if !job.asks_directory {
        global.suggest(format_args!("work --exec {}", quote(&format!("{}=COMMAND", job.job_type))));
    }
}

async fn take(global: &Global, job_type: &str, lease: Duration) -> Result<()> {
    let take = TakeJobs { job_type: job_type.into(), lease: Some(lease.into()), ..Default::default() };
    let job = global.tell(take).await?.jobs.pop().ok_or_else(|| {
        refusal(
            "no-job",
            format_args!("no job of type `{job_type}` is on offer; `perdure job list` shows the open ones"),
        )
    })?;
    if global.json {
        json::print(job);
        return Ok(());
    }
    output::say(format_args!("Took job {} at {} of instance {}.", job.id, job.node, job.instance));
    let mut table = Table::indented();
    table.row([cell("attempt"), cell(job.attempt)]);
    table.row([cell("idempotency key"), cell(&job.idempotency_key)]);
    for (name, value) in &job.headers {
        table.row([cell(format_args!("header {name}")), cell(value)]);
    }
    table.row([cell("variables"), cell(&job.variables)]);
    table.print();
    let is_worker = global.server.is_some() && global.ask(WhoAmI {}).await?.role == Role::Worker;
    let lease = job.lease.filter(|_| is_worker).map(|lease| format!(" --lease {lease}"));
    global.suggest(format_args!("job complete {}{}", job.id, lease.unwrap_or_default()));
    Ok(())
}

async fn report(
    global: &Global,
    id: u64,
    did: &str,
    report: impl Operation<Answer = Reported>,
) -> Result<()> {
    let act = async |session: &Session| {
        // A repeated request is answered although its job has ended.
        let next = ListJobs { after: Some(id.saturating_sub(1).to_string()), limit: Some(1) };
        let job = session.call(next).await?.items.pop().filter(|job| job.id == id);
        Ok((job, session.call(report).await?.instance.context("the answer names no instance")?))
    };
    let (job, instance) = global.change(act).await?;
    let (job_type, node) = job.map(|job| (job.job_type, job.node)).unzip();
    let json = object! { job: id, type: job_type, node: node, instance: instance };
    global.answer(json, format_args!("{did} job {id} of instance {instance}."));
    show::suggest_after_change(global, instance).await
}
