//! What `run` looks for before it starts a pipeline: an earlier run that someone may mean to go on with.

use anyhow::{Result, bail};
use perdure::{Engine, InstanceState, StepStatus};
use perdure_server::api::{Instance, InstanceHistory, ListInstances, Record, Summary};

use super::{run, steps};
use crate::args::{Global, Run};
use crate::output::{self, NOTICE, escape, paint};
use crate::session::Session;

/// Refuses if an earlier run with this key was cut off, and only mentions one that waits for the outside.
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
        match runs.obstacle(global, arguments).await? {
            // The request may be a repeat of the one that started that run.
            Some((what, _)) if global.request_id.is_some() => note(&what),
            Some((what, ways)) => bail!(
                "{what}\nNo new run was started.\n{ways}\nTo start another run all the same, add --new."
            ),
            None => {}
        }
        Ok(())
    };
    global.write(Engine::builder(), look).await
}

struct Runs<'a> {
    engine: &'a Engine,
    session: Session<'a>,
    pipeline: &'a str,
    key: Option<&'a str>,
}

impl Runs<'_> {
    /// What is in the way, and the ways on.
    async fn obstacle(&self, global: &Global, arguments: &Run) -> Result<Option<(String, String)>> {
        let (perdure, pipeline) = (global.invocation(), self.pipeline);
        if let Some(id) = self.newest(Some(InstanceState::Failed), 0).await?
            && self.newest(None, id).await?.is_none()
            && self.was_interrupted(id).await?
            && let Some(step) = steps::culprit(&self.session.instance(id).await?)
        {
            let error = step.error.as_deref().unwrap_or_default();
            let what =
                format!("run {id} of {pipeline} is unfinished: it failed at the step `{}`: {error}", step.id);
            let ways = format!(
                "If it is safe to run `{}` again, go on from there: {perdure} retry {id} && {perdure} work",
                step.id
            );
            return Ok(Some((what, ways)));
        }
        let Some(id) = self.newest(Some(InstanceState::Active), 0).await? else { return Ok(None) };
        let family = run::with_descendants(self.engine, id).await?;
        let open = steps::of(&family[0]).iter().filter(|step| step.status == StepStatus::Running);
        let open: Vec<_> = open.map(|step| format!("`{}`", step.id)).collect();
        let what = format!("run {id} of {pipeline} is unfinished, at {}", open.join(", "));
        let has_work =
            |run: &Instance| run.jobs.iter().any(|job| arguments.handlers.serve(run, &job.job_type));
        let needs_outside =
            |run: &Instance| !(run.tasks.is_empty() && run.messages.is_empty() && run.jobs.is_empty());
        if !family.iter().any(has_work) && family.iter().any(needs_outside) {
            note(&format!("{what}; `{perdure} show {id}` says what it waits for. This is another run"));
            return Ok(None);
        }
        let ways =
            format!("To go on with it: {perdure} work --wait 1m\nTo give it up: {perdure} cancel {id}");
        Ok(Some((what, ways)))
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

fn note(text: &str) {
    output::aside(format_args!("{} {}", paint(NOTICE, "note:"), escape(text)));
}
