//! Figures for monitoring.

use std::collections::BTreeMap;
use std::time::Duration;

use perdure_graph::index::{prefix, query};
use perdure_graph::{Error as Failure, Tally};
use perdure_journal::DefinitionId;
use perdure_machine::News;
use perdure_recovery::At;

use crate::read::Reading;
use crate::{Engine, IncidentKind, InstanceState, Result};

const SECONDS: &[f64] = &[0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0];
const RECORDS: &[f64] = &[1.0, 4.0, 16.0, 64.0, 256.0, 1024.0, 4096.0, 16384.0];

/// What [`Engine::metrics`] gives. Totals and histograms count from the opening of this engine.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Metrics {
    /// By id.
    pub definitions: Vec<DefinitionMetrics>,
    /// How many jobs are on offer, by type.
    pub jobs_waiting: Vec<(String, u64)>,
    /// How many messages are held or joined.
    pub messages_held: u64,
    /// How many have been dropped, or have expired, with no taker.
    pub messages_dropped: u64,
    /// How late timers have fired, in seconds. The ends of leases, backoffs and times to live count too.
    pub timer_lateness: Histogram,
    /// How long commits have taken, in seconds.
    pub commit_time: Histogram,
    /// How many records they have had.
    pub batch_size: Histogram,
    /// The length of the store's file.
    pub store_bytes: u64,
}

/// The figures of one definition, over all its versions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DefinitionMetrics {
    /// The definition's.
    pub id: String,
    /// How many instances have started.
    pub started: u64,
    /// How many have ended, by state.
    pub ended: Vec<(InstanceState, u64)>,
    /// How many incidents have been raised, by kind.
    pub incidents: Vec<(IncidentKind, u64)>,
    /// How many are open now.
    pub open_incidents: u64,
    /// How many instances are active now.
    pub active: u64,
    /// How many are suspended now.
    pub suspended: u64,
}

/// How some values are spread.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Histogram {
    /// Rising bounds, each with how many values were at most that.
    pub buckets: Vec<(f64, u64)>,
    /// How many values there were.
    pub count: u64,
    /// Their sum.
    pub sum: f64,
}

impl Histogram {
    fn new(bounds: &[f64]) -> Self {
        Self { buckets: bounds.iter().map(|bound| (*bound, 0)).collect(), count: 0, sum: 0.0 }
    }

    fn add(&mut self, value: f64) {
        self.buckets.iter_mut().filter(|(bound, _)| value <= *bound).for_each(|(_, count)| *count += 1);
        self.count += 1;
        self.sum += value;
    }
}

#[derive(Clone)]
pub(crate) struct Counters {
    definitions: BTreeMap<DefinitionId, DefinitionMetrics>,
    messages_dropped: u64,
    timer_lateness: Histogram,
    commit_time: Histogram,
    batch_size: Histogram,
}

impl Default for Counters {
    fn default() -> Self {
        Self {
            definitions: BTreeMap::new(),
            messages_dropped: 0,
            timer_lateness: Histogram::new(SECONDS),
            commit_time: Histogram::new(SECONDS),
            batch_size: Histogram::new(RECORDS),
        }
    }
}

impl Counters {
    pub fn count(&mut self, records: usize, took: Duration, news: &News) {
        // A dropped message leaves no record.
        if records > 0 {
            self.commit_time.add(took.as_secs_f64());
            self.batch_size.add(records as f64);
        }
        news.late_ms.iter().for_each(|ms| self.timer_lateness.add(*ms as f64 / 1000.0));
        for tally in &news.tallies {
            match *tally {
                Tally::Started(id) => self.of(id).started += 1,
                Tally::Ended(id, state) => add_one(&mut self.of(id).ended, InstanceState::of(state)),
                Tally::Incident(id, kind) => add_one(&mut self.of(id).incidents, IncidentKind::of(kind)),
                Tally::MessageDropped => self.messages_dropped += 1,
            }
        }
    }

    fn of(&mut self, id: DefinitionId) -> &mut DefinitionMetrics {
        self.definitions.entry(id).or_default()
    }
}

fn add_one<K: PartialEq>(counts: &mut Vec<(K, u64)>, key: K) {
    match counts.iter_mut().find(|(known, _)| *known == key) {
        Some((_, count)) => *count += 1,
        None => counts.push((key, 1)),
    }
}

/// # Monitoring
impl Engine {
    /// Figures for monitoring. It reads an index row for each unfinished instance, waiting job and held message,
    /// and each unfinished instance that has an incident.
    pub async fn metrics(&self) -> Result<Metrics> {
        let counters = self.activity().map(|activity| activity.counters().clone()).unwrap_or_default();
        let file = std::sync::Arc::clone(self.file());
        self.read(move |reading| reading.metrics(counters, file.length())).await
    }
}

impl Reading {
    fn open_incidents(&mut self, definition: DefinitionId) -> Result<u64, Failure> {
        let mut open = 0;
        for state in [InstanceState::Active, InstanceState::Suspended] {
            let stopped = prefix::stopped().number(definition).byte(state.stored() as u8);
            for row in query::all(self.reader.index(), &stopped)? {
                let read = self.reader.instance(row.last(), At::Latest);
                if let Some(seen) =
                    self.unless_damaged(|| format!("instance {}", row.last()), read)?.flatten()
                {
                    open +=
                        seen.instance.tokens.values().filter(|token| token.incident.is_some()).count() as u64;
                }
            }
        }
        Ok(open)
    }

    fn metrics(&mut self, mut counters: Counters, store_bytes: u64) -> Result<Metrics, Failure> {
        let (mut definitions, mut jobs_waiting) = (Vec::new(), Vec::new());
        for (name, id) in self.reader.definition_names()? {
            let open_incidents = self.open_incidents(id)?;
            let count = |state: InstanceState| self.reader.count(&prefix::instances(id, state.stored()));
            definitions.push(DefinitionMetrics {
                id: name.to_string(),
                open_incidents,
                active: count(InstanceState::Active)?,
                suspended: count(InstanceState::Suspended)?,
                ..counters.definitions.remove(&id).unwrap_or_default()
            });
        }
        for job_type in query::ready_job_types(self.reader.index())? {
            jobs_waiting
                .push((job_type.to_string(), self.reader.count(&prefix::ready_jobs().text(&job_type))?));
        }
        let Counters { messages_dropped, timer_lateness, commit_time, batch_size, .. } = counters;
        let messages_held = self.reader.held_messages()?;
        Ok(Metrics {
            definitions,
            jobs_waiting,
            messages_held,
            messages_dropped,
            timer_lateness,
            commit_time,
            batch_size,
            store_bytes,
        })
    }
}
