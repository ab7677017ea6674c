//! `run`: from a file to the end of its instance.

use std::collections::BTreeSet;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail};
use perdure::{Engine, InstanceState, JobStatus, Limits};
use perdure_server::api::{Instance, InstanceHistory, Record};

use super::progress::Progress;
use super::{check, definitions, send, show, steps, unfinished};
use crate::Status;
use crate::args::{Global, Handlers, Run};
use crate::json;
use crate::output::{self, DIM, paint};
use crate::session::Session;
use crate::stop::Stop;
use crate::table::{Cell, cell};

/// `history` has all of a longer path.
const MOST_STEPS: usize = 100;

/// How long what is already due gets to happen, even under `--wait 0s`, and how often we look meanwhile.
const TIME_TO_FIRE: Duration = Duration::from_secs(1);
const SHORTEST_SLEEP: Duration = Duration::from_millis(5);

pub async fn run(global: &Global, arguments: &Run) -> Result<Status> {
    let sources = check::read_all(&arguments.deploy.files)?;
    let variables = arguments.start.variables.json()?;
    // The engine reads the variables for this as it will for the start, but before any store is made.
    perdure::evaluate("null", &variables, &Limits::default())?;
    if let Some(pipeline) = sources
        .first()
        .filter(|source| source.is_pipeline)
        .and_then(|source| source.checked.definitions.first())
    {
        unfinished::check(global, pipeline, arguments).await?;
    }
    let has_pipeline = sources.iter().any(|source| source.is_pipeline) || store_has_pipeline(global).await;
    let act = async |engine: &Engine, stop: &Stop| {
        let session = global.on(engine);
        let deployed = definitions::deploy_all(&session, &arguments.deploy, &sources).await?;
        let first = deployed.first().context("the files hold no definition to start")?;
        let id = session.call(send::starting(&first.id, &arguments.start, variables)).await?.instance;
        let following = follow(global, engine, id, &arguments.handlers, arguments.wait);
        let mut progress = Progress::of_new(id);
        stop.unless_stopped(progress.show_during(global, engine, following)).await.transpose()?;
        Ok(id)
    };
    let id = global.write(arguments.handlers.builder(global, has_pipeline)?, act).await?;

    // Handlers finish during a shutdown, so only now is the outcome known.
    let session = global.reading().await?;
    let instance = session.instance(id).await?;
    if global.json {
        json::print(&instance);
    } else {
        show::print_heading(&instance);
        if !instance.is_run() {
            show::section("Path", show::at_most(MOST_STEPS, path(&session, id).await?));
        }
        show::print_details(&instance);
        show::suggest_next(global, &instance);
    }
    match instance.state {
        InstanceState::Completed => Ok(Status::Done),
        InstanceState::Failed if let Some(step) = steps::culprit(&instance) => {
            let error = step.error.as_deref().unwrap_or_default();
            // For people, the summary has just shown all of it.
            let error = if global.json { error } else { steps::last_line(error) };
            bail!("run {id} failed at the step `{}`: {error}", step.id)
        }
        state if state.has_ended() => bail!("instance {id} ended as {state}"),
        _ => Ok(Status::Waiting),
    }
}

/// A store that cannot be read has none; opening it for writing then creates it, or says what is wrong.
async fn store_has_pipeline(global: &Global) -> bool {
    let Ok(engine) = global.read().await else { return false };
    definitions::has_pipeline(&engine).await.unwrap_or(false)
}

/// Returns when the instance has ended or needs the outside.
///
/// `--wait` counts from when it last moved on, so that a cycle that leads nowhere does not hold us for ever.
pub async fn follow(
    global: &Global,
    engine: &Engine,
    id: u64,
    handlers: &Handlers,
    wait: Duration,
) -> Result<()> {
    let (mut rested_at, mut rested_since) = (BTreeSet::new(), Instant::now());
    loop {
        engine.idle().await?;
        let family = with_descendants(engine, id).await?;
        let rests_at: BTreeSet<_> = family.iter().flat_map(resting_places).collect();
        if !rests_at.is_subset(&rested_at) {
            (rested_at, rested_since) = (rests_at, Instant::now());
        }
        let active = family.iter().filter(|instance| instance.state == InstanceState::Active);
        let Some(due) = active.filter_map(|instance| next_due(instance, handlers)).min() else {
            return Ok(());
        };
        let sleep = due.duration_since(SystemTime::now()).unwrap_or_default();
        let patience = if sleep.is_zero() { wait.max(TIME_TO_FIRE) } else { wait };
        if rested_since.elapsed() + sleep > patience {
            return Ok(());
        }
        if global.shows_progress() && !family[0].is_run() && sleep > Duration::from_secs(1) {
            output::aside(paint(DIM, format_args!("waiting {} s for a timer", sleep.as_secs_f32().round())));
        }
        if let Ok(ended) = tokio::time::timeout(sleep.max(SHORTEST_SLEEP), engine.ended(id)).await {
            return Ok(ended.map(drop)?);
        }
    }
}

/// A pipeline has no cycles, so each record of a run takes it somewhere new.
fn resting_places(instance: &Instance) -> Vec<String> {
    if instance.is_run() { vec![instance.position.to_string()] } else { instance.waiting.clone() }
}

pub async fn with_descendants(engine: &Engine, id: u64) -> Result<Vec<Instance>> {
    let (mut family, mut unread) = (Vec::new(), vec![id]);
    while let Some(id) = unread.pop() {
        let instance = Instance::from(engine.instance(id).await?);
        unread.extend(&instance.children);
        family.push(instance);
    }
    Ok(family)
}

/// When the instance next moves with no help from outside.
fn next_due(instance: &Instance, handlers: &Handlers) -> Option<SystemTime> {
    let jobs =
        instance.jobs.iter().filter(|job| handlers.serve(instance, &job.job_type)).filter_map(
            |job| match job.status {
                // A timer has fired since the engine was idle.
                JobStatus::Ready | JobStatus::Running => Some(SystemTime::now()),
                JobStatus::BackingOff => job.until.map(Into::into),
                _ => None,
            },
        );
    instance.timers.iter().map(|timer| timer.due.into()).chain(jobs).min()
}

/// The nodes that have completed, in order, with repeats counted.
async fn path(session: &Session<'_>, id: u64) -> Result<Vec<[Cell; 2]>> {
    let mut steps: Vec<(String, usize)> = Vec::new();
    let add = |record: Record| {
        for node in record
            .events
            .into_iter()
            .filter(|event| event.kind == "node-completed")
            .filter_map(|event| event.node)
        {
            match steps.last_mut() {
                Some((last, times)) if *last == node => *times += 1,
                _ => steps.push((node, 1)),
            }
        }
    };
    session.visit(InstanceHistory { instance: id, ..Default::default() }, add).await?;
    let row = |(node, times)| [cell(node), cell(if times > 1 { format!("×{times}") } else { String::new() })];
    Ok(steps.into_iter().map(row).collect())
}
