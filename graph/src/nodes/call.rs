//! A call activity starts the latest version of another definition, and waits for it.

use perdure_journal::{Cause, IncidentKind, InstanceEvent, InstanceId, InstanceState, TokenId};
use perdure_model::{Call, Kind, Passes};

use crate::pipeline::{failure, step};
use crate::run::{Entry, NewInstance, Run, StepResult, Stop};
use crate::{Error, Fault, JobStatus, Locals, NodeState, ROOT_TOKEN, Refusal};

/// So much of the end of a called run's error is passed on, or deep calls would store the square of their depth.
const CAUSE_BYTES: usize = 4096;

pub(super) fn enter(run: &mut Run, entry: Entry, call: &Call) -> StepResult {
    let name = run.name(&call.target, entry.site(), "the id of the definition to call")?;
    let mut variables = match call.passes {
        Passes::All => run.instance().variables_at(entry.token).into(),
        Passes::Locals => run.token(entry.token).locals.clone(),
        Passes::Nothing => Locals::default(),
    };
    if call.passes != Passes::Nothing {
        variables.set_all(entry.inputs.to_variables());
    }
    variables.set_all(run.map(&call.arguments, entry.site(), None)?.to_variables());
    let planned = plan(run, entry.token, &name, variables)?;
    let token = entry.commit(run);
    Ok(start(run, token, planned)?)
}

pub(crate) fn plan(run: &mut Run, token: TokenId, name: &str, variables: Locals) -> StepResult<NewInstance> {
    let depth = match run.instance().cause {
        Cause::Call { depth, .. } => depth + 1,
        _ => 1,
    };
    let limit = run.turn.limits.call_depth;
    if depth > limit {
        return Err(Stop::Incident(
            IncidentKind::Limit,
            format!("calls are nested past the limit of {limit} (call_depth)"),
        ));
    }
    let planned = run.turn.check_start(name, variables.to_variables()).map_err(|error| match error {
        Error::Refused(Refusal { message, .. }) => Stop::Incident(IncidentKind::Call, message),
        Error::Fault(fault) => fault.into(),
    })?;
    run.count_call(planned.definition)?;
    Ok(NewInstance { cause: Cause::Call { instance: run.instance().id, token, depth }, ..planned })
}

pub(crate) fn start(run: &mut Run, token: TokenId, planned: NewInstance) -> Result<(), Fault> {
    run.emit(InstanceEvent::ChildStarted { token, child: run.turn.next_instance() });
    let last_actor = run.instance().last_actor.clone();
    // A child with no streak would pass for one that has waited.
    run.turn.streak = run.turn.streak.max(1);
    let child = run.turn.create_instance(planned)?;
    run.turn.run(child)?.set_last_actor(last_actor);
    Ok(())
}

/// Calls again, after a retry, in the place of a child that failed or was cancelled by hand.
pub(super) fn start_again(run: &mut Run, token: TokenId) -> StepResult {
    let template = run.template.clone();
    let Kind::Call(call) = &template.node(run.token(token).node).kind else { unreachable!("it calls") };
    enter(run, Entry { token, inputs: Locals::default(), armings: Vec::new() }, call)
}

/// Tells the caller of an instance that has ended by itself or by hand.
pub(crate) fn report_to_caller(child: &mut Run) -> Result<(), Fault> {
    let mut ended = child.instance().id;
    // In approval flows a rejection ends the whole request, however deep in its calls it comes.
    while let Some(caller) = report(&mut child.turn.run(ended)?)? {
        child.turn.run(caller)?.stop(InstanceState::Rejected)?;
        ended = caller;
    }
    Ok(())
}

/// Gives the caller if that is rejected with it.
fn report(child: &mut Run) -> Result<Option<InstanceId>, Fault> {
    let Cause::Call { instance, token, .. } = child.instance().cause else { return Ok(None) };
    let last_actor = child.instance().last_actor.clone();
    let (id, state) = (child.instance().id, child.instance().state);
    let mut variables = child.token(ROOT_TOKEN).locals.to_variables();
    let culprit = child.instance().progress.as_ref().and_then(|progress| progress.culprit());
    let cause = culprit.map(|(node, step)| {
        let error = step.error.as_deref().unwrap_or_default();
        let start = error.ceil_char_boundary(error.len().saturating_sub(CAUSE_BYTES));
        let gap = if start > 0 { "…" } else { "" };
        format!(" at `{}`: {gap}{}", child.template.table.node(node).id, &error[start..])
    });
    let is_interrupted = child.instance().progress.as_ref().is_some_and(|progress| progress.is_interrupted());
    let cost = child.instance().cost_to_caller();
    let mut run = child.turn.run(instance)?;
    run.emit(InstanceEvent::ChildEnded { token, state });
    run.set_last_actor(last_actor);
    run.toil(cost);
    if state == InstanceState::Rejected && run.template.model.is_approval_flow {
        return Ok(Some(instance));
    }
    if state == InstanceState::Completed && run.instance().progress.is_some() {
        run.close_waiters(token);
        run.give_result(token, step::result_of(&variables));
    } else if state == InstanceState::Completed {
        let node = run.node_of(token);
        let wants_them =
            !node.outputs.is_empty() || matches!(&node.kind, Kind::Call(call) if call.returns_all);
        // Writing what is there already would change nothing but the size of the journal.
        let visible = Locals::from(run.instance().variables_at(token));
        variables.retain(|(name, json)| wants_them && visible.json(name) != Some(json));
        run.give_result(token, variables);
    } else {
        let ending =
            if state == InstanceState::Failed { "failed".into() } else { format!("was {}", state.name()) };
        run.close_inner_waiters(token);
        let message = format!("the called instance {id} {ending}{}", cause.unwrap_or_default());
        match run.instance().progress {
            Some(_) if is_interrupted => failure::interrupt_call(&mut run, token, &message),
            _ => run.raise_incident(token, IncidentKind::Call, &message),
        }
    }
    Ok(None)
}

/// Whether something that is not idempotent is under way or interrupted, at any depth of this call.
pub(crate) fn has_unknown_outcome(run: &mut Run, token: TokenId) -> Result<bool, Fault> {
    let NodeState::Call { child } = run.token(token).state else { return Ok(false) };
    let mut called = Vec::from_iter(child);
    while let Some(child) = called.pop() {
        let child = run.turn.run(child)?;
        if child.instance().progress.as_ref().is_some_and(|progress| progress.is_interrupted()) {
            return Ok(true);
        }
        for token in child.instance().tokens.values() {
            match &token.state {
                NodeState::Call { child } => called.extend(child),
                NodeState::Job(job)
                    if !job.idempotent
                        && !matches!(job.status, JobStatus::Ready | JobStatus::BackingOff { .. }) =>
                {
                    return Ok(true);
                }
                _ => {}
            }
        }
    }
    Ok(false)
}
