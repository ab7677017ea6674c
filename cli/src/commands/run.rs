//! `run` and `work`: the commands that execute jobs.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail};
use perdure::{Engine, Instance, InstanceState, JobStatus, Limits, OpenJob};

use super::{check, definitions, send, show};
use crate::Status;
use crate::args::{Global, Handlers, Run};
use crate::json::{self, object};
use crate::output::{self, DIM, count, paint, quote};
use crate::session::{PAGE, visit};
use crate::stop::Stop;
use crate::table::{Cell, cell};

/// `history` has all of a longer path.
const MOST_STEPS: usize = 100;

/// How long what is already due gets to happen, even under `--wait 0s`, and how often we look meanwhile.
const TIME_TO_FIRE: Duration = Duration::from_secs(1);
const SHORTEST_SLEEP: Duration = Duration::from_millis(5);

pub async fn run(global: &Global, arguments: &Run) -> Result<Status> {
    let sources = check::read_all(&arguments.deploy.files)?;
    let variables = arguments.start.variables.read()?;
    // The engine reads the variables for this as it will for the start, but before any store is made.
    perdure::evaluate("null", &variables, &Limits::default())?;
    let act = async |engine: &Engine, stop: &Stop| {
        let deployed = definitions::deploy_all(global, engine, &arguments.deploy, &sources).await?;
        let first = deployed.first().context("the files hold no definition to start")?;
        let id = send::start_instance(global, engine, &first.id, &arguments.start, &variables).await?;
        stop.unless_stopped(follow(global, engine, id, arguments)).await.transpose()?;
        Ok(id)
    };
    let id = global.write(arguments.handlers.builder(global)?.0, act).await?;

    // Handlers finish during a shutdown, so only now is the outcome known.
    let engine = global.read().await?;
    let instance = engine.instance(id).await?;
    if global.json {
        output::json(json::instance(&instance));
    } else {
        show::print_heading(&instance);
        show::section("Path", show::at_most(MOST_STEPS, path(&engine, id).await?));
        show::print_details(&instance);
        show::suggest_next(global, &instance);
    }
    match instance.state {
        InstanceState::Completed => Ok(Status::Done),
        state if state.has_ended() => bail!("instance {id} ended as {state}"),
        _ => Ok(Status::Waiting),
    }
}

/// Returns when the instance has ended or needs the outside.
///
/// `--wait` counts from when it last moved on, so that a cycle that leads nowhere does not hold us for ever.
async fn follow(global: &Global, engine: &Engine, id: u64, arguments: &Run) -> Result<()> {
    let (mut rested_at, mut rested_since) = (BTreeSet::new(), Instant::now());
    loop {
        engine.idle().await?;
        let family = with_descendants(engine, id).await?;
        let rests_at: BTreeSet<_> = family.iter().flat_map(|instance| instance.waiting.clone()).collect();
        if !rests_at.is_subset(&rested_at) {
            (rested_at, rested_since) = (rests_at, Instant::now());
        }
        let active = family.iter().filter(|instance| instance.state == InstanceState::Active);
        let Some(due) = active.filter_map(|instance| next_due(instance, &arguments.handlers)).min() else {
            return Ok(());
        };
        let sleep = due.duration_since(SystemTime::now()).unwrap_or_default();
        let patience = if sleep.is_zero() { arguments.wait.max(TIME_TO_FIRE) } else { arguments.wait };
        if rested_since.elapsed() + sleep > patience {
            return Ok(());
        }
        if global.shows_progress() && sleep > Duration::from_secs(1) {
            output::aside(paint(DIM, format_args!("waiting {} s for a timer", sleep.as_secs_f32().round())));
        }
        if let Ok(ended) = tokio::time::timeout(sleep.max(SHORTEST_SLEEP), engine.ended(id)).await {
            return Ok(ended.map(drop)?);
        }
    }
}

async fn with_descendants(engine: &Engine, id: u64) -> Result<Vec<Instance>> {
    let (mut family, mut unread) = (Vec::new(), vec![id]);
    while let Some(id) = unread.pop() {
        let instance = engine.instance(id).await?;
        unread.extend(&instance.children);
        family.push(instance);
    }
    Ok(family)
}

/// When the instance next moves with no help from outside.
fn next_due(instance: &Instance, handlers: &Handlers) -> Option<SystemTime> {
    let jobs =
        instance.jobs.iter().filter(|job| handlers.serve(&job.job_type)).filter_map(|job| match job.status {
            // A timer has fired since the engine was idle.
            JobStatus::Ready | JobStatus::Running => Some(SystemTime::now()),
            JobStatus::BackingOff => job.until,
            _ => None,
        });
    instance.timers.iter().map(|timer| timer.due).chain(jobs).min()
}

/// The nodes that have completed, in order, with repeats counted.
async fn path(engine: &Engine, id: u64) -> Result<Vec<[Cell; 2]>> {
    let mut steps: Vec<(String, usize)> = Vec::new();
    let add = |record: perdure::Record| {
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
    visit(|after| engine.history(id).after(after).limit(PAGE), |record| record.position, add).await?;
    let row = |(node, times)| [cell(node), cell(if times > 1 { format!("×{times}") } else { String::new() })];
    Ok(steps.into_iter().map(row).collect())
}

pub async fn work(global: &Global, handlers: &Handlers) -> Result<()> {
    let (builder, tally) = handlers.builder(global)?;
    global.write(builder.create(false), async |_, _| Ok(())).await?;
    let (succeeded, failed) = (tally.succeeded.load(Relaxed), tally.failed.load(Relaxed));
    global.answer(
        object! { completed: succeeded, failed: failed },
        format_args!("Completed {}; {} failed.", count(succeeded, "job"), count(failed, "attempt")),
    );
    if !global.json {
        let left = global.read().await?.jobs().limit(PAGE).await?;
        match left.iter().find(|job| job.status == JobStatus::Ready).or(left.first()) {
            Some(OpenJob { status: JobStatus::Ready, job_type, .. }) => {
                global.suggest(format_args!("work --exec {}", quote(&format!("{job_type}=COMMAND"))));
            }
            Some(job) => {
                global.suggest(format_args!("show {}   # job {}: {}", job.instance, job.id, job.status))
            }
            None => global.suggest("list"),
        }
    }
    Ok(())
}
