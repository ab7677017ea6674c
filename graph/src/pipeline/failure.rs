//! A step that fails: it is tried again, or the run goes on without it, or the run fails. And the retry of a run.

use perdure_expr::{Object, Value};
use perdure_journal::{Cause, IncidentKind, InstanceEvent, InstanceState, NodeIx, StepStatus, TokenId};
use perdure_model::Step;

use super::step::step_at;
use super::{body, scheduler};
use crate::index::query;
use crate::run::{Run, StepResult};
use crate::{Error, NodeState, Phase, ROOT_TOKEN, Refusal, Role};

/// The variable that holds the errors of the steps that a run has gone on without.
const ERRORS: &str = "errors";

/// The step of a token that is failing.
pub(crate) fn step(run: &mut Run, id: TokenId) -> StepResult {
    let template = run.template.clone();
    let (config, token) = (step_at(&template, run, id).expect("only a step fails"), run.token(id));
    let Phase::Failing { message, fails_run } = token.phase.clone() else { unreachable!("it is failing") };
    let (node, role) = (token.node, token.role);

    // A job has used up its attempts before it comes here.
    if !fails_run && matches!(token.state, NodeState::Call { .. }) && call_again(run, id, config, &message) {
        return Ok(());
    }
    if let Role::Iteration(index) = role {
        let (parent, message) = (run.token(id).scope, format!("item {}: {message}", index + 1).into());
        run.cancel_others(parent, None)?;
        run.emit(InstanceEvent::StepFailed { token: parent, fails_run, message });
        return Ok(());
    }
    run.cancel(vec![id])?;
    if fails_run || !config.continue_on_fail {
        return Ok(run.end_as(InstanceState::Failed)?);
    }
    let mut errors = errors(run);
    errors.insert(template.table.node(node).id.clone(), Value::Text(message));
    set_errors(run, errors);
    scheduler::settle(run, node, StepStatus::Failed, None);
    Ok(())
}

/// Has a step whose call has failed wait for its next attempt, if it may have one.
pub(super) fn call_again(run: &mut Run, token: TokenId, step: &Step, message: &str) -> bool {
    let (node, attempt) = (run.token(token).node, run.token(token).failed_calls + 1);
    let is_interrupted =
        run.instance().progress.as_ref().is_some_and(|progress| progress.steps[&node].is_interrupted);
    if is_interrupted || attempt >= step.retry.max_attempts {
        return false;
    }
    run.close_waiters(token);
    run.emit(InstanceEvent::AttemptFailed { token, message: message.into() });
    body::back_off(run, token, step.retry.delay_ms(attempt));
    true
}

/// Fails a step whose call has an unknown outcome, with no further attempt.
pub(crate) fn interrupt_call(run: &mut Run, token: TokenId, message: &str) {
    let fails_run = step_at(&run.template, run, token).is_some_and(|step| !step.idempotent);
    run.emit(InstanceEvent::CallInterrupted { token });
    run.emit(InstanceEvent::StepFailed { token, fails_run, message: message.into() });
}

/// For a step that completes. Until then its error stays, since the steps that have acted on it may need it again.
pub(super) fn withdraw_error(run: &mut Run, node: NodeIx) {
    if run.instance().progress.as_ref().is_some_and(|progress| progress.steps[&node].retried_at > 0) {
        let mut errors = errors(run);
        if errors.remove(&*run.template.table.node(node).id).is_some() {
            set_errors(run, errors);
        }
    }
}

fn errors(run: &Run) -> Object {
    run.token(ROOT_TOKEN)
        .locals
        .value(ERRORS)
        .as_ref()
        .and_then(Value::as_object)
        .cloned()
        .unwrap_or_default()
}

fn set_errors(run: &mut Run, errors: Object) {
    let variables = vec![(ERRORS.into(), Value::from(errors).to_json().into())];
    run.emit(InstanceEvent::VariablesSet { scope: ROOT_TOKEN, variables });
}

/// Makes a failed run active again. Completed and skipped steps stand, and the rest run anew.
pub(crate) fn reopen(run: &mut Run) -> Result<(), Error> {
    let instance = run.instance();
    let (id, definition, key, cause) =
        (instance.id, instance.definition, instance.key.clone(), instance.cause);
    let refused = |why: String| Refusal::conflict(format!("run {id} cannot be retried: {why}"));
    if instance.erased_at.is_some() {
        return Err(refused("its data was erased".into()).into());
    }
    if let Some(key) = key
        && let Some(other) = query::unfinished_with_key(run.turn.index(), definition, &key)?
    {
        return Err(refused(format!("its key `{key}` is in use by run {other}")).into());
    }
    if let Some(guard) = run.turn.lack_of_room(definition)? {
        return Err(Refusal::no_room(format!("run {id} cannot be retried now: {guard}")).into());
    }
    if let Cause::Call { instance, token, .. } = cause {
        // A process that called it has kept its token at the call, with an incident.
        let caller = run.turn.find_run(instance)?;
        let mut caller =
            caller.ok_or_else(|| refused(format!("instance {instance} called it, and has been pruned")))?;
        let call =
            caller.instance().tokens.get(&token).filter(|call| call.state == NodeState::Call { child: None });
        if !call
            .and_then(|call| call.incident.as_ref())
            .is_some_and(|incident| incident.kind == IncidentKind::Call)
        {
            return Err(refused(format!(
                "instance {instance} called it, and no longer waits for it; retry that one"
            ))
            .into());
        }
        caller.clear_incident(token);
        caller.emit(InstanceEvent::ChildStarted { token, child: id });
    }
    run.emit(InstanceEvent::RunReopened {});
    scheduler::run_all_that_can(run);
    Ok(())
}
