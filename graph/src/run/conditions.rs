//! Conditional events: tested when armed and after each change of variables.

use perdure_expr::{Expression, Value};
use perdure_journal::{InstanceEvent, NodeIx, Text, TokenId, WaiterId};
use perdure_model::{Kind, Trigger};

use super::{Run, Site, StepResult};
use crate::template::triggers;
use crate::{Fault, Waiter};

/// False only if the expression's value cannot depend on that variable: its text has neither the name, nor a function
/// that looks a name up or gives something new each time.
pub(crate) fn may_read(expression: &Expression, name: &str) -> bool {
    let source = expression.source();
    let is_in_word =
        |next: Option<char>| next.is_some_and(|next| next.is_ascii_alphanumeric() || next == '_');
    [name, "getVariable", "hasVariable", "now", "today", "random", "uuid"].into_iter().any(|word| {
        source.match_indices(word).any(|(at, _)| {
            !is_in_word(source[..at].chars().next_back())
                && !is_in_word(source[at + word.len()..].chars().next())
        })
    })
}

impl Run<'_, '_> {
    pub(super) fn condition_holds(&mut self, condition: &Expression, site: Site) -> StepResult<bool> {
        let null_is_false = |value: &Value| value.as_bool().or(value.is_null().then_some(false));
        self.evaluate_as(condition, site, ("a condition", "true, false or null"), null_is_false)
    }

    /// Puts on the agenda the conditional events and complex gateways that may read what has changed in a scope.
    pub(super) fn plan_tests(&mut self, scope: TokenId, names: &[Text]) {
        let (instance, template) = (self.instance(), &self.template);
        let is_concerned = |node: &NodeIx| {
            let reads = |condition| names.iter().any(|name| may_read(condition, name));
            match &template.node(*node).kind {
                Kind::Complex { activation } => activation.as_ref().is_some_and(reads),
                _ => triggers(template.node(*node))
                    .iter()
                    .any(|trigger| matches!(trigger, Trigger::Condition(condition) if reads(condition))),
            }
        };
        let armed = &instance.condition_waiters;
        let nodes = std::iter::successors(armed.first(), |(node, _)| armed.range((node + 1, 0)..).next());
        let nodes: Vec<NodeIx> = nodes.map(|(node, _)| *node).filter(is_concerned).collect();
        let concerns_gateway = template.complex_gateways.iter().any(is_concerned);
        if nodes.is_empty() && !concerns_gateway || !self.has_token(scope) {
            return;
        }
        let concerned = nodes.iter().flat_map(|node| armed.range((*node, 0)..(node + 1, 0)));
        let owners = concerned.map(|(_, waiter)| instance.waiters[waiter].token);
        let waiters =
            instance.those_within(scope, owners).into_iter().flat_map(|id| &instance.token(id).waiters);
        let is_armed = |waiter: &WaiterId| nodes.iter().any(|node| armed.contains(&(*node, *waiter)));
        let waiters = waiters.copied().filter(is_armed).collect();
        let joining = instance.joining.iter().copied().take_while(|_| concerns_gateway);
        let mut scopes = instance.those_within(scope, joining);
        scopes.retain(|id| concerns_gateway && instance.joining.contains(id));
        self.agenda().fresh.extend::<Vec<WaiterId>>(waiters);
        self.agenda().moved.extend(scopes);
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
