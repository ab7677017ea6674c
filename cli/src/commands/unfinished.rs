//! What `run` looks for before it starts a pipeline: an earlier run that someone may mean to go on with.

use anyhow::{Result, bail};
use perdure::{Engine, InstanceState, StepStatus};
use perdure_server::api::{Instance, InstanceHistory, ListInstances, Record, Summary};

use super::{follow, steps};
use crate::args::{Global, Run};
use crate::output::{self, NOTICE, paint};
use crate::session::Session;

/// Refuses if an earlier run with this key was cut off, since a new one would repeat its steps. One that only waits is
/// mentioned.
///
/// The store is opened with no handlers for this, so that no step of that run begins unasked.
pub async fn check(global: &Global, pipeline: &str, arguments: &Run) -> Result<()> {
    if arguments.new || !global.store.exists() {
        return Ok(());
    }
    let look = async |engine: &Engine, _: &_| {
        if engine.definitions().await?.iter().all(|definition| definition.id != pipeline) {
            return Ok(());
        }
        engine.idle().await?;
        let runs = Runs { engine, session: global.on(engine), pipeline, key: arguments.start.key.as_deref() };
        match runs.unfinished(global, arguments).await? {
            // With a request id, this may be a repeat of the request that started that run.
            Some(Unfinished::CutOff(text)) if global.request_id.is_none() => {
                bail!("{text}\nNo new run was started. To start one all the same, add --new.")
            }
            // The start itself is refused, since that run holds the key.
            Some(Unfinished::Waiting(_)) if arguments.start.key.is_some() => {}
            Some(Unfinished::CutOff(text) | Unfinished::Waiting(text)) => {
                output::aside(format_args!("{} {}", paint(NOTICE, "note:"), output::escape_lines(text)))
            }
            None => {}
        }
        Ok(())
    };
    global.write(Engine::builder(), look).await
}

/// Each with what to tell of it.
enum Unfinished {
    CutOff(String),
    Waiting(String),
}

struct Runs<'a> {
    engine: &'a Engine,
    session: Session<'a>,
    pipeline: &'a str,
    key: Option<&'a str>,
}

impl Runs<'_> {
    async fn unfinished(&self, global: &Global, arguments: &Run) -> Result<Option<Unfinished>> {
        let (perdure, pipeline) = (global.invocation(), self.pipeline);
        if let Some(id) = self.newest(Some(InstanceState::Failed), 0).await?
            && self.newest(None, id).await?.is_none()
            && self.was_interrupted(id).await?
            && let Some(step) = steps::culprit(&self.session.instance(id).await?)
        {
            let error = step.error.as_deref().unwrap_or_default();
            let step = &step.id;
            return Ok(Some(Unfinished::CutOff(format!(
                "run {id} of {pipeline} is unfinished: it failed at the step `{step}`: {error}\n\
                 If it is safe to run `{step}` again, go on from there: {perdure} retry {id} && {perdure} work"
            ))));
        }
        let Some(id) = self.newest(Some(InstanceState::Active), 0).await? else { return Ok(None) };
        let family = follow::family(self.engine, id).await?;
        let Some(run) = family.first() else { return Ok(None) };
        let open = steps::of(run).iter().filter(|step| step.status == StepStatus::Running);
        let open = open.map(|step| format!("`{}`", step.id)).collect::<Vec<_>>().join(", ");
        let has_work =
            |run: &Instance| run.jobs.iter().any(|job| arguments.handlers.serve(run, &job.job_type));
        let what = format!("run {id} of {pipeline} is unfinished, at {open}");
        Ok(Some(match family.iter().any(has_work) {
            true => Unfinished::CutOff(format!(
                "{what}\nTo go on with it: {perdure} work --wait 1m\nTo give it up: {perdure} cancel {id}"
            )),
            false => Unfinished::Waiting(format!(
                "{what}; `{perdure} show {id}` says what it waits for. This is another run"
            )),
        }))
    }

    /// Among those after `after` that have the key.
    async fn newest(&self, state: Option<InstanceState>, after: u64) -> Result<Option<u64>> {
        let runs = ListInstances {
            state,
            definition: Some(self.pipeline.into()),
            after: Some(after.to_string()),
            ..Default::default()
        };
        let mut newest = None;
        let keep = |run: Summary| newest = (run.key.as_deref() == self.key).then_some(run.id).or(newest);
        self.session.visit(runs, keep).await?;
        Ok(newest)
    }

    /// Whether a step that is not idempotent has lost its attempt since the run began or was last retried.
    async fn was_interrupted(&self, id: u64) -> Result<bool> {
        let mut is_interrupted = false;
        let read = |record: Record| {
            for event in record.events {
                is_interrupted =
                    event.kind == "job-interrupted" || is_interrupted && event.kind != "run-reopened";
            }
        };
        self.session.visit(InstanceHistory { instance: id, ..Default::default() }, read).await?;
        Ok(is_interrupted)
    }
}
