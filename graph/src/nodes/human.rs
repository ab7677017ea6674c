//! A human task.

use perdure_expr::{Expression, Value};
use perdure_journal::{Answer, IncidentKind, InstanceEvent, RefusalKind, Text, TokenId, Variables, WorkId};
use perdure_model::Human;
use serde::{Deserialize, Serialize};

use crate::index::{prefix, query};
use crate::pipeline::step;
use crate::run::{Entry, Run, Step, Stop, key_text};
use crate::{Error, Refusal, Turn};

/// With neither actors nor groups, anyone may act on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: WorkId,
    pub actors: Vec<Text>,
    /// Their members are actors too, which only a directory can name.
    pub groups: Vec<Text>,
}

pub(super) fn enter(run: &mut Run, entry: Entry, human: &Human) -> Step {
    let mut values = |expressions: &[&Option<Expression>]| {
        let set = expressions.iter().filter_map(|expression| expression.as_ref());
        set.map(|expression| run.evaluate(expression, entry.site())).collect::<Step<Vec<_>>>()
    };
    let (users, groups) =
        (values(&[&human.assignee, &human.candidate_users])?, values(&[&human.candidate_groups])?);
    let assignment = assign(run, &users, &groups)?;
    let token = entry.commit(run);
    create(run, token, assignment);
    Ok(())
}

/// The actors and groups that the values which are set give.
pub(crate) fn assign(run: &Run, users: &[Value], groups: &[Value]) -> Step<(Vec<Text>, Vec<Text>)> {
    let assignment = (ids(run, users)?, ids(run, groups)?);
    if users.len() + groups.len() > 0 && assignment.0.is_empty() && assignment.1.is_empty() {
        return Err(Stop::Incident(IncidentKind::NoActor, "the task's assignment gives nobody".into()));
    }
    Ok(assignment)
}

pub(crate) fn create(run: &mut Run, token: TokenId, (actors, groups): (Vec<Text>, Vec<Text>)) {
    run.turn.counters.work += 1;
    run.emit(InstanceEvent::TaskCreated { token, task: run.turn.counters.work, actors, groups });
}

/// Each id once, in order.
fn ids(run: &Run, values: &[Value]) -> Step<Vec<Text>> {
    let (mut ids, mut seen) = (Vec::new(), std::collections::BTreeSet::new());
    let items = values.iter().flat_map(|value| value.as_list().unwrap_or(std::slice::from_ref(value)));
    for item in items.filter(|item| !item.is_null()) {
        let text = key_text(item).ok_or_else(|| {
            Stop::Incident(
                IncidentKind::Expression,
                format!("an assignment must give ids, but gave {}", item.type_name()),
            )
        })?;
        for id in text.split(',').map(str::trim).filter(|id| !id.is_empty()) {
            let id = match id {
                "applicant" => run.instance().initiator.clone(),
                _ => Some(run.within_limit("an actor's id", id.into())?),
            };
            ids.extend(id.filter(|id| seen.insert(id.clone())));
        }
    }
    Ok(ids)
}

pub(crate) fn complete(
    turn: &mut Turn,
    id: WorkId,
    mut variables: Variables,
    comment: Option<Text>,
    as_operator: bool,
    rejects: bool,
) -> Result<Answer, Error> {
    let row = query::first(turn.index(), &prefix::tasks().number(id))?;
    let place = row.ok_or_else(|| Refusal::not_found(format!("there is no open task {id}")))?.to_place();
    let mut run = turn.run(place.instance)?;
    if run.instance().is_halted() {
        return Err(Refusal::conflict(format!(
            "task {id} is not on offer: instance {} is suspended",
            place.instance
        ))
        .into());
    }
    let crate::NodeState::Task(task) = &run.token(place.token).state else { unreachable!("its row says so") };
    let is_open_to_all = task.actors.is_empty() && task.groups.is_empty();
    let overridden =
        !is_open_to_all && !run.turn.actor.as_ref().is_some_and(|actor| task.actors.contains(actor));
    if overridden && !as_operator {
        let actor =
            run.turn.actor.as_deref().map_or("someone with no name".into(), |actor| format!("`{actor}`"));
        let groups =
            task.groups.iter().map(|group| format!("the group {group} (whose members are not known)"));
        let actors: Vec<_> = task.actors.iter().map(Text::to_string).chain(groups).collect();
        let message = format!("task {id} is for {}, not for {actor}", actors.join(", "));
        return Err(Refusal { kind: RefusalKind::Forbidden, message }.into());
    }
    if run.instance().progress.is_some() {
        let decision = Value::from(if rejects { "rejected" } else { "approved" });
        let verdict = [("decision", decision), ("reason", comment.clone().map_or(Value::Null, Value::Text))];
        variables.extend(verdict.map(|(name, value)| (name.into(), value.to_json().into())));
        variables = step::result_of(&crate::Locals::from(variables).to_variables());
        run.close_waiters(place.token);
    } else if rejects {
        return Err(
            Refusal::invalid("rejecting a task is not built yet, but at a pipeline's gate".into()).into()
        );
    }
    run.clear_incident(place.token);
    run.emit(InstanceEvent::TaskCompleted { token: place.token, overridden, variables, comment });
    Ok(Answer::Worked(place.instance))
}
