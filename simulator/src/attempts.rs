//! When a non-idempotent job may begin again: once for each failure or retry that someone has asked for and that is
//! in a commit. Neither the asking nor the engine's record is enough alone.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use perdure_journal::{InstanceEvent, InstanceId, Nonce, Record, Stream, TokenId, WorkId};

/// Follows jobs through the journal. It goes back with the store when a backup is restored.
#[derive(Clone, Default)]
pub(crate) struct JobLog {
    jobs: BTreeMap<(InstanceId, TokenId), (WorkId, Stage)>,
    /// A fork copies its source's events, which say nothing new of the source's jobs.
    known: BTreeSet<WorkId>,
    /// What has been committed, and not yet been held against what has begun.
    pub news: BTreeMap<WorkId, VecDeque<News>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Waiting,
    Out,
    /// It has an incident.
    Stopped,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum News {
    /// Under this lease.
    HandedOut(Option<Nonce>),
    Failed,
    /// By this request.
    Renewed(Option<Nonce>),
}

impl JobLog {
    /// `request` is that of the record's command.
    pub fn follow(&mut self, record: &Record, request: Option<Nonce>) {
        use InstanceEvent::*;
        let Stream::Instance(instance) = record.header.stream else { return };
        for event in record.events().expect("a new record can be read") {
            let (token, next, news) = match event {
                JobCreated { token, job, .. } => {
                    if self.known.insert(job) {
                        self.jobs.insert((instance, token), (job, Stage::Waiting));
                    }
                    continue;
                }
                JobHandedOut { token, lease } => {
                    (token, Stage::Out, Some(News::HandedOut(lease.map(|lease| lease.id))))
                }
                JobInterrupted { token } | ErrorRaised { token, .. } => (token, Stage::Stopped, None),
                JobFailed { token, .. } => (token, Stage::Waiting, Some(News::Failed)),
                JobRenewed { token } => (token, Stage::Waiting, Some(News::Renewed(request))),
                _ => continue,
            };
            let Some((job, stage)) = self.jobs.get_mut(&(instance, token)) else { continue };
            let counts = match news {
                Some(News::Failed) => *stage != Stage::Waiting,
                Some(News::Renewed(_)) => *stage == Stage::Stopped,
                _ => true,
            };
            if let Some(news) = news.filter(|_| counts) {
                self.news.entry(*job).or_default().push_back(news);
            }
            *stage = next;
        }
    }
}

/// What the world outside knows.
#[derive(Default)]
pub(crate) struct Attempts {
    /// Their bodies have begun, and they may not begin again.
    begun: BTreeSet<WorkId>,
    /// How many failures have been reported of each job, less those that have been honoured.
    pub failures: BTreeMap<WorkId, u32>,
    /// The ids of operators' retries.
    pub retries: BTreeSet<Nonce>,
}

impl Attempts {
    /// Says whether it may. What its commit has after the hand-out does not count yet, nor does any of it if the
    /// hand-out is in an earlier commit, whose answer was lost.
    pub fn begin(&mut self, job: WorkId, lease: Option<Nonce>, log: &mut JobLog) -> bool {
        if let Some(all) = log.news.get_mut(&job)
            && let Some(at) = all.iter().position(|news| *news == News::HandedOut(lease))
        {
            all.drain(..=at).for_each(|news| self.heed(job, news));
        }
        self.begun.insert(job)
    }

    /// Once all that a commit lets out has been heard, or never will be.
    pub fn catch_up(&mut self, log: &mut JobLog) {
        for (job, all) in std::mem::take(&mut log.news) {
            all.into_iter().for_each(|news| self.heed(job, news));
        }
    }

    /// The ids after `last_job` are given out anew.
    pub fn go_back_to(&mut self, last_job: WorkId) {
        self.begun.retain(|job| *job <= last_job);
    }

    fn heed(&mut self, job: WorkId, news: News) {
        let was_asked_for = match news {
            News::HandedOut(_) => false,
            News::Failed => {
                self.failures.get_mut(&job).filter(|left| **left > 0).map(|left| *left -= 1).is_some()
            }
            News::Renewed(request) => request.is_some_and(|request| self.retries.contains(&request)),
        };
        if was_asked_for {
            self.begun.remove(&job);
        }
    }
}
