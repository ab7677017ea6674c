//! Throw and end events with a result, and send tasks that publish in this engine.
//!
//! Entering one sends its messages, signals and escalations. Those that catch them move first. Then it waits for
//! compensation, and last comes what ends its own token: an error, a cancel or a terminate.

use perdure_expr::Expression;
use perdure_journal::{IncidentKind, InstanceEvent, NodeIx, Text, TokenId, Variables};
use perdure_model::{Kind, Thrown, Trigger};

use super::{compensation, scope};
use crate::run::{Entry, Raised, Run, Site, StepResult, Stop};
use crate::template::triggers;
use crate::{Error, Publish, Role};

enum Sent {
    Message(Publish),
    Signal(Text),
    Escalation(Raised),
}

pub(super) fn enter(run: &mut Run, entry: Entry, results: &[Thrown]) -> StepResult {
    let (template, site, variables) = (run.template.clone(), entry.site(), entry.inputs.to_variables());
    let (mut sent, mut what) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Thrown::Message(message) => {
                let (name, key) = run.name_and_key(template.model.message(*message), site)?;
                let message =
                    Publish { name: name.clone(), key, variables: variables.clone(), ..Publish::default() };
                run.turn.check_publish(&message).map_err(|error| match error {
                    Error::Refused(refusal) => Stop::Incident(IncidentKind::Limit, refusal.message),
                    Error::Fault(fault) => fault.into(),
                })?;
                what.push(name);
                sent.push(Sent::Message(message));
            }
            Thrown::Signal(name) => {
                let name = run.name(name, site, "a signal's name")?;
                what.push(name.clone());
                sent.push(Sent::Signal(name));
            }
            Thrown::Escalation(code) => {
                let escalation = raised(run, code, site, false, &variables)?;
                what.push(escalation.code.clone());
                sent.push(Sent::Escalation(escalation));
            }
            Thrown::Error(code) => {
                let error = raised(run, code, site, true, &variables)?;
                run.error_catcher(entry.token, &error)?;
                what.push(error.code);
            }
            Thrown::Cancel => _ = cancel_catcher(run, entry.token)?,
            Thrown::Compensation { .. } | Thrown::Terminate => {}
        }
    }

    let token = entry.commit(run);
    run.emit(InstanceEvent::Thrown { token, what });
    for result in results {
        match result {
            Thrown::Compensation { activity } => {
                compensation::throw(run, token, run.token(token).scope, *activity)
            }
            Thrown::Cancel => stop_transaction(run, token)?,
            _ => {}
        }
    }
    for sent in sent {
        match sent {
            Sent::Message(message) => _ = run.turn.send(message, run.instance().id)?,
            Sent::Signal(name) => _ = run.turn.signal(&name, &variables)?,
            Sent::Escalation(escalation) => run.escalate(token, escalation)?,
        }
        run.give_way();
    }
    Ok(())
}

/// The last step, once all that it threw has been dealt with.
pub(super) fn conclude(run: &mut Run, token: TokenId) -> StepResult {
    let template = run.template.clone();
    let Kind::Throw(results) = &template.node(run.token(token).node).kind else {
        unreachable!("it has thrown")
    };
    for result in results {
        match result {
            Thrown::Error(code) => {
                let error =
                    raised(run, code, Site::at(token), true, &run.token(token).locals.to_variables())?;
                let found = run.error_catcher(token, &error)?;
                return Ok(run.hand_to(found, error)?);
            }
            Thrown::Cancel => {
                let (owner, boundary) = cancel_catcher(run, token)?;
                return Ok(run.react(owner, boundary, Vec::new())?);
            }
            _ => {}
        }
    }
    let scope = run.token(token).scope;
    run.finish(token)?;
    if results.iter().any(|result| matches!(result, Thrown::Terminate)) {
        scope::interrupt(run, scope, None)?;
    }
    Ok(())
}

fn raised(
    run: &mut Run,
    code: &Expression,
    site: Site,
    is_error: bool,
    variables: &Variables,
) -> StepResult<Raised> {
    Ok(Raised { is_error, code: run.key(code, site, "a code")?, message: None, variables: variables.clone() })
}

/// The way from a cancel end event out to its transaction, both included.
fn way_to_transaction(run: &Run, token: TokenId) -> Vec<TokenId> {
    let mut way = Vec::new();
    for (id, outer) in run.instance().chain(token) {
        way.push(id);
        if outer.role != Role::Undoing
            && run.template.scope(outer.node).is_some_and(|scope| scope.transaction)
        {
            break;
        }
    }
    way
}

/// The token that has the transaction's boundary events, and the cancel one among them.
fn cancel_catcher(run: &Run, token: TokenId) -> StepResult<(TokenId, NodeIx)> {
    let transaction = *way_to_transaction(run, token).last().expect("the way begins at the token");
    let owner = match run.token(transaction).role {
        Role::Iteration(_) => run.token(transaction).scope,
        _ => transaction,
    };
    let takes_cancel = |node: &&NodeIx| {
        triggers(run.template.node(**node)).iter().any(|trigger| matches!(trigger, Trigger::Cancel))
    };
    let boundary = run.node_of(owner).boundaries.iter().find(takes_cancel);
    let message = "the transaction has no cancel boundary event to leave by";
    Ok((owner, *boundary.ok_or_else(|| Stop::Incident(IncidentKind::UncaughtError, message.into()))?))
}

/// Cancels all else in the transaction, and has the token undo what it has completed.
fn stop_transaction(run: &mut Run, token: TokenId) -> StepResult {
    let way = way_to_transaction(run, token);
    for pair in way.windows(2) {
        match run.token(pair[1]).state {
            crate::NodeState::Scope(_) => scope::interrupt(run, pair[1], Some(pair[0]))?,
            crate::NodeState::MultiInstance(_) => {
                run.emit(InstanceEvent::LoopStopped { token: pair[1] });
                run.cancel_others(pair[1], Some(pair[0]))?;
            }
            _ => {}
        }
    }
    run.emit(InstanceEvent::CompensationThrown { token, scopes: way[1..].to_vec(), activity: None });
    Ok(())
}
