//! What comes back from a job: a result, a failure, or nothing at all.

use perdure_journal::{Answer, IncidentKind, InstanceEvent, Text, TokenId, WorkId};

use super::{JobStatus, config, open_at};
use crate::index::{Place, query};
use crate::run::Run;
use crate::{Effect, Error, JobResult, NodeState, Refusal, Turn, Worker};

/// Finds an open job that the worker may speak for.
pub(super) fn locate<'t, 'a>(
    turn: &'t mut Turn<'a>,
    id: WorkId,
    worker: Worker,
) -> Result<(Run<'t, 'a>, Place), Error> {
    let ended = || Refusal::not_found(format!("there is no open job {id}: it has ended, or never was"));
    let place = match worker {
        Worker::Handler(place) => place,
        _ => query::job(turn.index(), id)?.ok_or_else(ended)?,
    };
    let run = turn.run(place.instance)?;
    let job = open_at(run.instance(), place).ok_or_else(ended)?;
    if matches!(worker, Worker::Leaseholder(lease) if job.lease().is_none_or(|held| held.id != lease)) {
        return Err(Refusal::conflict(format!("this lease on job {id} has run out")).into());
    }
    Ok((run, place))
}

pub(crate) fn report(
    turn: &mut Turn,
    id: WorkId,
    worker: Worker,
    result: JobResult,
) -> Result<Answer, Error> {
    let (mut run, Place { instance, token, .. }) = locate(turn, id, worker)?;
    let job = run.token(token).state.job();
    let is_running = matches!(worker, Worker::Handler(_)) || run.turn.view.is_running(id);
    let was_handed_out = is_running || !matches!(job.status, JobStatus::Ready | JobStatus::BackingOff { .. });
    if run.instance().is_halted() && !was_handed_out {
        return Err(
            Refusal::conflict(format!("job {id} is not on offer: instance {instance} is suspended")).into()
        );
    }
    let event = match result {
        JobResult::Completed(variables) => InstanceEvent::JobCompleted { token, variables },
        JobResult::Threw { code, message, variables } => {
            InstanceEvent::ErrorRaised { token, code, message, variables }
        }
        JobResult::Panicked(cause) if !job.idempotent => {
            abandon(&mut run, token, cause);
            return Ok(Answer::Worked(instance));
        }
        JobResult::Panicked(message) => return fail(&mut run, token, worker, message, None),
        JobResult::Failed { message, backoff_ms } => {
            return fail(&mut run, token, worker, message, backoff_ms);
        }
    };
    run.clear_incident(token);
    run.emit(event);
    run.turn.effects.push(Effect::JobEnded(id));
    Ok(Answer::Worked(instance))
}

fn fail(
    run: &mut Run,
    token: TokenId,
    worker: Worker,
    message: Text,
    backoff_ms: Option<u64>,
) -> Result<Answer, Error> {
    let job = run.token(token).state.job();
    // Only whoever has an attempt can say that it failed, since another may follow on their word.
    let has_attempt = match (job.status, worker) {
        (JobStatus::Interrupted(_), _) | (JobStatus::WithHandler, Worker::Handler(_)) => true,
        (JobStatus::Leased(_), worker) => !matches!(worker, Worker::Handler(_)),
        (JobStatus::Ready, Worker::Handler(_)) => job.idempotent && job.failures < job.attempts,
        (JobStatus::Ready, _) => job.failures < job.attempts && !run.turn.view.is_running(job.id),
        (JobStatus::BackingOff { .. } | JobStatus::WithHandler, _) => false,
    };
    if !has_attempt {
        return Err(Refusal::conflict(format!(
            "job {} has no attempt under way that this could fail",
            job.id
        ))
        .into());
    }
    let is_last = job.failures + 1 >= job.attempts;
    let backoff_ms = backoff_ms.unwrap_or(config(run, token).backoff_ms);
    let backoff_until_ms = (!is_last && backoff_ms > 0).then(|| run.turn.time.after(backoff_ms));
    if matches!(job.status, JobStatus::Interrupted(_)) {
        run.clear_incident(token);
    }
    run.emit(InstanceEvent::JobFailed { token, backoff_until_ms, message: message.clone() });
    if is_last {
        run.raise_incident(token, IncidentKind::Job, &message);
    }
    Ok(Answer::Worked(run.instance().id))
}

/// Interrupts a non-idempotent job whose handler is gone.
pub(crate) fn abandon(run: &mut Run, token: TokenId, cause: Text) {
    let state = run.instance().tokens.get(&token).map(|token| &token.state);
    if matches!(state, Some(NodeState::Job(job)) if job.status == JobStatus::WithHandler) {
        interrupt(run, token, &cause);
    }
}

/// A job's backoff or lease is over.
pub(crate) fn deadline_passed(run: &mut Run, token: TokenId) {
    let job = run.token(token).state.job();
    if job.idempotent || job.lease().is_none() {
        run.emit(InstanceEvent::JobReleased { token });
    } else {
        interrupt(run, token, "its lease ran out");
    }
}

fn interrupt(run: &mut Run, token: TokenId, cause: &str) {
    run.emit(InstanceEvent::JobInterrupted { token });
    let message = format!(
        "{cause}; the job is not idempotent and may or may not have taken effect, so it was not run again"
    );
    run.raise_incident(token, IncidentKind::Interrupted, &message);
}
