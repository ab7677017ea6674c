//! Acting on a task: who may, and what all actions share.

use perdure_expr::Value;
use perdure_journal::{
    Answer, Cause, InstanceEvent, InstanceState, TaskAction, Text, TokenId, Variables, WorkId,
};

use super::countersign::DISAGREE_FLAG;
use super::reassign::{self, Reassignment};
use super::reroute::{self, Reroute};
use super::{copies, path};
use crate::index::{Place, query};
use crate::pipeline::step;
use crate::run::Run;
use crate::{Act, Error, Locals, Refusal, Turn};

const NEXT_ACTORS: &str = "tf_nextNodeOperator";
const DECISION: &str = "decision";

/// What an action does, worked out before its first event.
enum Plan {
    Complete,
    Reject,
    Reroute(Reroute),
    Reassign(Reassignment),
}

pub(crate) fn act(turn: &mut Turn, act: Act) -> Result<Answer, Error> {
    let Act { task, action, to, mut variables, comment, as_operator } = act;
    let Place { instance, token, .. } = place_of(turn, task)?;
    let mut run = turn.run(instance)?;
    if run.instance().is_halted() {
        return Err(Refusal::conflict(format!(
            "task {task} is not on offer: instance {instance} is suspended"
        ))
        .into());
    }
    let overridden = authorize(&run, token, as_operator)?;
    let to = to.map(|to| Text::from(to.trim())).filter(|to| !to.is_empty());
    let plan = plan(&run, token, action, to.as_ref(), overridden)?;
    if matches!(plan, Plan::Complete) && run.instance().progress.is_some() {
        check_decision(action, &variables)?;
    }
    let copied = copies::named_in(&variables, copies::WITH_ACTION, run.turn.limits)?;
    let steer = copies::named_in(&variables, NEXT_ACTORS, run.turn.limits)?;
    if !steer.is_empty() {
        reroute::check_open_routing(&run, NEXT_ACTORS)?;
    }
    if run.token(token).state.task().is_countersign {
        // Or a later signer could hide that an earlier one disagreed.
        variables.retain(|(name, _)| **name != *DISAGREE_FLAG);
        variables.extend((action == TaskAction::Disagree).then(|| (DISAGREE_FLAG.into(), "1".into())));
    }

    if action.ends_task() {
        run.clear_incident(token);
    }
    let (by, given) = (run.turn.actor.clone(), variables.clone());
    let (is_gate, earlier) =
        (run.instance().progress.is_some(), run.token(token).state.task().brought.to_variables());
    run.emit(InstanceEvent::TaskActed {
        token,
        task,
        action,
        overridden,
        by,
        to,
        comment: comment.clone(),
        variables,
    });
    copies::send(&mut run, copied);
    if matches!(plan, Plan::Reject | Plan::Reroute(_)) && !given.is_empty() {
        run.emit(InstanceEvent::ResultMerged { token });
    }
    match plan {
        Plan::Complete if is_gate => decide_gate(&mut run, token, action, comment, [earlier, given].concat()),
        Plan::Complete => {
            let owner = path::owner(run.instance(), token);
            path::set_steer(&mut run, owner, steer);
        }
        Plan::Reject => run.end_as(InstanceState::Rejected)?,
        Plan::Reroute(reroute) => reroute.carry_out(&mut run, steer)?,
        Plan::Reassign(reassignment) => {
            // A gate writes nothing but its output, or it could overwrite another gate's decision.
            if !is_gate {
                run.write_outside(token, given);
            }
            reassignment.carry_out(&mut run, token)?;
        }
    }
    Ok(Answer::Worked(instance))
}

fn place_of(turn: &mut Turn, task: WorkId) -> Result<Place, Error> {
    let gone =
        || Refusal::not_found(format!("there is no open task {task}: it is done or cancelled, or never was"));
    Ok(query::task(turn.index(), task)?.ok_or_else(gone)?)
}

/// A claim or a transfer, whichever leaves `to` as the only actor.
pub(crate) fn assign_to(
    turn: &mut Turn,
    task: WorkId,
    to: Text,
    may_replace: bool,
    comment: Option<Text>,
    as_operator: bool,
) -> Result<Answer, Error> {
    let Place { instance, token, .. } = place_of(turn, task)?;
    let run = turn.run(instance)?;
    let (actors, to) = (&run.token(token).state.task().actors, Text::from(to.trim()));
    let overridden = authorize(&run, token, as_operator)?;
    let (action, to) = match &actors[..] {
        [only] if *only == to => return Ok(Answer::Worked(instance)),
        [only] if !may_replace => {
            return Err(Refusal::conflict(format!("`{only}` has task {task} already")).into());
        }
        _ if !overridden && run.turn.actor.as_ref() == Some(&to) => (TaskAction::Claim, None),
        [_, _, ..] if !overridden => {
            return Err(Refusal::conflict(format!(
                "task {task} has other actors too; claim it before you hand it on"
            ))
            .into());
        }
        _ => (TaskAction::Transfer, Some(to)),
    };
    act(turn, Act { task, action, to, variables: Vec::new(), comment, as_operator })
}

/// Says whether it takes an operator's override.
fn authorize(run: &Run, token: TokenId, as_operator: bool) -> Result<bool, Refusal> {
    let (task, actor) = (run.token(token).state.task(), run.turn.actor.as_ref());
    if let Some(actor) = actor {
        reassign::check_not_barred(run, token, actor)?;
    }
    // Someone with no name could be the initiator.
    let is_open = task.actors.is_empty() && (actor.is_some() || !task.bars_initiator);
    if is_open || actor.is_some_and(|actor| task.actors.contains(actor)) {
        return Ok(false);
    }
    let whom = match &task.actors[..] {
        [] => "anyone but its initiator".into(),
        actors => actors.join(", "),
    };
    let actor = actor.map_or("someone with no name".into(), |actor| format!("`{actor}`"));
    let is = if task.claimed_from.is_some() { "is claimed, and so only" } else { "is" };
    as_operator
        .then_some(true)
        .ok_or_else(|| Refusal::forbidden(format!("task {} {is} for {whom}, not for {actor}", task.id)))
}

fn plan(
    run: &Run,
    token: TokenId,
    action: TaskAction,
    to: Option<&Text>,
    overridden: bool,
) -> Result<Plan, Refusal> {
    use TaskAction::*;
    let name = action.name();
    Ok(match (action, to) {
        (Jump, Some(node)) => Plan::Reroute(reroute::jump(run, token, node)?),
        (Transfer, Some(user)) => Plan::Reassign(reassign::transfer(run, token, user, overridden)?),
        (AddActor, Some(user)) => Plan::Reassign(reassign::add(run, token, user)?),
        (RemoveActor, Some(user)) => Plan::Reassign(reassign::remove(run, token, user)?),
        (Jump, None) => return Err(Refusal::invalid("`jump` needs `to`: the id of a node".into())),
        (Transfer | AddActor | RemoveActor, None) => {
            return Err(Refusal::invalid(format!("`{name}` needs `to`: the id of a person")));
        }
        (_, Some(_)) => return Err(Refusal::invalid(format!("`{name}` takes no `to`"))),
        (Disagree, _) if !run.token(token).state.task().is_countersign => {
            return Err(Refusal::invalid(
                "only a countersign's task takes `disagree`; approve or reject this one".into(),
            ));
        }
        (Reject, _) if run.instance().progress.is_none() => Plan::Reject,
        (Approve | Disagree | Reject, _) => Plan::Complete,
        (Return, _) => Plan::Reroute(reroute::back(run, token)?),
        (ReturnToInitiator, _) => Plan::Reroute(reroute::to_initiator(run)?),
        (Claim, _) => Plan::Reassign(reassign::claim(run, token)?),
        (Release, _) => Plan::Reassign(reassign::release(run, token)?),
    })
}

fn decision(action: TaskAction) -> Value {
    Value::from(if action == TaskAction::Reject { "rejected" } else { "approved" })
}

/// The action decides. Whoever sends another decision with it means something else.
fn check_decision(action: TaskAction, variables: &Variables) -> Result<(), Refusal> {
    let decided = decision(action).to_json();
    match variables.iter().any(|(name, json)| **name == *DECISION && **json != *decided) {
        true => Err(Refusal::invalid(format!(
            "`{}` gives this gate the decision {decided}, and the variable `decision` says otherwise; \
             decide by `approve` or `reject`",
            action.name()
        ))),
        false => Ok(()),
    }
}

/// At a pipeline's gate, the decision is the step's output.
fn decide_gate(
    run: &mut Run,
    token: TokenId,
    action: TaskAction,
    comment: Option<Text>,
    mut output: Variables,
) {
    let verdict = [(DECISION, decision(action)), ("reason", comment.map_or(Value::Null, Value::Text))];
    output.extend(verdict.map(|(name, value)| (name.into(), value.to_json().into())));
    run.close_waiters(token);
    run.give_result(token, step::result_of(&Locals::from(output).to_variables()));
}

pub(crate) fn withdraw(run: &mut Run) -> Result<(), Error> {
    let instance = run.instance();
    let id = instance.id;
    let refusal = match (&instance.initiator, instance.cause) {
        (None, _) => Refusal::forbidden(format!(
            "instance {id} has no initiator who could withdraw it; cancel it instead"
        )),
        (Some(initiator), _) if run.turn.actor.as_ref() != Some(initiator) => {
            Refusal::forbidden(format!("only its initiator `{initiator}` may withdraw instance {id}"))
        }
        (_, Cause::Call { instance: caller, .. }) => {
            Refusal::conflict(format!("instance {id} was called by instance {caller}; withdraw that one"))
        }
        _ if instance.state != InstanceState::Active => Refusal::conflict(format!(
            "instance {id} is {}, and only an active one can be withdrawn",
            instance.state.name()
        )),
        _ => return Ok(run.end_as(InstanceState::Withdrawn)?),
    };
    Err(refusal.into())
}
