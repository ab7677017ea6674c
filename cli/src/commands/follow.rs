//! `--wait`: staying with instances for as long as their timers and backoffs move them on.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use perdure::{Engine, ErrorKind, InstanceState, JobStatus};
use perdure_server::api::Instance;

use crate::args::{Global, Handlers};
use crate::output::{self, DIM, paint};

/// How long what is already due gets to happen, even under `--wait 0s`, and how often we look meanwhile.
const TIME_TO_FIRE: Duration = Duration::from_secs(1);
const SHORTEST_SLEEP: Duration = Duration::from_millis(5);

/// Returns when each instance has ended or needs the outside. One that was called is followed with its caller.
pub async fn follow(
    global: &Global,
    engine: &Engine,
    ids: Vec<u64>,
    handlers: &Handlers,
    wait: Duration,
) -> Result<()> {
    let began = Instant::now();
    let mut next_looks: BTreeMap<_, _> =
        ids.into_iter().map(|id| ((began, id), Rest::since(began))).collect();
    while let Some(((at, id), mut rest)) = next_looks.pop_first() {
        let sleep = at.saturating_duration_since(Instant::now());
        if global.shows_progress() && !rest.is_of_run && sleep > Duration::from_secs(1) {
            output::aside(paint(DIM, format_args!("waiting {} s for a timer", sleep.as_secs_f32().round())));
        }
        if !sleep.is_zero() {
            // Whatever has become of it is read below.
            _ = tokio::time::timeout(sleep, engine.ended(id)).await;
        }
        engine.idle().await?;
        if let Some(sleep) = rest.look(&family(engine, id).await?, handlers, wait) {
            next_looks.insert((Instant::now() + sleep.max(SHORTEST_SLEEP), id), rest);
        }
    }
    Ok(())
}

/// Where an instance last came to rest. The wait counts from then, so a cycle that leads nowhere does not hold us for ever.
struct Rest {
    at: BTreeSet<String>,
    since: Instant,
    is_of_run: bool,
}

impl Rest {
    fn since(since: Instant) -> Self {
        Self { at: BTreeSet::new(), since, is_of_run: false }
    }

    /// How long it is until the family moves, if that is worth waiting for.
    fn look(&mut self, family: &[Instance], handlers: &Handlers, wait: Duration) -> Option<Duration> {
        self.is_of_run = family.first()?.is_run();
        let at: BTreeSet<_> = family.iter().flat_map(resting_places).collect();
        if !at.is_subset(&self.at) {
            (self.at, self.since) = (at, Instant::now());
        }
        let active = family.iter().filter(|instance| instance.state == InstanceState::Active);
        let due = active.filter_map(|instance| next_due(instance, handlers)).min()?;
        let sleep = due.duration_since(SystemTime::now()).unwrap_or_default();
        let patience = if sleep.is_zero() { wait.max(TIME_TO_FIRE) } else { wait };
        (self.since.elapsed() + sleep <= patience).then_some(sleep)
    }
}

/// A pipeline has no cycles, so each record of a run takes it somewhere new.
fn resting_places(instance: &Instance) -> Vec<String> {
    if instance.is_run() { vec![instance.position.to_string()] } else { instance.waiting.clone() }
}

/// An instance and its descendants, but for those that have been pruned. Empty if it has a caller.
pub async fn family(engine: &Engine, id: u64) -> Result<Vec<Instance>> {
    let (mut family, mut unread) = (Vec::new(), vec![id]);
    while let Some(id) = unread.pop() {
        let instance = match engine.instance(id).await {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            found => Instance::from(found?),
        };
        if instance.parent.is_none() || !family.is_empty() {
            unread.extend(&instance.children);
            family.push(instance);
        }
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
