//! Open jobs.

use std::time::SystemTime;

use perdure_graph::{DIRECTORY_JOBS, Error as Failure, JobStatus as Stored, NodeState, Phase, Token};
use perdure_journal::{Due, TokenId};
use perdure_recovery::{Reader, Seen};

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
    /// The number of the token that waits for it.
    pub token: u64,
    /// The id of its instance.
    pub instance: u64,
    /// Who has it, or what holds it up.
    pub status: JobStatus,
    /// How many of its attempts have failed.
    pub failures: u32,
    /// How many it has in all.
    pub max_attempts: u32,
    /// Whether it is simply offered again after a crash.
    pub idempotent: bool,
    /// When its backoff or lease ends.
    pub until: Option<SystemTime>,
}

impl OpenJob {
    /// Whether it asks a [`Directory`](crate::Directory) for a task's actors.
    pub fn asks_directory(&self) -> bool {
        DIRECTORY_JOBS.contains(&self.job_type.as_str())
    }
}

impl Reading {
    pub fn jobs(&mut self, page: Page) -> Result<Vec<OpenJob>, Failure> {
        self.filled(
            page,
            Reader::jobs,
            |place| place.id,
            |reading, places| reading.describe(&places, Self::open_job),
        )
    }

    pub(super) fn open_job(&self, seen: &Seen, number: TokenId, token: &Token) -> Option<OpenJob> {
        let (NodeState::Job(job), Phase::Active) = (&token.state, &token.phase) else { return None };
        let (status, until_ms) = match job.status {
            Stored::Interrupted(_) => (JobStatus::Interrupted, None),
            _ if self.is_fresh_backup && !job.idempotent => (JobStatus::Abandoned, None),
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
            token: number,
            instance: seen.instance.id,
            status,
            failures: job.failures,
            max_attempts: job.attempts,
            idempotent: job.idempotent,
            until: until_ms.map(|at| due_time(Due::Elapsed(at), self.time)),
        })
    }
}
