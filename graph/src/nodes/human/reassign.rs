//! The actions that change who has a task.

use perdure_journal::{InstanceEvent, Text, TokenId};

use super::{Task, path};
use crate::run::Run;
use crate::{Fault, NodeState, Refusal};

#[derive(Default)]
pub(super) struct Reassignment {
    /// The task's actors, and those that a release brings back.
    actors: Option<(Vec<Text>, Option<Vec<Text>>)>,
    /// Of a countersign: the signer who is removed, and the one who is added.
    signers: Option<(Option<Text>, Option<Text>)>,
    /// The turn of a signer who is removed.
    cancelled: Option<TokenId>,
}

type Planned = Result<Reassignment, Refusal>;

impl Reassignment {
    fn to(actors: Vec<Text>, claimed_from: Option<Vec<Text>>) -> Self {
        Self { actors: Some((actors, claimed_from)), ..Self::default() }
    }

    /// Makes the same change to those that a release brings back, unless that is anyone.
    fn changing(task: &Task, change: impl Fn(&mut Vec<Text>)) -> Self {
        let (mut actors, mut claimed_from) = (task.actors.clone(), task.claimed_from.clone());
        change(&mut actors);
        claimed_from.iter_mut().filter(|others| !others.is_empty()).for_each(change);
        Self::to(actors, claimed_from)
    }

    pub fn carry_out(self, run: &mut Run, token: TokenId) -> Result<(), Fault> {
        if let Some((actors, claimed_from)) = self.actors {
            run.emit(InstanceEvent::TaskReassigned { token, actors, claimed_from });
        }
        if let Some((removed, added)) = self.signers {
            run.emit(InstanceEvent::SignersChanged { token: run.token(token).scope, removed, added });
        }
        run.cancel(self.cancelled.into_iter().collect())
    }
}

pub(super) fn check_not_barred(run: &Run, token: TokenId, user: &Text) -> Result<(), Refusal> {
    let task = run.token(token).state.task();
    if task.bars_initiator && run.instance().initiator.as_ref() == Some(user) {
        return Err(Refusal::forbidden(format!(
            "`{user}` is the initiator, whom task {} excludes (excludeInitiator)",
            task.id
        )));
    }
    Ok(())
}

fn check_newcomer(run: &Run, token: TokenId, user: &Text) -> Result<(), Refusal> {
    check_not_barred(run, token, user)?;
    if user.contains(',') {
        return Err(Refusal::invalid(format!("expected one person's id, found `{user}`")));
    }
    match &run.token(run.token(token).scope).state {
        NodeState::Countersign(countersign) if countersign.signers.contains(user) => {
            Err(Refusal::conflict(format!("`{user}` is a signer of this countersign already")))
        }
        _ => Ok(()),
    }
}

fn include(actors: &mut Vec<Text>, user: &Text) {
    if !actors.contains(user) {
        actors.push(user.clone());
    }
}

/// An operator has no place of their own, and hands over all.
pub(super) fn transfer(run: &Run, token: TokenId, user: &Text, overridden: bool) -> Planned {
    check_newcomer(run, token, user)?;
    let task = run.token(token).state.task();
    let leaving = if overridden { &task.actors[..] } else { run.turn.actor.as_slice() };
    if leaving == [user.clone()] && !task.actors.is_empty() {
        return Err(Refusal::conflict(format!("`{user}` has task {} already", task.id)));
    }
    let reassignment = Reassignment::changing(task, |actors| {
        actors.retain(|actor| !leaving.contains(actor));
        include(actors, user);
    });
    let signers = task.is_countersign.then(|| (task.actors.first().cloned(), Some(user.clone())));
    Ok(Reassignment { signers, ..reassignment })
}

pub(super) fn add(run: &Run, token: TokenId, user: &Text) -> Planned {
    check_newcomer(run, token, user)?;
    match run.token(token).state.task() {
        task if task.is_countersign => {
            Ok(Reassignment { signers: Some((None, Some(user.clone()))), ..Reassignment::default() })
        }
        task if task.actors.is_empty() => {
            Err(Refusal::conflict(format!("anyone may act on task {} already", task.id)))
        }

        task => Ok(Reassignment::changing(task, |actors| include(actors, user))),
    }
}

pub(super) fn remove(run: &Run, token: TokenId, user: &Text) -> Planned {
    match run.token(token).state.task() {
        task if task.is_countersign => remove_signer(run, run.token(token).scope, user),
        task if task.actors == [user.clone()] => Err(Refusal::conflict(format!(
            "`{user}` is the last actor of task {}; transfer it instead",
            task.id
        ))),
        task if !task.actors.iter().chain(task.claimed_from.iter().flatten()).any(|actor| actor == user) => {
            Err(Refusal::conflict(format!("`{user}` is no actor of task {}", task.id)))
        }
        task => Ok(Reassignment::changing(task, |actors| actors.retain(|actor| actor != user))),
    }
}

fn remove_signer(run: &Run, parent: TokenId, user: &Text) -> Planned {
    let countersign = run.token(parent).state.countersign();
    let place = countersign.signers.iter().position(|signer| signer == user);
    let place =
        place.ok_or_else(|| Refusal::conflict(format!("`{user}` is no signer of this countersign")))?;
    let is_theirs = |turn: &TokenId| match &run.token(*turn).state {
        NodeState::Task(task) => task.actors.contains(user),
        NodeState::None => path::steer(run.instance(), *turn).is_some_and(|signer| signer.contains(user)),
        _ => false,
    };
    let cancelled = run.token(parent).children.iter().copied().find(is_theirs);
    if cancelled.is_none() && (place as u64) < countersign.begun {
        return Err(Refusal::conflict(format!("`{user}` has signed already")));
    }
    if countersign.signers.len() as u64 - countersign.completed == 1 {
        return Err(Refusal::conflict(format!(
            "`{user}` is the last signer who has yet to sign; transfer the task instead"
        )));
    }
    Ok(Reassignment { signers: Some((Some(user.clone()), None)), cancelled, actors: None })
}

pub(super) fn claim(run: &Run, token: TokenId) -> Planned {
    let task = run.token(token).state.task();
    let actor = run
        .turn
        .actor
        .clone()
        .ok_or_else(|| Refusal::invalid("name the actor who claims the task".into()))?;
    if !task.actors.is_empty() && !task.actors.contains(&actor) {
        return Err(Refusal::conflict(format!(
            "`{actor}` is no actor of task {}; transfer it instead",
            task.id
        )));
    }
    if task.claimed_from.is_some() && task.actors.len() == 1 {
        return Err(Refusal::conflict(format!("`{actor}` has claimed task {} already", task.id)));
    }
    Ok(Reassignment::to(vec![actor], Some(task.claimed_from.as_ref().unwrap_or(&task.actors).clone())))
}

pub(super) fn release(run: &Run, token: TokenId) -> Planned {
    let task = run.token(token).state.task();
    let actors = task
        .claimed_from
        .clone()
        .ok_or_else(|| Refusal::conflict(format!("task {} is not claimed", task.id)))?;
    Ok(Reassignment::to(actors, None))
}
