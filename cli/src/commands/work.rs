//! `work`: executes the jobs that the store holds.

use anyhow::Result;
use perdure::{DefinitionKind, Engine, Handled, InstanceState, JobStatus};
use perdure_server::api::{Instance, ListInstances, ListJobs, OpenJob, Paged};

use super::follow::follow;
use super::progress::Progress;
use super::{jobs, show, steps};
use crate::args::{Global, Work};
use crate::json::{self, object};
use crate::output::{self, count};
use crate::session::is_refusal;
use crate::stop::Stop;

/// How many runs are shown. The others go on just the same.
const MOST_RUNS: usize = 20;

pub async fn work(global: &Global, Work { handlers, wait }: &Work) -> Result<()> {
    // Recovery, or a timer that is due, may end a run as soon as the store is opened for writing.
    let mut found = active_runs(&global.read().await?).await?;
    // Handlers are at work from the moment that the store is open, so how things stood is read without them.
    let look = async |engine: &Engine, _: &_| active_runs(engine).await;
    let before = global.write_without_directory(Engine::builder().create(false), look).await?;
    let builder = handlers.builder(global);
    let act = async |engine: &Engine, stop: &Stop| {
        let working = async {
            if let Some(wait) = *wait {
                let (active, mut ids) =
                    (ListInstances { state: Some(InstanceState::Active), ..Default::default() }, Vec::new());
                global.on(engine).visit(active, |instance| ids.push(instance.id)).await?;
                follow(global, engine, ids, handlers, wait).await?;
            }
            Ok(engine.idle().await?)
        };
        let mut progress = Progress::of_resumed(&before);
        stop.unless_stopped(progress.show_during(global, engine, working)).await.transpose()?;
        Ok(engine.clone())
    };
    let Handled { completed, failed, .. } = global.write(builder.create(false), act).await?.handled();

    if global.json {
        json::print(object! { completed: completed, failed: failed });
        return Ok(());
    }
    let (session, mut moved) = (global.reading().await?, Vec::new());
    found.extend(before);
    found.sort_by_key(|run| run.id);
    found.dedup_by_key(|run| run.id);
    for run in &found {
        match session.instance(run.id).await {
            // It has ended, and --retention has pruned it.
            Err(error) if is_refusal(&error, "not-found") => {}
            now => moved.extend(Some(now?).filter(|now| now.position != run.position)),
        }
    }
    for run in &moved {
        show::print_heading(run);
        steps::print(run);
        output::line("");
    }
    output::say(format_args!(
        "Completed {}; {} failed.",
        count(completed as usize, "job"),
        count(failed as usize, "attempt")
    ));
    match moved.iter().find(|run| run.state != InstanceState::Completed) {
        Some(run) => show::suggest_next(global, run),
        None => suggest_for_jobs(global, &session.call(ListJobs::default().page(None)).await?.items),
    }
    session.warn_of_damage();
    Ok(())
}

/// The oldest of those that nothing has called.
async fn active_runs(engine: &Engine) -> Result<Vec<Instance>> {
    let mut runs = Vec::new();
    for definition in
        engine.definitions().await?.iter().filter(|definition| definition.kind == DefinitionKind::Pipeline)
    {
        for summary in engine
            .instances()
            .definition(&definition.id)
            .state(InstanceState::Active)
            .limit(MOST_RUNS)
            .await?
        {
            runs.extend(
                Some(Instance::from(engine.instance(summary.id).await?)).filter(|run| run.parent.is_none()),
            );
        }
    }
    runs.sort_by_key(|run| run.id);
    runs.truncate(MOST_RUNS);
    Ok(runs)
}

fn suggest_for_jobs(global: &Global, left: &[OpenJob]) {
    match left.iter().find(|job| job.status == JobStatus::Ready).or(left.first()) {
        Some(job) if job.status == JobStatus::Ready => jobs::suggest_service(global, job),
        Some(job) => global.suggest(format_args!("show {}   # job {}: {}", job.instance, job.id, job.status)),
        None => global.suggest("list"),
    }
}
