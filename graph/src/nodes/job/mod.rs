//! A job: work for a handler in the process, or a worker outside.

mod hand_out;
mod report;

use perdure_journal::{Due, InstanceEvent, Lease, Stream, Text, TokenId, WorkId};
use perdure_model::Kind;
use serde::{Deserialize, Serialize};

pub use hand_out::Offer;
pub(crate) use hand_out::{extend, hand_to_handler, lease, offer_again, release};
pub(crate) use report::{
    abandon, deadline_passed, interrupt, leave_attempts, raise_kept_failure, report, set_attempts, time_out,
};

use super::question;
use crate::index::{Alarm, Place, Row};
use crate::instance::Rows;
use crate::run::{Entry, Run, StepResult};
use crate::{Fault, Instance, NodeState, Phase, Token, restore};

pub(super) const DEFAULT_ATTEMPTS: u32 = 3;

/// It is open while its token is active.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub id: WorkId,
    pub job_type: Text,
    pub attempts: u32,
    pub failures: u32,
    pub idempotent: bool,
    pub status: JobStatus,
    /// How many of its hand-outs are on record. Unlike `failures`, it never goes back.
    hand_outs: u32,
    /// How many jobs its node had made before it.
    visit: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JobStatus {
    /// An idempotent job with no time limit stays so while a handler in the process has it: a crash then needs no mending.
    Ready,
    BackingOff {
        until_ms: i64,
    },
    WithHandler,
    Leased(Lease),
    /// It keeps the lease, since its worker's late result is still taken.
    Interrupted(Option<Lease>),
}

pub(super) fn enter(run: &mut Run, entry: Entry, job: &perdure_model::Job) -> StepResult {
    let stored = run.template.table.node(run.token(entry.token).node).job_type.clone();
    let computed = match stored {
        Some(_) => None,
        None => Some(run.name(&job.job_type, entry.site(), "a job's type")?),
    };
    let is_named = |job_type| run.template.options.non_idempotent.contains(job_type);
    let idempotent = job.idempotent && !stored.as_ref().or(computed.as_ref()).is_some_and(is_named);
    let attempts = match &job.attempts {
        Some(attempts) => {
            run.count(attempts, entry.site(), "a job's attempts", 1)?.try_into().unwrap_or(u32::MAX)
        }
        None if idempotent => DEFAULT_ATTEMPTS,
        None => 1,
    };
    let token = entry.commit(run);
    Ok(reach(run, token, attempts, idempotent, computed)?)
}

/// Opens the job of a node that a token has come to.
pub(crate) fn reach(
    run: &mut Run,
    token: TokenId,
    attempts: u32,
    idempotent: bool,
    job_type: Option<Text>,
) -> Result<(), Fault> {
    open(run, token, attempts, idempotent, job_type);
    if idempotent { Ok(()) } else { restore::interrupt_if_it_may_have_run(run, token) }
}

/// `job_type` is set if it was computed.
pub(crate) fn open(run: &mut Run, token: TokenId, attempts: u32, idempotent: bool, job_type: Option<Text>) {
    let job = run.turn.next_work();
    run.emit(InstanceEvent::JobCreated { token, job, attempts, idempotent, job_type });
}

/// In a fork, in the place of its source's job.
pub(crate) fn open_anew(run: &mut Run, token: TokenId, source: &Job) {
    let Token { node, phase, result, .. } = run.token(token).clone();
    let computed = run.template.table.node(node).job_type.is_none().then(|| source.job_type.clone());
    run.close_inner_waiters(token);
    open(run, token, source.attempts, source.idempotent, computed);
    if let Phase::Raising { code, message } = phase {
        run.emit(InstanceEvent::ErrorRaised { token, code, message, variables: result.to_variables() });
    } else if !source.idempotent {
        run.clear_incident(token);
        interrupt(run, token, "the fork's source had this job open");
    }
}

pub(crate) fn create(
    instance: &mut Instance,
    token: TokenId,
    id: WorkId,
    job_type: Text,
    attempts: u32,
    idempotent: bool,
) {
    let node = instance.token(token).node;
    let visit = instance.visits.count(node);
    let job = Job {
        id,
        job_type,
        attempts,
        failures: 0,
        idempotent,
        status: JobStatus::Ready,
        hand_outs: 0,
        visit,
    };
    instance.activate(token, NodeState::Job(Box::new(job)));
}

pub(crate) fn apply_failure(
    instance: &mut Instance,
    id: TokenId,
    backoff_until_ms: Option<i64>,
    message: Text,
) {
    let job = instance.token_mut(id).state.job_mut();
    job.failures += 1;
    job.status = backoff_until_ms.map_or(JobStatus::Ready, |until_ms| JobStatus::BackingOff { until_ms });
    if job.attempts_left() == 0 && instance.keeps_failures() {
        instance.change(id, |token| token.phase = Phase::Failing { message, fails_run: false });
    }
}

impl Job {
    /// With the one that is under way.
    pub(crate) fn attempts_left(&self) -> u32 {
        self.attempts.saturating_sub(self.failures)
    }

    pub(crate) fn hand_out(&mut self, lease: Option<Lease>) {
        self.hand_outs = self.hand_outs.saturating_add(1);
        self.status = lease.map_or(JobStatus::WithHandler, JobStatus::Leased);
    }

    pub(crate) fn extend(&mut self, until_ms: i64) {
        if let JobStatus::Leased(lease) = &mut self.status {
            lease.until_ms = until_ms;
        }
    }

    pub(crate) fn release(&mut self) {
        self.status = JobStatus::Ready;
    }

    pub(crate) fn interrupt(&mut self) {
        self.status = JobStatus::Interrupted(self.lease());
    }

    pub(crate) fn renew(&mut self) {
        (self.status, self.failures) = (JobStatus::Ready, 0);
    }

    fn lease(&self) -> Option<Lease> {
        match self.status {
            JobStatus::Leased(lease) | JobStatus::Interrupted(Some(lease)) => Some(lease),
            _ => None,
        }
    }

    /// Whether the attempt under way, or the interrupted one, is that of this hand-out to a worker outside. Before any
    /// hand-out, a report stands for the first. An idempotent job does not tell them apart.
    fn is_with(&self, hand_out: u32) -> bool {
        self.idempotent
            || hand_out == self.hand_outs.max(1) && (self.hand_outs == 0 || self.lease().is_some())
    }

    fn is_on_offer(&self, instance: &Instance, token: &Token) -> bool {
        self.status == JobStatus::Ready && token.incident.is_none() && !instance.is_halted()
    }

    pub(crate) fn rows(&self, instance: &Instance, id: TokenId, token: &Token) -> Rows {
        let mut rows = Rows::new();
        if token.phase != Phase::Active {
            return rows;
        }
        let place = Place { id: self.id, instance: instance.id, token: id };
        rows.push(match self.status {
            _ if self.is_on_offer(instance, token) => {
                Row::ReadyJob { job_type: self.job_type.clone(), place, node: token.node }
            }
            JobStatus::WithHandler => Row::JobInFlight(place),
            _ => Row::BusyJob(place, token.node),
        });
        if let JobStatus::BackingOff { until_ms } | JobStatus::Leased(Lease { until_ms, .. }) = self.status
            && !instance.is_halted()
        {
            rows.push(Row::Timer {
                due: Due::Elapsed(until_ms),
                stream: Stream::Instance(instance.id),
                alarm: Alarm::Job(id),
            });
        }
        rows
    }
}

/// The job at a place, if it is still open.
fn open_at(instance: &Instance, place: Place) -> Option<&Job> {
    match instance.tokens.get(&place.token).map(|token| (&token.phase, &token.state)) {
        Some((Phase::Active, NodeState::Job(job))) if job.id == place.id => Some(job),
        _ => None,
    }
}

fn headers(run: &Run, token: TokenId) -> Vec<(String, String)> {
    match &run.node_of(token).kind {
        _ if let Some(asked) = run.token(token).question() => question::headers(run, token, asked),
        Kind::Job(job) => job.headers.clone(),
        _ => Vec::new(),
    }
}

/// The model's wait after the failure of attempt number `attempt`.
fn backoff_ms(run: &Run, token: TokenId, attempt: u32) -> u64 {
    match &run.node_of(token).kind {
        _ if run.token(token).is_asking() => 0,
        Kind::Job(job) => job.backoff_ms,
        Kind::Step(step) => step.retry.delay_ms(attempt),
        _ => unreachable!("it has a job"),
    }
}
