//! What comes back from a job: a result, a failure, or nothing at all.

use perdure_journal::{Answer, IncidentKind, InstanceEvent, Text, TokenId, Variables, WorkId};

use perdure_model::Kind;

use super::{Job, JobStatus, backoff_ms, open_at};
use crate::index::{Place, query};
use crate::nodes::question;
use crate::pipeline::{body, step};
use crate::run::Run;
use crate::{Effect, Error, Fault, JobResult, NodeState, Phase, Refusal, Turn, Worker, restore};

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
    let run = turn.find_run(place.instance)?.ok_or_else(ended)?;
    let job = open_at(run.instance(), place).ok_or_else(ended)?;
    if matches!(worker, Worker::Leaseholder(lease) if job.lease().is_none_or(|held| held.id != lease)) {
        return Err(Refusal::stale_lease(format!("this lease on job {id} has run out")).into());
    }
    if matches!(worker, Worker::OfHandOut(own) if !job.is_with(own))
        && matches!(job.status, JobStatus::Leased(_) | JobStatus::WithHandler)
    {
        return Err(Refusal::stale_lease(format!("job {id} has gone to another worker since")).into());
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
    // An attempt that has run past its time limit is over, whatever comes of it later.
    let is_timed = body::time_limit_ms(&run, token).is_some();
    if is_timed && matches!(worker, Worker::Handler(_)) && job.status != JobStatus::WithHandler {
        return Err(Refusal::conflict(format!("this attempt at job {id} has run past its time limit")).into());
    }
    let (usage, result) = match result {
        JobResult::Costing(usage, result) => (Some(usage), *result),
        result => (None, result),
    };
    check(&run, token, worker, &result)?;
    if let Some(usage) = usage {
        step::spend(&mut run, token, &usage)?;
    }
    record(&mut run, token, result);
    Ok(Answer::Worked(instance))
}

fn check(run: &Run, token: TokenId, worker: Worker, result: &JobResult) -> Result<(), Refusal> {
    let job = run.token(token).state.job();
    match result {
        JobResult::Output { route: None, .. }
            if run.token(token).is_asking() || result_name(run, token).is_some() =>
        {
            Ok(())
        }
        JobResult::Output { .. } | JobResult::Suspended { .. }
            if run.instance().progress.is_none() || run.token(token).is_asking() =>
        {
            Err(Refusal::invalid(format!(
                "job {} is no pipeline's step, so its result is a JSON object of variables: it has no output or route, and cannot suspend",
                job.id
            )))
        }
        JobResult::Suspended { message, .. } if message.is_empty() => {
            Err(Refusal::invalid("a message needs a name".into()))
        }
        JobResult::Suspended { message, key } => {
            let names = [("the message's name", Some(message)), ("the key", key.as_ref())];
            names
                .into_iter()
                .try_for_each(|(what, name)| run.turn.limits.check_name(what, name.map_or("", |name| name)))
                .map_err(Refusal::limit)
        }
        JobResult::Costing(..) => Err(Refusal::invalid("a result has one cost".into())),
        JobResult::Panicked(_) if !job.idempotent => Ok(()),
        JobResult::Failed { .. } | JobResult::FailedLeaving { .. } | JobResult::Panicked(_)
            if !has_attempt(run, job, worker) =>
        {
            Err(Refusal::conflict(format!("job {} has no attempt under way that this could fail", job.id)))
        }
        _ => Ok(()),
    }
}

/// Only whoever has an attempt can say that it failed, since another may follow on their word.
fn has_attempt(run: &Run, job: &Job, worker: Worker) -> bool {
    match (job.status, worker) {
        (_, Worker::OfHandOut(own)) if !job.is_with(own) => false,
        (JobStatus::Interrupted(_), _) | (JobStatus::WithHandler, Worker::Handler(_)) => true,
        (JobStatus::Leased(_), worker) => !matches!(worker, Worker::Handler(_)),
        (JobStatus::Ready, Worker::Handler(_)) => job.idempotent && job.failures < job.attempts,
        (JobStatus::Ready, _) => job.failures < job.attempts && !run.turn.view.is_running(job.id),
        (JobStatus::BackingOff { .. } | JobStatus::WithHandler, _) => false,
    }
}

/// The variable that gets a job's whole result, if its node names one.
fn result_name(run: &Run, token: TokenId) -> Option<Text> {
    match &run.node_of(token).kind {
        Kind::Job(job) => job.result.as_deref().map(Text::from),
        _ => None,
    }
}

fn result_of_variables(run: &Run, token: TokenId, variables: Variables) -> Variables {
    if run.token(token).is_asking() {
        return question::result_among(run, token, variables);
    }
    match result_name(run, token) {
        _ if variables.is_empty() => variables,
        // A worker that can answer only with variables gives a value that is no object in this way.
        Some(name) if variables.iter().any(|(given, _)| *given == name) => variables,
        Some(name) => vec![(name, step::object_of(&variables))],
        None if run.instance().progress.is_some() => step::result_of(&variables),
        None => variables,
    }
}

fn result_of_output(run: &Run, token: TokenId, output: Option<Text>, route: Option<Text>) -> Variables {
    match result_name(run, token) {
        Some(name) => output.map(|output| (name, output)).into_iter().collect(),
        None if run.token(token).is_asking() => question::result(output),
        None => step::result(output, route),
    }
}

fn record(run: &mut Run, token: TokenId, result: JobResult) {
    let job = run.token(token).state.job();
    let (id, mut awaited) = (job.id, None);
    let event = match result {
        JobResult::Completed(variables) => {
            InstanceEvent::JobCompleted { token, variables: result_of_variables(run, token, variables) }
        }
        JobResult::Output { output, route } => {
            InstanceEvent::JobCompleted { token, variables: result_of_output(run, token, output, route) }
        }
        JobResult::Suspended { message, key } => {
            awaited = Some((message, key));
            InstanceEvent::JobSuspended { token }
        }
        JobResult::Threw { code, message, variables } => {
            InstanceEvent::ErrorRaised { token, code, message, variables }
        }
        JobResult::Panicked(cause) if !job.idempotent => {
            if job.status == JobStatus::WithHandler {
                interrupt(run, token, &cause);
            }
            return;
        }
        JobResult::Panicked(message) => return fail(run, token, message, None),
        JobResult::Failed { message, backoff_ms } => return fail(run, token, message, backoff_ms),
        JobResult::FailedLeaving { left, message, backoff_ms, variables } => {
            if let Some(left) = left {
                // Only its model or an operator can give a non-idempotent job more.
                let most = if job.idempotent { u32::MAX } else { job.attempts_left().max(1) };
                leave_attempts(run, token, left.saturating_add(1).min(most));
            }
            fail(run, token, message, backoff_ms);
            if !variables.is_empty() {
                run.emit(InstanceEvent::VariablesSet { scope: token, variables });
            }
            return;
        }
        JobResult::Costing(..) => unreachable!("its cost has been taken off"),
    };
    run.close_inner_waiters(token);
    run.clear_incident(token);
    run.emit(event);
    run.turn.effects.push(Effect::JobEnded(id));
    if let Some((message, key)) = awaited {
        body::await_message(run, token, message, key);
    }
}

fn fail(run: &mut Run, token: TokenId, message: Text, asked_ms: Option<u64>) {
    let job = run.token(token).state.job();
    let is_last = job.failures + 1 >= job.attempts;
    let backoff_ms = asked_ms.unwrap_or_else(|| backoff_ms(run, token, job.failures + 1));
    let backoff_until_ms = (!is_last && backoff_ms > 0).then(|| run.turn.time.after(backoff_ms));
    if matches!(job.status, JobStatus::Interrupted(_)) {
        run.clear_incident(token);
    }
    run.close_inner_waiters(token);
    run.emit(InstanceEvent::JobFailed { token, backoff_until_ms, message: message.clone() });
    if is_last && !run.instance().keeps_failures() {
        run.raise_incident(token, IncidentKind::Job, &message);
    }
}

/// Gives a job its incident, if its last attempt failed while its instance was halted.
pub(crate) fn raise_kept_failure(run: &mut Run, token: TokenId) -> Result<(), Fault> {
    let Phase::Failing { message, .. } = run.token(token).phase.clone() else { return Ok(()) };
    run.raise_incident(token, IncidentKind::Job, &message);
    restore::interrupt_if_it_may_have_run(run, token)
}

pub(crate) fn set_attempts(turn: &mut Turn, id: WorkId, worker: Worker, left: u32) -> Result<Answer, Error> {
    if left == 0 {
        return Err(
            Refusal::invalid("a job must be left at least one attempt; to stop it, fail it".into()).into()
        );
    }
    let (mut run, place) = locate(turn, id, worker)?;
    leave_attempts(&mut run, place.token, left);
    Ok(Answer::Worked(place.instance))
}

pub(crate) fn leave_attempts(run: &mut Run, token: TokenId, left: u32) {
    let job = run.token(token).state.job();
    if job.attempts_left() != left {
        run.emit(InstanceEvent::AttemptsSet { token, attempts: job.failures.saturating_add(left) });
    }
}

/// A job's handler is gone.
pub(crate) fn abandon(run: &mut Run, token: TokenId, cause: Text) {
    let state = run.instance().tokens.get(&token).map(|token| &token.state);
    if matches!(state, Some(NodeState::Job(job)) if job.status == JobStatus::WithHandler) {
        let_go(run, token, &cause);
    }
}

/// A job's backoff or lease is over.
pub(crate) fn deadline_passed(run: &mut Run, token: TokenId) {
    match run.token(token).state.job().status {
        JobStatus::BackingOff { .. } => run.emit(InstanceEvent::JobReleased { token }),
        _ => let_go(run, token, "its lease ran out"),
    }
}

/// An attempt has run past its time limit.
pub(crate) fn time_out(run: &mut Run, token: TokenId) {
    let (job, cause) = (run.token(token).state.job(), body::TIMED_OUT);
    let (id, idempotent) = (job.id, job.idempotent);
    if idempotent {
        fail(run, token, cause.into(), None)
    } else {
        interrupt(run, token, cause)
    }
    run.turn.effects.push(Effect::JobEnded(id));
}

/// Ends an attempt of which nothing will be heard. It is not counted.
fn let_go(run: &mut Run, token: TokenId, cause: &str) {
    run.close_inner_waiters(token);
    if run.token(token).state.job().idempotent {
        run.emit(InstanceEvent::JobReleased { token });
    } else {
        interrupt(run, token, cause);
    }
}

pub(crate) fn interrupt(run: &mut Run, token: TokenId, cause: &str) {
    run.emit(InstanceEvent::JobInterrupted { token });
    let message = format!(
        "{cause}; the job is not idempotent and may or may not have taken effect, so it was not run again"
    );
    run.raise_incident(token, IncidentKind::Interrupted, &message);
}
