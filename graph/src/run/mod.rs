//! One instance at work within a turn.
//!
//! A step takes one token through one phase. It works out all that can fail before its first event, so a step that
//! fails leaves nothing but its incident.

mod catchers;
mod conditions;
mod enter;
mod evaluate;
mod held;
mod intercept;
mod leave;
mod life;
mod react;
mod relocate;
mod repair;
mod runaway;
mod waiters;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use perdure_journal::{Awaits, IncidentKind, InstanceEvent, Text, TokenId, WaiterId};
use perdure_model::Node;

pub(crate) use catchers::Signalled;
pub(crate) use conditions::may_read;
pub(crate) use enter::Entry;
pub(crate) use evaluate::{Site, evaluate_alone, key_text, timer_text};
pub(crate) use life::Birth;
pub(crate) use runaway::Effort;
pub(crate) use waiters::Arming;

use crate::nodes::{self, job, join, question};
use crate::pipeline::failure;
use crate::turn::Slot;
use crate::{Effect, Fault, Instance, NodeState, Phase, ROOT_TOKEN, State, Tally, Template, Token, Turn};

pub(crate) struct Run<'t, 'a> {
    pub turn: &'t mut Turn<'a>,
    pub template: Arc<Template>,
    slot: usize,
}

/// What an instance must look at before its next step. It is worked off within the turn, so it is never stored.
#[derive(Default)]
pub(crate) struct Agenda {
    /// It has thrown something, and those that caught it go first.
    gives_way: bool,
    /// The variables that have changed, by their scopes.
    changed: BTreeMap<TokenId, Vec<Text>>,
    /// Scopes in which a token has moved while another waits at a join.
    moved: BTreeSet<TokenId>,
    /// Waiters that may be satisfied already.
    fresh: BTreeSet<WaiterId>,
    backlog: held::Backlog,
    /// Effort that is not on record yet.
    toil: u64,
}

/// Why a step went no further.
pub(crate) enum Stop {
    Incident(IncidentKind, String),
    Fault(Fault),
}

pub(crate) type Step<T = ()> = Result<T, Stop>;

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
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

    fn agenda(&mut self) -> &mut Agenda {
        self.turn.slots[self.slot].agenda.get_or_insert_default()
    }

    fn agenda_if_any(&self) -> Option<&Agenda> {
        self.turn.slots[self.slot].agenda.as_deref()
    }

    /// The one way in which an instance changes.
    pub fn emit(&mut self, event: InstanceEvent) {
        self.turn.suspect = Some(self.instance().id);
        self.note(&event);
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

    /// Puts on the agenda what an event is about to make necessary.
    fn note(&mut self, event: &InstanceEvent) {
        use InstanceEvent::*;
        let Slot { state: State::Instance(instance), agenda, .. } = &mut self.turn.slots[self.slot] else {
            return;
        };
        let has_conditions =
            !instance.condition_waiters.is_empty() || !self.template.complex_gateways.is_empty();
        match *event {
            VariablesSet { scope, ref variables } if has_conditions => {
                agenda
                    .get_or_insert_default()
                    .changed
                    .entry(scope)
                    .or_default()
                    .extend(variables.iter().map(|(name, _)| name.clone()));
            }
            ResultMerged { token } if has_conditions => {
                for (name, _) in instance.token(token).result.to_variables() {
                    agenda
                        .get_or_insert_default()
                        .changed
                        .entry(instance.owner_of(token, &name))
                        .or_default()
                        .push(name);
                }
            }
            WaiterOpened { awaits: Awaits::Message | Awaits::Condition, .. } => {
                agenda.get_or_insert_default().fresh.insert(instance.next_waiter());
            }
            TokenParked { token } => {
                _ = agenda.get_or_insert_default().moved.insert(instance.token(token).scope)
            }
            NodeCompleted { token, .. }
            | IncidentRaised { token, .. }
            | TokenCancelled { token }
            | TokenSwallowed { token } => {
                let scope = instance.token(token).scope;
                if instance.token(scope).state.has_joins() {
                    agenda.get_or_insert_default().moved.insert(scope);
                }
            }
            _ => {}
        }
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
            if self.agenda_if_any().is_some() && self.settle_one()? {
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

    /// Does one thing from the agenda, if there is any that cannot wait.
    fn settle_one(&mut self) -> Result<bool, Fault> {
        if let Some(waiter) = self.agenda().fresh.pop_first() {
            match self.instance().waiters.get(&waiter).map(|waiter| waiter.awaits) {
                Some(Awaits::Message) => self.look_for_held(waiter)?,
                Some(Awaits::Condition) => self.test_condition(waiter)?,
                _ => {}
            }
        } else if self.agenda().backlog.is_urgent() {
            self.take_oldest_held()?;
        } else if let Some((scope, names)) = self.agenda().changed.pop_first() {
            self.plan_tests(scope, &names);
        } else if let Some(scope) = self.agenda().moved.pop_first() {
            join::test_all(self, scope)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// The oldest token that can move, but for one whose waiters still have held messages to take.
    fn next_to_move(&self) -> Option<TokenId> {
        let is_held_back = |token: &TokenId| {
            self.agenda_if_any().is_some_and(|agenda| agenda.backlog.is_for_any(&self.token(*token).waiters))
        };
        self.instance().ready.iter().copied().find(|token| !is_held_back(token))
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
            Phase::Finishing if self.token(token).is_asking() => question::heed(self, token),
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

    /// Turns a step's failure into its token's incident.
    pub fn or_incident<T>(&mut self, token: TokenId, outcome: Step<T>) -> Result<Option<T>, Fault> {
        match outcome {
            Ok(value) => return Ok(Some(value)),
            Err(Stop::Fault(fault)) => return Err(fault),
            Err(Stop::Incident(kind, message)) => self.raise_incident(token, kind, &message),
        }
        Ok(None)
    }

    /// In a pipeline's run, fails the step instead, unless that is only held back.
    pub fn raise_incident(&mut self, token: TokenId, kind: IncidentKind, message: &str) {
        let message = message.into();
        let event = match self.instance().progress {
            Some(_) if token != ROOT_TOKEN && kind != IncidentKind::Blocked => {
                InstanceEvent::StepFailed { token, fails_run: kind == IncidentKind::Interrupted, message }
            }
            _ => InstanceEvent::IncidentRaised { token, kind, message },
        };
        if matches!(event, InstanceEvent::IncidentRaised { .. }) {
            self.tally_incident(kind);
        }
        self.emit(event);
    }

    fn tally_incident(&mut self, kind: IncidentKind) {
        self.turn.effects.push(Effect::Tally(Tally::Incident(self.instance().definition, kind)));
    }

    pub fn clear_incident(&mut self, token: TokenId) {
        if self.token(token).incident.is_some() {
            self.emit(InstanceEvent::IncidentResolved { token });
        }
    }

    pub fn place(&mut self, scope: TokenId, node: perdure_journal::NodeIx) -> TokenId {
        let token = self.instance().next_token;
        self.emit(InstanceEvent::TokenPlaced { scope, node, streak: self.turn.streak });
        token
    }

    /// An active instance waits for something outside the engine, or has an incident.
    fn mark_stuck(&mut self) {
        let instance = self.instance();
        if !instance.ready.is_empty() || !instance.resting.is_empty() {
            return;
        }
        let stranded = instance
            .tokens
            .iter()
            .filter(|(_, token)| token.phase == Phase::Parked && token.incident.is_none());
        for token in stranded.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.raise_incident(
                token,
                IncidentKind::Stuck,
                "this token waits for others, and none is left that could come",
            );
        }
    }
}
