//! Conditional events: tested when armed and after each change of variables.

use perdure_expr::{Expression, Value};
use perdure_journal::{InstanceEvent, TokenId, WaiterId};
use perdure_model::Trigger;

use super::{Run, Site, Step};
use crate::{Fault, ROOT_TOKEN, Waiter};

impl Run<'_, '_> {
    pub(super) fn condition_holds(&mut self, condition: &Expression, site: Site) -> Step<bool> {
        let null_is_false = |value: &Value| value.as_bool().or(value.is_null().then_some(false));
        self.evaluate_as(condition, site, ("a condition", "true, false or null"), null_is_false)
    }

    /// The conditional waiters that can see a scope's variables.
    pub(super) fn conditions_under(&self, scope: TokenId) -> Vec<WaiterId> {
        let instance = self.instance();
        match scope {
            ROOT_TOKEN => instance.condition_waiters.iter().copied().collect(),
            _ if !self.has_token(scope) => Vec::new(),
            _ => (instance.subtree(scope).into_iter())
                .flat_map(|token| instance.token(token).waiters.iter().copied())
                .filter(|waiter| instance.condition_waiters.contains(waiter))
                .collect(),
        }
    }

    pub(super) fn test_condition(&mut self, waiter: WaiterId) -> Result<(), Fault> {
        let template = self.template.clone();
        let Waiter { token, node, trigger, persistent, holds: held, ref primed, .. } =
            self.instance().waiters[&waiter];
        let catch = template.catch(node).expect("a waiter's node catches");
        let (Trigger::Condition(condition), None) = (&catch.triggers[trigger as usize], primed) else {
            return Ok(());
        };
        let site = Site::at(if catch.attached_to.is_some() { self.token(token).scope } else { token });
        let holds = match self.condition_holds(condition, site) {
            // The incident that is there already says what to mend first, and a retry tests this again.
            Err(_) if self.token(token).incident.is_some() => return Ok(()),
            outcome => self.or_incident(token, outcome)?.unwrap_or(held),
        };
        if persistent && holds != held {
            self.emit(InstanceEvent::ConditionChanged { waiter, holds });
        }
        if holds && !held {
            // Conditions that set each other off must meet the limit too.
            self.turn.streak = self.turn.streak.saturating_add(1);
            self.fire(waiter, Vec::new(), None)?;
        }
        Ok(())
    }
}
