//! The kinds of node, a file each: its state, how it acts, and how events change it.
//!
//! A new kind is a variant of [`Kind`], a file here, and an arm of [`enter`].

pub(crate) mod call;
mod catch;
pub(crate) mod compensation;
mod complex;
pub(crate) mod event_gateway;
pub(crate) mod gateway;
pub(crate) mod human;
mod inclusive;
pub(crate) mod job;
pub(crate) mod join;
mod link;
pub(crate) mod multi_instance;
mod parallel;
pub(crate) mod question;
pub(crate) mod scope;
mod script;
pub(crate) mod standard_loop;
mod throw;

use perdure_journal::{InstanceId, TokenId};
use perdure_model::{Kind, Node};
use serde::{Deserialize, Serialize};

use crate::run::{Entry, Run, StepResult};
use crate::{Job, Task, pipeline};

/// What a token keeps for the kind of node that it is at.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum NodeState {
    /// It has not been entered.
    #[default]
    None,
    /// It waits for its waiters.
    Catching,
    /// It has had what it waited for.
    Done,
    Job(Box<Job>),
    Task(Box<Task>),
    Countersign(Box<human::countersign::Countersign>),
    Call {
        child: Option<InstanceId>,
    },
    Scope(Box<scope::Scope>),
    StandardLoop {
        passes: u64,
    },
    MultiInstance(Box<multi_instance::Iterations>),
    /// It has thrown, and may have completions to undo before it goes on.
    Thrown(Box<compensation::Cover>),
}

pub(crate) fn enter(run: &mut Run, entry: Entry, node: &Node) -> StepResult {
    match &node.kind {
        Kind::Scope(scope) => scope::enter(run, entry, scope),
        Kind::Catch(_) | Kind::EventGateway { .. } => catch::enter(run, entry),
        Kind::Throw(results) => throw::enter(run, entry, results),
        Kind::LinkThrow { target } => link::enter(run, entry, *target),
        Kind::Job(job) => job::enter(run, entry, job),
        Kind::Script { expression, result } => script::enter(run, entry, expression, result.as_deref()),
        Kind::Human(human) => human::enter(run, entry, human),
        Kind::Call(call) => call::enter(run, entry, call),
        Kind::Step(step) => pipeline::step::enter(run, entry.token, step),
        Kind::Exclusive | Kind::Inclusive if let Some(handler) = &node.decision_handler => {
            let token = entry.commit(run);
            question::ask(run, token, format!("decide:{handler}"), Vec::new(), Vec::new());
            Ok(())
        }
        Kind::Pass
        | Kind::RunTrigger(_)
        | Kind::LinkCatch { .. }
        | Kind::Exclusive
        | Kind::Parallel
        | Kind::Inclusive
        | Kind::Complex { .. } => {
            if entry.is_bare() {
                return run.finish(entry.token);
            }
            let token = entry.commit(run);
            run.give_result(token, Vec::new());
            Ok(())
        }
    }
}

/// The step of an active token whose state wants one.
pub(crate) fn step(run: &mut Run, token: TokenId) -> StepResult {
    match run.token(token).state {
        NodeState::Scope(_) => run.finish(token),
        NodeState::Call { .. } => call::start_again(run, token),
        NodeState::StandardLoop { passes } => standard_loop::step(run, token, passes),
        NodeState::MultiInstance(_) => multi_instance::step(run, token),
        NodeState::Countersign(_) => human::countersign::step(run, token),
        NodeState::Thrown(_) => match compensation::step(run, token) {
            true => Ok(()),
            false => throw::conclude(run, token),
        },
        _ => unreachable!("a waiting token has no step"),
    }
}

impl NodeState {
    pub(crate) fn wants_step(&self, children: u64) -> bool {
        match self {
            Self::None | Self::Catching | Self::Done | Self::Job(_) | Self::Task(_) => false,
            Self::Call { child } => child.is_none(),
            Self::Countersign(countersign) => countersign.wants_step(children),
            Self::Scope(_) | Self::StandardLoop { .. } | Self::Thrown(_) => children == 0,
            Self::MultiInstance(each) => children == 0 || each.can_add_to(children),
        }
    }

    pub(crate) fn has_joins(&self) -> bool {
        matches!(self, Self::Scope(scope) if !scope.joins.is_empty())
    }
}

macro_rules! accessors {
    ($($variant:ident: $type:ty, $shared:ident, $exclusive:ident;)*) => {
        /// Each is for a token that an event or a step has named as being of that kind.
        impl NodeState {$(
            pub(crate) fn $shared(&self) -> &$type {
                let Self::$variant(state) = self else { unreachable!("the token is at another kind of node") };
                state
            }

            pub(crate) fn $exclusive(&mut self) -> &mut $type {
                let Self::$variant(state) = self else { unreachable!("the token is at another kind of node") };
                state
            }
        )*}
    };
}

accessors! {
    Job: Job, job, job_mut;
    Task: Task, task, task_mut;
    Countersign: human::countersign::Countersign, countersign, countersign_mut;
    Scope: scope::Scope, scope, scope_mut;
    MultiInstance: multi_instance::Iterations, multi_instance, multi_instance_mut;
    Thrown: compensation::Cover, cover, cover_mut;
}
