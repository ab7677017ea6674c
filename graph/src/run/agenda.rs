//! What events make necessary besides steps: testing conditions and joins, and taking held messages.

use std::collections::{BTreeMap, BTreeSet};

use perdure_journal::{Awaits, InstanceEvent, Text, TokenId, WaiterId};

use super::Run;
use super::backlog::Backlog;
use crate::nodes::join;
use crate::turn::Slot;
use crate::{Fault, State};

/// What an instance must look at before its next step. It is worked off within the turn, so it is never stored.
#[derive(Default)]
pub(crate) struct Agenda {
    /// It has thrown something, and those that caught it go first.
    pub(super) gives_way: bool,
    /// The variables that have changed, by their scopes.
    pub(super) changed: BTreeMap<TokenId, Vec<Text>>,
    /// Scopes in which a token has moved while another waits at a join.
    pub(super) moved: BTreeSet<TokenId>,
    /// Waiters that may be satisfied already.
    pub(super) fresh: BTreeSet<WaiterId>,
    pub(super) backlog: Backlog,
    /// Effort that is not on record yet.
    pub(super) toil: u64,
}

impl Run<'_, '_> {
    pub(super) fn agenda(&mut self) -> &mut Agenda {
        self.turn.slots[self.slot].agenda.get_or_insert_default()
    }

    pub(super) fn agenda_if_any(&self) -> Option<&Agenda> {
        self.turn.slots[self.slot].agenda.as_deref()
    }

    /// Puts on the agenda what an event is about to make necessary.
    pub(super) fn plan_for(&mut self, event: &InstanceEvent) {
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

    /// Does one thing from the agenda that cannot wait. False if there is none.
    pub(super) fn do_urgent_work(&mut self) -> Result<bool, Fault> {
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
}
