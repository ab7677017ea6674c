//! A human task.

use perdure_expr::{Expression, Value};
use perdure_journal::{Answer, IncidentKind, InstanceEvent, RefusalKind, Text, Variables, WorkId};
use perdure_model::Human;
use serde::{Deserialize, Serialize};

use crate::index::{prefix, query};
use crate::run::{Entry, Run, Site, Step, Stop, key_text};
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
    let users: Vec<_> = human.assignee.iter().chain(&human.candidate_users).collect();
    let groups: Vec<_> = human.candidate_groups.iter().collect();
    let is_assigned = !users.is_empty() || !groups.is_empty();
    let (actors, groups) = (ids(run, &users, entry.site())?, ids(run, &groups, entry.site())?);
    if is_assigned && actors.is_empty() && groups.is_empty() {
        return Err(Stop::Incident(IncidentKind::NoActor, "the task's assignment gives nobody".into()));
    }
    let token = entry.commit(run);
    run.turn.counters.work += 1;
    run.emit(InstanceEvent::TaskCreated { token, task: run.turn.counters.work, actors, groups });
    Ok(())
}

/// Each id once, in order.
fn ids(run: &mut Run, expressions: &[&Expression], site: Site) -> Step<Vec<Text>> {
    let (mut ids, mut seen) = (Vec::new(), std::collections::BTreeSet::new());
    for expression in expressions {
        let texts =
            run.evaluate_as(expression, site, ("an assignment", "an id or a list of ids"), |value| {
                let items = value.as_list().unwrap_or(std::slice::from_ref(value));
                items.iter().filter(|item| **item != Value::Null).map(key_text).collect::<Option<Vec<_>>>()
            })?;
        for id in texts.iter().flat_map(|text| text.split(',')).map(str::trim).filter(|id| !id.is_empty()) {
            let id = match id {
                "applicant" if expression.constant().is_some() => run.instance().initiator.clone(),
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
    variables: Variables,
    comment: Option<Text>,
    as_operator: bool,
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
    run.clear_incident(place.token);
    run.emit(InstanceEvent::TaskCompleted { token: place.token, overridden, variables, comment });
    Ok(Answer::Worked(place.instance))
}
