//! Runaways that no one token's streak shows in time: those that branch, and those whose every round is costly.
//!
//! An instance counts its effort since one of its tokens last waited, or it last came nearer to a known end. Only work
//! that repeats counts, so that multi-instances are no runaway. **Toil** is the effort that no other event shows, such
//! as evaluating. Past its allowance the instance is halted whole: an incident for each of a million tokens would cost
//! more than the runaway has.

use perdure_journal::{Cause, DefinitionId, IncidentKind, InstanceEvent, InstanceId, TokenId, Variables};
use serde::{Deserialize, Serialize};

use super::{Run, StepResult, Stop};
use crate::{Fault, Instance, NodeState, ROOT_TOKEN, Role, Token};

/// Multi-instances within each other that multiply to more than this have an end only in name.
const MOST_NESTED_ITERATIONS: u64 = 10_000_000;

// The unit of effort is a node passed. These take about as long.
const BYTES_PER_NODE: u64 = 768;
const VALUES_PER_NODE: u64 = 64;
const CONTAINERS_PER_NODE: u64 = 12;
const UNCACHED_CONTAINERS_PER_NODE: u64 = 3;
const EVALUATION_STEPS_PER_NODE: u64 = 100;
const NODES_PER_RECURSIVE_CALL: u64 = 16;
/// The lists and objects of more JSON than this do not fit the processor's caches.
const MOST_CACHED_BYTES: u64 = 1 << 19;
/// Less than this at once is not worth an event.
const LEAST_TOIL: u64 = 8;
const MOST_STOPPED_TOKENS: u32 = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Effort {
    /// The streak that the instance was born with, until one of its tokens has waited.
    inherited: u32,
    spent: u64,
    /// What had been spent when a token last moved among too many iterations. No iteration's end gives that back.
    spent_for_good: u64,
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
}

impl Instance {
    /// To be called before an event is applied.
    pub(crate) fn count_effort(&mut self, event: &InstanceEvent) {
        use InstanceEvent::*;
        match *event {
            NodeCompleted { token, ref taken } if self.token(token).streak > 0 => {
                let is_among_too_many = self.is_among_too_many(token);
                self.effort.is_repeating = is_among_too_many || self.has_looped(self.token(token).streak);
                if self.effort.is_repeating {
                    self.effort.spent += taken.len().max(1) as u64;
                }
                if is_among_too_many {
                    self.effort.spent_for_good = self.effort.spent;
                } else if self.effort.spent > 0 && self.is_one_of_a_known_number(token) {
                    self.effort.spent = self.effort.spent_for_good;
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

    /// A token with this streak has passed more nodes than there are different ones.
    fn has_looped(&self, streak: u32) -> bool {
        streak.saturating_sub(self.effort.inherited) as usize > self.passed.len()
    }

    fn is_among_too_many(&self, token: TokenId) -> bool {
        let mut counts = self.chain(token).skip(1).filter_map(|(_, outer)| match &outer.state {
            NodeState::MultiInstance(each) => Some(each.counts().1),
            _ => None,
        });
        counts
            .next()
            .zip(counts.reduce(u64::saturating_mul))
            .is_some_and(|(innermost, others)| innermost.saturating_mul(others) > MOST_NESTED_ITERATIONS)
    }

    /// It is an iteration of a multi-instance that no loop has led to, so only so many like it can end.
    fn is_one_of_a_known_number(&self, id: TokenId) -> bool {
        let Token { role: Role::Iteration(_), scope, .. } = self.token(id) else { return false };
        matches!(&self.token(*scope).state, NodeState::MultiInstance(each) if !self.has_looped(each.streak()))
    }

    /// Its caller, if nothing in it has waited since the call.
    fn caller_since_last_wait(&self) -> Option<InstanceId> {
        match self.cause {
            Cause::Call { instance, .. } if self.effort.inherited > 0 => Some(instance),
            _ => None,
        }
    }

    /// What it has cost a caller that has not had to wait for anything.
    pub(crate) fn cost_to_caller(&self) -> u64 {
        self.caller_since_last_wait().map_or(0, |_| self.passed.values().sum::<u64>().max(self.effort.spent))
    }
}

impl Run<'_, '_> {
    pub(super) fn toil_for_writing(&mut self, variables: &Variables) {
        let bytes: u64 = variables.iter().map(|(_, json)| json.len() as u64).sum();
        let mut nodes = bytes / BYTES_PER_NODE;
        if self.instance().effort.is_repeating {
            let (mut values, mut containers) = (0, 0);
            for byte in variables.iter().flat_map(|(_, json)| json.bytes()) {
                values += u64::from(byte == b',');
                containers += u64::from(matches!(byte, b'[' | b'{'));
            }
            let rate =
                if bytes > MOST_CACHED_BYTES { UNCACHED_CONTAINERS_PER_NODE } else { CONTAINERS_PER_NODE };
            nodes += values / VALUES_PER_NODE + containers / rate;
        }
        self.toil(nodes);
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
        let (instance, limit) = (self.instance(), self.turn.limits.repeated_work);
        let has_many_stopped = instance.effort.stopped >= MOST_STOPPED_TOKENS;
        if !has_many_stopped && instance.effort.spent <= limit {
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
    pub fn count_call(&mut self, callee: DefinitionId) -> StepResult {
        let own = (self.instance().definition == callee).then_some(self.instance().id);
        let head = self.first_caller_of(callee)?.or(own);
        head.map_or(Ok(()), |head| self.charge_recursion(head, NODES_PER_RECURSIVE_CALL))
    }

    /// Fails if this instance is part of a recursion that has no room for so many iterations.
    pub fn count_iterations(&mut self, count: u64) -> StepResult {
        let head = self.first_caller_of(self.instance().definition)?;
        head.map_or(Ok(()), |head| self.charge_recursion(head, count))
    }

    /// The head of a recursion: the outermost instance of the definition among the callers since anything waited.
    fn first_caller_of(&mut self, definition: DefinitionId) -> Result<Option<InstanceId>, Fault> {
        let (mut first, mut next) = (None, self.instance().caller_since_last_wait());
        while let Some(id) = next {
            let caller = self.turn.run(id)?;
            first = (caller.instance().definition == definition).then_some(id).or(first);
            next = caller.instance().caller_since_last_wait();
        }
        Ok(first)
    }

    fn charge_recursion(&mut self, head: InstanceId, nodes: u64) -> StepResult {
        if head == self.instance().id {
            // It cannot be halted in the middle of its own step.
            self.agenda().toil += nodes;
            return Ok(());
        }
        let limit = self.turn.limits.repeated_work;
        let mut run = self.turn.run(head)?;
        if run.instance().effort.spent <= limit {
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

fn too_much(who: &str, limit: u64) -> String {
    format!("{who} done the work of {limit} nodes without waiting, which is the limit (repeated_work)")
}
