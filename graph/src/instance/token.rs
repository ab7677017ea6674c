//! A token: one activation of a node.

use std::collections::BTreeMap;

use perdure_expr::Value;
use perdure_journal::{FlowIx, IncidentKind, NodeIx, Text, TokenId, WaiterId};
use serde::{Deserialize, Serialize};

use crate::nodes::compensation::Completion;
use crate::nodes::human::path::Path;
use crate::nodes::question::Question;
use crate::{Locals, NodeState, SmallSet};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Token {
    pub node: NodeIx,
    /// The token that it lives under.
    pub scope: TokenId,
    pub role: Role,
    pub phase: Phase,
    /// What its kind of node keeps while the token is there.
    pub state: NodeState,
    pub incident: Option<Incident>,
    pub locals: Locals,
    pub children: SmallSet,
    /// Its own, its boundary events' and, for a scope, its event subprocesses'.
    pub waiters: Vec<WaiterId>,
    /// The flow that it came by.
    pub(crate) via: Option<FlowIx>,
    /// How many nodes it, and whatever set it off, have passed since they last waited.
    pub(crate) streak: u32,
    /// It may not move until another token has ended.
    pub(crate) is_held_back: bool,
    pub(crate) path: Option<Box<Path>>,
    /// How often the call of a pipeline's step has failed. A job counts for itself.
    pub(crate) failed_calls: u32,
    /// What its node waited for or worked out, until that is written.
    pub result: Locals,
    /// What has completed under it and can be compensated, in order.
    pub(crate) completions: BTreeMap<u64, Completion>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    #[default]
    Plain,
    /// The parent of an activity's iterations. It has the boundary events and takes the flows.
    Loop,
    /// Numbered from 0.
    Iteration(u64),
    /// Brings back a completed activity's locals, for as long as that is being compensated.
    Undoing,
}

/// How far a token has come through its node. A step that fails leaves the phase as it was, so `retry` resumes there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    #[default]
    Arrived,
    /// At a join.
    Parked,
    /// Past its node's join, and still to enter.
    Joined,
    Active,
    /// It has a BPMN error to find a catcher for.
    Raising {
        code: Text,
        message: Option<Text>,
    },
    /// A pipeline's step has failed, where another node would have an incident. Or a job's last attempt has failed
    /// while its instance was halted, and its incident is yet to be raised.
    Failing {
        message: Text,
        fails_run: bool,
    },
    /// It has its result to write.
    Finishing,
    /// It has its flows to choose.
    Leaving,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Incident {
    /// Which of its instance's incidents it is, from 1.
    pub number: u64,
    pub kind: IncidentKind,
    pub message: Text,
}

impl Token {
    /// Whether it has a step to take.
    pub(crate) fn can_move(&self) -> bool {
        self.incident.is_none()
            && !self.is_held_back
            && match self.phase {
                Phase::Parked => false,
                Phase::Active => self.state.wants_step(self.children.len() as u64),
                _ => true,
            }
    }

    /// Whether something outside its instance may yet move it. While any token is so, none is stuck.
    pub(crate) fn is_resting(&self) -> bool {
        match &self.incident {
            Some(incident) => incident.kind != IncidentKind::Stuck,
            None => self.is_waiting() || matches!(self.state, NodeState::Call { child: Some(_) }),
        }
    }

    /// Whether it rests on a job, person, message, signal, timer, condition or incident.
    pub fn is_waiting(&self) -> bool {
        let waits = matches!(self.state, NodeState::Catching | NodeState::Job(_) | NodeState::Task(_));
        self.incident.is_some() || waits && self.phase == Phase::Active
    }

    /// Set from when it asks an assignment or decision handler until it has made use of the answer.
    pub(crate) fn question(&self) -> Option<&Question> {
        self.path.as_ref()?.question.as_ref()
    }

    pub fn is_asking(&self) -> bool {
        self.question().is_some()
    }

    pub(crate) fn variable(&self, name: &str) -> Option<Value> {
        match &self.state {
            NodeState::MultiInstance(each) if each.collects(name) => Some(each.collection()),
            _ => self.locals.value(name),
        }
    }

    pub(crate) fn has_variable(&self, name: &str) -> bool {
        self.locals.has(name) || matches!(&self.state, NodeState::MultiInstance(each) if each.collects(name))
    }
}
