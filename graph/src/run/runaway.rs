//! Runaways that no one token's streak shows in time: those that branch, and those whose every round is costly.
//!
//! An instance counts its effort since one of its tokens last waited. Only work that repeats counts, so that one
//! large multi-instance is no runaway. Past its allowance the instance is halted whole: an incident for each of a
//! million tokens would cost more than the runaway has.

use perdure_journal::{Cause, DefinitionId, IncidentKind, InstanceEvent, InstanceId, TokenId};
use serde::{Deserialize, Serialize};

use super::{Run, Step, Stop};
use crate::{Fault, Instance, ROOT_TOKEN, Role};

/// The allowance, as a multiple of `nodes_without_waiting`. The unit of effort is a node passed.
const STREAKS_ALLOWED: u64 = 3;
const BYTES_PER_NODE: u64 = 256;
const EVALUATION_STEPS_PER_NODE: u64 = 100;
const NODES_PER_RECURSIVE_CALL: u64 = 16;
/// Less than this at once is not worth an event.
const LEAST_TOIL: u64 = 8;
const MOST_STOPPED_TOKENS: u32 = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Effort {
    /// The streak that the instance was born with, until one of its tokens has waited.
    inherited: u32,
    spent: u64,
    /// Tokens that have met a limit.
    stopped: u32,
    /// Whether the last node to complete was in a loop.
    is_repeating: bool,
    pub has_run_away: bool,
}

impl Effort {
    pub fn inheriting(streak: u32) -> Self {
        Self { inherited: streak, ..Self::default() }
    }

    fn is_excessive(&self, nodes_without_waiting: u32) -> bool {
        self.spent > STREAKS_ALLOWED * u64::from(nodes_without_waiting)
    }
}

impl Instance {
    /// To be called before an event is applied.
    pub(crate) fn count_effort(&mut self, event: &InstanceEvent) {
        use InstanceEvent::*;
        match *event {
            NodeCompleted { token, ref taken } if self.token(token).streak > 0 => {
                self.effort.is_repeating = self.is_repeating(token);
                if self.effort.is_repeating {
                    self.effort.spent += taken.len().max(1) as u64;
                }
            }
            IncidentResolved { token: ROOT_TOKEN } | Ended { .. } => self.effort = Effort::default(),
            NodeCompleted { .. } | IncidentResolved { .. } | Forked { .. } => {
                self.effort = Effort { has_run_away: self.effort.has_run_away, ..Effort::default() }
            }
            IncidentRaised { kind: IncidentKind::Limit, .. } => self.effort.stopped += 1,
            Toiled { nodes } => self.effort.spent = self.effort.spent.saturating_add(nodes),
            RanAway {} => self.effort.has_run_away = true,
            _ => {}
        }
    }

    /// It has passed more nodes than there are different ones, or is under two loops.
    fn is_repeating(&self, token: TokenId) -> bool {
        let mut iterations = self.chain(token).filter(|(_, token)| matches!(token.role, Role::Iteration(_)));
        self.token(token).streak.saturating_sub(self.effort.inherited) as usize > self.passed.len()
            || iterations.nth(1).is_some()
    }

    /// Its caller, if nothing in it has waited since the call.
    fn unwaited_caller(&self) -> Option<InstanceId> {
        match self.cause {
            Cause::Call { instance, .. } if self.effort.inherited > 0 => Some(instance),
            _ => None,
        }
    }

    /// What it has cost a caller that has not had to wait for anything.
    pub(crate) fn cost_to_caller(&self) -> u64 {
        self.unwaited_caller().map_or(0, |_| self.passed.values().sum::<u64>().max(self.effort.spent))
    }
}

impl Run<'_, '_> {
    pub(super) fn toil_for_bytes(&mut self, bytes: usize) {
        self.toil(bytes as u64 / BYTES_PER_NODE);
    }

    pub(super) fn toil_for_evaluation(&mut self, steps: u64) {
        self.toil(steps / EVALUATION_STEPS_PER_NODE);
    }

    /// Counts work that is worth so many nodes. It shortens the turn too, so that others do not wait long.
    pub fn toil(&mut self, nodes: u64) {
        if nodes >= LEAST_TOIL && self.turn.streak > 0 {
            self.turn.steps_left = self.turn.steps_left.saturating_sub(nodes.try_into().unwrap_or(u32::MAX));
            if self.instance().effort.is_repeating {
                self.agenda().toil += nodes;
            }
        }
    }

    /// Between steps. Says whether it has halted the instance.
    pub(super) fn halt_if_running_away(&mut self) -> bool {
        if let Some(nodes @ 1..) = self.agenda_if_any().map(|agenda| agenda.toil) {
            self.agenda().toil = 0;
            self.emit(InstanceEvent::Toiled { nodes });
        }
        let (instance, limit) = (self.instance(), self.turn.limits.nodes_without_waiting);
        let has_many_stopped = instance.effort.stopped >= MOST_STOPPED_TOKENS;
        if !has_many_stopped && !instance.effort.is_excessive(limit) {
            return false;
        }
        let Some(&next) = instance.ready.iter().next() else { return false };
        let cause = match has_many_stopped {
            true => format!("{MOST_STOPPED_TOKENS} tokens have met a limit"),
            false => too_much("its loops have", limit),
        };
        self.halt_runaway(&format!("at `{}`: {cause}", self.node_of(next).id));
        true
    }

    fn halt_runaway(&mut self, cause: &str) {
        self.emit(InstanceEvent::RanAway {});
        let message = format!("the instance is halted {cause}; `retry` lets it go on, and `cancel` ends it");
        self.raise_incident(ROOT_TOKEN, IncidentKind::Limit, &message);
    }

    /// Fails if a call of `callee` is one too many of a recursion.
    pub fn count_call(&mut self, callee: DefinitionId) -> Step {
        let own = (self.instance().definition == callee).then_some(self.instance().id);
        let head = self.first_caller_of(callee)?.or(own);
        head.map_or(Ok(()), |head| self.charge_recursion(head, NODES_PER_RECURSIVE_CALL))
    }

    /// Fails if this instance is part of a recursion that has no room for so many iterations.
    pub fn count_iterations(&mut self, count: u64) -> Step {
        let head = self.first_caller_of(self.instance().definition)?;
        head.map_or(Ok(()), |head| self.charge_recursion(head, count))
    }

    /// The head of a recursion: the outermost instance of the definition among the callers since anything waited.
    fn first_caller_of(&mut self, definition: DefinitionId) -> Result<Option<InstanceId>, Fault> {
        let (mut first, mut next) = (None, self.instance().unwaited_caller());
        while let Some(id) = next {
            let caller = self.turn.run(id)?;
            first = (caller.instance().definition == definition).then_some(id).or(first);
            next = caller.instance().unwaited_caller();
        }
        Ok(first)
    }

    fn charge_recursion(&mut self, head: InstanceId, nodes: u64) -> Step {
        if head == self.instance().id {
            // It cannot be halted in the middle of its own step.
            self.agenda().toil += nodes;
            return Ok(());
        }
        let limit = self.turn.limits.nodes_without_waiting;
        let mut run = self.turn.run(head)?;
        if !run.instance().effort.is_excessive(limit) {
            run.emit(InstanceEvent::Toiled { nodes });
            return Ok(());
        } else if !run.instance().is_halted() {
            run.halt_runaway(&format!("in a recursion: {}", too_much("its calls have", limit)));
        }
        Err(Stop::Incident(
            IncidentKind::Limit,
            too_much(&format!("the calls under instance {head} have"), limit),
        ))
    }
}

fn too_much(who: &str, limit: u32) -> String {
    format!(
        "{who} done the work of {} nodes without waiting, which is {STREAKS_ALLOWED} times the limit for one token \
         (nodes_without_waiting)",
        STREAKS_ALLOWED * u64::from(limit)
    )
}
