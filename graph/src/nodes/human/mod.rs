//! A human task: of a BPMN user task, an approval flow or a pipeline's gate.

mod act;
pub(crate) mod assign;
pub(crate) mod copies;
pub(crate) mod countersign;
mod first_task;
pub(crate) mod path;
mod reassign;
mod reroute;

use perdure_journal::{InstanceEvent, NodeIx, TaskAction, Text, TokenId, Variables, WorkId};
use perdure_model::{Human, Kind};
use serde::{Deserialize, Serialize};

pub(crate) use act::{act, assign_to, withdraw};
use assign::Assignment;
pub(crate) use first_task::FirstTask;

use super::question;
use crate::index::{Place, Row};
use crate::instance::Rows;
use crate::run::{Entry, Run, StepResult};
use crate::{Instance, Locals, NodeState, Role, Template};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: WorkId,
    /// With none, anyone may act on it.
    pub actors: Vec<Text>,
    /// While it is claimed, the actors that a release brings back.
    pub claimed_from: Option<Vec<Text>>,
    /// By the wall clock.
    pub created_ms: i64,
    pub form: Option<Text>,
    pub is_countersign: bool,
    pub(crate) bars_initiator: bool,
    /// What the actions that did not end it have brought. At a pipeline's gate that waits for the output.
    pub(crate) brought: Locals,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DoneTask {
    pub task: WorkId,
    pub token: TokenId,
    pub node: NodeIx,
    pub form: Option<Text>,
    pub action: TaskAction,
    pub overridden: bool,
    pub by: Option<Text>,
    pub comment: Option<Text>,
    /// By the wall clock.
    pub created_ms: i64,
    pub done_ms: i64,
}

/// None for a pipeline's gate.
fn config(template: &Template, node: NodeIx) -> Option<&Human> {
    match &template.node(node).kind {
        Kind::Human(human) => Some(human),
        _ => None,
    }
}

pub(super) fn enter(run: &mut Run, entry: Entry, human: &Human) -> StepResult {
    let assignment = assign::plan(run, entry.site(), human)?;
    let token = entry.commit(run);
    begin(run, token, assignment);
    Ok(())
}

pub(crate) fn begin(run: &mut Run, token: TokenId, assignment: Assignment) {
    let template = run.template.clone();
    let human = config(&template, run.token(token).node);
    let countersign = human.and_then(|human| human.countersign.as_ref());
    match (assignment, countersign.filter(|_| run.token(token).role == Role::Plain)) {
        (Assignment::Ask { handler, found, groups }, _) => {
            question::ask(run, token, format!("assign:{handler}"), found, groups);
        }
        (Assignment::To(signers), Some(config)) if !signers.is_empty() => {
            countersign::begin(run, token, config.sequential, signers);
        }
        (Assignment::To(actors), _) => {
            let form = human.and_then(|human| human.form.as_deref()).map(Text::from);
            let bars_initiator = human.is_some_and(|human| human.exclude_initiator);
            let task = run.turn.next_work();
            run.emit(InstanceEvent::TaskCreated { token, task, bars_initiator, form, actors });
        }
    }
}

pub(crate) fn create(instance: &mut Instance, id: TokenId, mut task: Task) {
    let token = instance.token_mut(id);
    let scope = token.scope;
    token.result = Locals::default();
    path::use_up(token);
    task.is_countersign = matches!(instance.token(scope).state, NodeState::Countersign(_));
    FirstTask::note(instance, id);
    instance.activate(id, NodeState::Task(Box::new(task)));
}

pub(crate) fn end(instance: &mut Instance, id: TokenId, done: DoneTask, variables: Variables) {
    let token = instance.token(id);
    let (task, owner) = (token.state.task(), path::owner(instance, id));
    if task.is_countersign {
        instance.token_mut(owner).state.countersign_mut().has_dissent |= done.action == TaskAction::Disagree;
    } else {
        let doers = match &done.by {
            // Each iteration of a loop finds its own actors again.
            _ if owner != id => Vec::new(),
            Some(by) if !done.overridden => vec![by.clone()],
            _ => task.actors.clone(),
        };
        instance.token_mut(owner).path.get_or_insert_default().doers = Some(doers);
    }
    instance.last_actor = done.by.clone().or(instance.last_actor.take());
    instance.done.push(done);
    instance.give_result(id, variables.into(), 0);
}

impl Task {
    pub fn is_open_to(&self, user: &Text, instance: &Instance) -> bool {
        let is_barred = self.bars_initiator && instance.initiator.as_ref() == Some(user);
        self.actors.contains(user) || self.actors.is_empty() && !is_barred
    }

    pub(crate) fn rows(&self, instance: &Instance, token: TokenId) -> Rows {
        let place = Place { id: self.id, instance: instance.id, token };
        if instance.is_halted() {
            return Rows::from_iter([Row::HaltedTask(place)]);
        }
        let mut rows = Rows::from_iter([Row::Task(place)]);
        rows.extend(self.actors.iter().map(|user| Row::TaskFor { user: Some(user.clone()), place }));
        if self.actors.is_empty() {
            rows.push(Row::TaskFor { user: None, place });
            let barred = instance.initiator.clone().filter(|_| self.bars_initiator);
            rows.extend(barred.map(|user| Row::TaskBarredTo { user, task: self.id }));
        }
        rows
    }
}
