//! One instance at work within a turn.
//!
//! A step takes one token through one phase. It works out all that can fail before its first event, so a step that
//! fails leaves nothing but its incident.

mod agenda;
mod backlog;
mod catchers;
mod conditions;
mod enter;
mod evaluate;
mod incidents;
mod intercept;
mod leave;
mod life;
mod react;
mod relocate;
mod repair;
mod runaway;
mod waiters;

use std::sync::Arc;

use perdure_journal::{IncidentKind, InstanceEvent, NodeIx, TokenId};
use perdure_model::Node;

pub(crate) use agenda::Agenda;
pub(crate) use catchers::Raised;
pub(crate) use conditions::may_read;
pub(crate) use enter::Entry;
pub(crate) use evaluate::{Site, evaluate_alone, key_text, timer_text};
pub(crate) use incidents::{StepResult, Stop};
pub(crate) use life::NewInstance;
pub(crate) use runaway::Effort;
pub(crate) use waiters::Arming;

use crate::nodes::{self, job, question};
use crate::pipeline::failure;
use crate::{Fault, Instance, NodeState, Phase, ROOT_TOKEN, State, Template, Token, Turn};

/// Not to be confused with a pipeline's run, which is an instance.
pub(crate) struct Run<'t, 'a> {
    pub turn: &'t mut Turn<'a>,
    pub template: Arc<Template>,
    slot: usize,
}

impl<'t, 'a> Run<'t, 'a> {
    pub fn new(turn: &'t mut Turn<'a>, slot: usize) -> Self {
        let template = turn.slots[slot].template.clone().expect("an instance has a template");
        Self { turn, template, slot }
    }

    pub fn instance(&self) -> &Instance {
        let State::Instance(instance) = &self.turn.slots[self.slot].state else {
            unreachable!("streams keep their kind")
        };
        instance
    }

    pub fn token(&self, token: TokenId) -> &Token {
        self.instance().token(token)
    }

    pub fn has_token(&self, token: TokenId) -> bool {
        self.instance().tokens.contains_key(&token)
    }

    pub fn node_of(&self, token: TokenId) -> &Node {
        self.template.node(self.token(token).node)
    }

    /// The one way in which an instance changes.
    pub fn emit(&mut self, event: InstanceEvent) {
        self.turn.suspect = Some(self.instance().id);
        self.plan_for(&event);
        match event {
            InstanceEvent::WaiterClosed { waiter } if self.instance().is_halted() => {
                self.plan_unblocking(waiter)
            }
            InstanceEvent::Resumed {} | InstanceEvent::IncidentResolved { token: ROOT_TOKEN } => {
                let waiters: Vec<_> = self.instance().waiters.keys().copied().collect();
                waiters.into_iter().for_each(|waiter| self.plan_unblocking(waiter));
            }
            _ => {}
        }
        if let InstanceEvent::VariablesSet { variables, .. } | InstanceEvent::Triggered { variables, .. } =
            &event
        {
            self.toil_for_writing(variables);
        }
        for part in self.instance().parts_touched_by(&event) {
            self.turn.touch(self.slot, part);
        }
        if let (State::Instance(instance), stamp) = self.turn.record(self.slot, &event) {
            instance.apply(event, stamp, &self.template.table);
        }
        self.wake();
    }

    pub fn wake(&mut self) {
        if !std::mem::replace(&mut self.turn.slots[self.slot].is_awake, true) {
            self.turn.awake.push_back(self.slot);
        }
    }

    pub fn give_way(&mut self) {
        self.agenda().gives_way = true;
    }

    fn is_at_work(&self) -> bool {
        !self.instance().is_halted() && !self.instance().state.has_ended()
    }

    /// Moves tokens until all wait, or it is another instance's turn.
    pub fn advance(&mut self) -> Result<(), Fault> {
        self.turn.suspect = Some(self.instance().id);
        while self.is_at_work() && !self.halt_if_running_away() {
            if self.agenda_if_any().is_some() && std::mem::take(&mut self.agenda().gives_way) {
                self.turn.awake.push_back(self.slot);
                return Ok(());
            }
            if self.agenda_if_any().is_some() && self.do_urgent_work()? {
                continue;
            }
            // A backlog is not on record, so the turn cannot end before it does.
            let has_backlog = self.agenda_if_any().is_some_and(|agenda| !agenda.backlog.is_empty());
            match self.next_to_move() {
                Some(token) if self.turn.steps_left > 0 || has_backlog => {
                    self.turn.steps_left = self.turn.steps_left.saturating_sub(1);
                    // What the step sets off, such as a conditional event, goes on with its streak.
                    self.turn.streak = self.token(token).streak;
                    self.step(token)?;
                }
                None if has_backlog => self.take_oldest_held()?,
                _ => {
                    self.mark_stuck();
                    break;
                }
            }
        }
        let slot = &mut self.turn.slots[self.slot];
        (slot.is_awake, slot.agenda) = (false, None);
        Ok(())
    }

    /// The oldest token that can move, but for one whose waiters still have held messages to take.
    fn next_to_move(&self) -> Option<TokenId> {
        let has_backlog = |token: &TokenId| {
            self.agenda_if_any().is_some_and(|agenda| agenda.backlog.is_for_any(&self.token(*token).waiters))
        };
        self.instance().ready.iter().copied().find(|token| !has_backlog(token))
    }

    /// Takes a token's next step at once, unless the instance is halted.
    pub fn proceed(&mut self, token: TokenId) -> Result<(), Fault> {
        if self.is_at_work() && self.token(token).can_move() { self.step(token) } else { Ok(()) }
    }

    fn step(&mut self, token: TokenId) -> Result<(), Fault> {
        let streak = self.token(token).streak;
        let cause = std::mem::replace(&mut self.turn.streak, streak);
        let limit = self.turn.limits.nodes_without_waiting;
        let outcome = match self.token(token).phase {
            Phase::Active => nodes::step(self, token),
            Phase::Failing { .. } if self.instance().progress.is_some() => failure::step(self, token),
            Phase::Failing { .. } => job::raise_kept_failure(self, token).map_err(Stop::Fault),
            _ if streak > limit => Err(Stop::Incident(
                IncidentKind::Limit,
                format!(
                    "a token has passed {limit} nodes without waiting, which is the limit (nodes_without_waiting)"
                ),
            )),
            Phase::Arrived | Phase::Joined => self.enter(token),
            Phase::Raising { .. } => self.raise_error(token),
            Phase::Finishing if self.token(token).is_asking() => question::use_answer(self, token),
            // An event that its trigger has brought the token to was not entered before.
            Phase::Finishing
                if self.token(token).state == NodeState::None
                    && self.template.catch(self.token(token).node).is_some() =>
            {
                self.intercepted(token, |run| run.finish(token))
            }
            Phase::Finishing => self.finish(token),
            Phase::Leaving => self.leave(token),
            Phase::Parked => unreachable!("a parked token cannot move"),
        };
        self.turn.streak = cause;
        self.or_incident(token, outcome).map(drop)
    }

    pub fn place(&mut self, scope: TokenId, node: NodeIx) -> TokenId {
        let token = self.instance().next_token;
        self.emit(InstanceEvent::TokenPlaced { scope, node, streak: self.turn.streak });
        token
    }
}
