//! Open jobs and human tasks.

use std::collections::BTreeMap;
use std::time::SystemTime;

use perdure_graph::index::Place;
use perdure_graph::{Error as Failure, JobStatus as Stored, NodeState, Phase, Token};
use perdure_journal::{Due, InstanceId, Text};
use perdure_recovery::Seen;

use super::{Page, Reading};
use crate::JobStatus;
use crate::time::due_time;

/// A job that has no result yet.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OpenJob {
    /// Unique in its store.
    pub id: u64,
    /// What handlers and workers ask for it by.
    pub job_type: String,
    /// The id of the node that made it.
    pub node: String,
    /// The id of its instance.
    pub instance: u64,
    /// Who has it, or what holds it up.
    pub status: JobStatus,
    /// How many of its attempts have failed.
    pub failures: u32,
    /// How many it has in all.
    pub attempts: u32,
    /// Whether it is simply offered again after a crash.
    pub idempotent: bool,
    /// When its backoff or lease ends.
    pub until: Option<SystemTime>,
}

/// A human task that nobody has completed yet.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Task {
    /// Unique in its store.
    pub id: u64,
    /// The id of the node that made it.
    pub node: String,
    /// The id of its instance.
    pub instance: u64,
    /// Its assignee or candidate users.
    pub actors: Vec<String>,
    /// Its candidate groups.
    pub groups: Vec<String>,
}

pub(super) fn open_task(seen: &Seen, token: &Token) -> Option<Task> {
    let (NodeState::Task(task), Phase::Active) = (&token.state, &token.phase) else { return None };
    let owned = |names: &[Text]| names.iter().map(Text::to_string).collect();
    let node = seen.table.node(token.node).id.to_string();
    Some(Task {
        id: task.id,
        node,
        instance: seen.instance.id,
        actors: owned(&task.actors),
        groups: owned(&task.groups),
    })
}

impl Reading {
    pub fn jobs(&mut self, page: Page) -> Result<Vec<OpenJob>, Failure> {
        let places = self.reader.jobs(page.after, page.limit)?;
        self.describe(&places, Self::open_job)
    }

    pub fn tasks(&mut self, mut page: Page, user: Option<Text>) -> Result<Vec<Task>, Failure> {
        let mut found = Vec::new();
        while found.len() < page.limit {
            let places = self.reader.tasks(page.after, page.limit)?;
            let Some(last) = places.last() else { break };
            page.after = last.id;
            let tasks = self.describe(&places, |_, seen, token| {
                open_task(seen, token).filter(|_| !seen.instance.is_halted())
            })?;
            let is_theirs = |task: &Task| {
                user.as_deref().is_none_or(|user| task.actors.iter().any(|actor| actor == user))
            };
            found.extend(tasks.into_iter().filter(is_theirs));
        }
        found.truncate(page.limit);
        Ok(found)
    }

    /// Loads each instance once, however many of the places are in it.
    fn describe<T>(
        &mut self,
        places: &[Place],
        describe: impl Fn(&Self, &Seen, &Token) -> Option<T>,
    ) -> Result<Vec<T>, Failure> {
        let mut by_instance: BTreeMap<InstanceId, Vec<&Place>> = BTreeMap::new();
        places.iter().for_each(|place| by_instance.entry(place.instance).or_default().push(place));
        let mut described = BTreeMap::new();
        for (instance, places) in by_instance {
            let seen = self.indexed(instance)?;
            let one = |place: &Place| {
                Some((place.id, describe(self, &seen, seen.instance.tokens.get(&place.token)?)?))
            };
            described.extend(places.into_iter().filter_map(one));
        }
        Ok(described.into_values().collect())
    }

    pub(super) fn open_job(&self, seen: &Seen, token: &Token) -> Option<OpenJob> {
        let (NodeState::Job(job), Phase::Active) = (&token.state, &token.phase) else { return None };
        let (status, until_ms) = match job.status {
            Stored::Interrupted(_) => (JobStatus::Interrupted, None),
            Stored::WithHandler if self.is_unattended => (JobStatus::Abandoned, None),
            Stored::WithHandler => (JobStatus::Running, None),
            Stored::Leased(lease) => (JobStatus::Leased, Some(lease.until_ms)),
            _ if token.incident.is_some() => (JobStatus::Incident, None),
            _ if seen.instance.is_halted() => (JobStatus::Suspended, None),
            Stored::BackingOff { until_ms } => (JobStatus::BackingOff, Some(until_ms)),
            Stored::Ready => (JobStatus::Ready, None),
        };
        Some(OpenJob {
            id: job.id,
            job_type: job.job_type.to_string(),
            node: seen.table.node(token.node).id.to_string(),
            instance: seen.instance.id,
            status,
            failures: job.failures,
            attempts: job.attempts,
            idempotent: job.idempotent,
            until: until_ms.map(|at| due_time(Due::Elapsed(at), self.time)),
        })
    }
}
