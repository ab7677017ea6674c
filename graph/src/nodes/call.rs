//! A call activity starts the latest version of another definition, and waits for it.

use perdure_journal::{Cause, IncidentKind, InstanceEvent, InstanceState, TokenId};
use perdure_model::{Call, Kind, Passes};

use crate::run::{Birth, Entry, Run, Step, Stop};
use crate::{Error, Fault, Locals, ROOT_TOKEN, Refusal};

pub(super) fn enter(run: &mut Run, entry: Entry, call: &Call) -> Step {
    let (instance, token) = (run.instance().id, entry.token);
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
    let name = run.name(&call.target, entry.site(), "the id of the definition to call")?;
    let (definition, _) = run.turn.check_start(&name, None).map_err(|error| match error {
        Error::Refused(Refusal { message, .. }) => Stop::Incident(IncidentKind::Call, message),
        Error::Fault(fault) => fault.into(),
    })?;
    let arguments = run.map(&call.arguments, entry.site(), None)?;

    entry.commit(run);
    let mut variables = match call.passes {
        Passes::All => run.instance().variables_at(token).into(),
        Passes::Locals => run.token(token).locals.clone(),
        Passes::Nothing => Locals::default(),
    };
    variables.set_all(arguments.to_variables());
    run.emit(InstanceEvent::ChildStarted { token, child: run.turn.next_instance() });
    let cause = Cause::Call { instance, token, depth };
    run.turn.give_birth(Birth {
        definition,
        cause,
        key: None,
        at: None,
        variables: variables.to_variables(),
    })?;
    Ok(())
}

/// Calls again, after a retry, in the place of a child that was cancelled by hand.
pub(super) fn start_again(run: &mut Run, token: TokenId) -> Step {
    let template = run.template.clone();
    let Kind::Call(call) = &template.node(run.token(token).node).kind else { unreachable!("it calls") };
    enter(run, Entry { token, inputs: Locals::default(), armings: Vec::new() }, call)
}

/// Tells the caller of an instance that has ended by itself or by hand.
pub(crate) fn report_to_caller(child: &mut Run) -> Result<(), Fault> {
    let Cause::Call { instance, token, .. } = child.instance().cause else { return Ok(()) };
    let (id, state) = (child.instance().id, child.instance().state);
    let variables = child.token(ROOT_TOKEN).locals.to_variables();
    let mut run = child.turn.run(instance)?;
    run.emit(InstanceEvent::ChildEnded { token, state });
    if state == InstanceState::Completed {
        let node = run.node_of(token);
        let wants_them =
            !node.outputs.is_empty() || matches!(&node.kind, Kind::Call(call) if call.returns_all);
        run.give_result(token, if wants_them { variables } else { Vec::new() });
    } else {
        run.raise_incident(
            token,
            IncidentKind::Call,
            &format!("the called instance {id} was {}", state.name()),
        );
    }
    Ok(())
}
