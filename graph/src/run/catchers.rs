//! Errors and escalations climb from where they are thrown to the innermost catcher.

use perdure_journal::{Cause, IncidentKind, InstanceEvent, InstanceId, NodeIx, Text, TokenId, Variables};
use perdure_model::{Catcher, Trigger};

use super::{Run, StepResult, Stop};
use crate::template::triggers;
use crate::{Fault, NodeState, Phase, Role, Template};

/// An error or an escalation, on its way to a catcher.
#[derive(Clone)]
pub(crate) struct Raised {
    pub is_error: bool,
    pub code: Text,
    pub message: Option<Text>,
    pub variables: Variables,
}

/// The node that catches it, and the token on whose behalf.
pub(crate) struct Found {
    instance: InstanceId,
    /// Where the throw came into that instance: the thrower, or a call.
    from: TokenId,
    owner: TokenId,
    node: NodeIx,
}

impl Raised {
    fn catcher<'t>(&self, trigger: &'t Trigger) -> Option<&'t Catcher> {
        match (trigger, self.is_error) {
            (Trigger::Error(catcher), true) | (Trigger::Escalation(catcher), false) => Some(catcher),
            _ => None,
        }
    }

    /// The one of `nodes` that takes it: the exact code beats a catch-all.
    fn best<'t>(
        &self,
        template: &'t Template,
        nodes: impl Iterator<Item = NodeIx>,
    ) -> Option<(NodeIx, &'t Catcher)> {
        nodes
            .flat_map(|node| {
                triggers(template.node(node))
                    .iter()
                    .filter_map(move |trigger| Some((node, self.catcher(trigger)?)))
            })
            .filter(|(_, catcher)| catcher.code.as_ref().is_none_or(|code| **code == *self.code))
            .min_by_key(|(_, catcher)| catcher.code.is_none())
    }
}

impl Run<'_, '_> {
    fn find_catcher(&mut self, thrower: TokenId, thrown: &Raised) -> Result<Option<Found>, Fault> {
        let (mut instance, mut from) = (self.instance().id, thrower);
        loop {
            let run = self.turn.run(instance)?;
            if let Some((owner, node)) = run.catcher_here(from, thrown) {
                return Ok(Some(Found { instance, from, owner, node }));
            }
            let Cause::Call { instance: caller, token, .. } = run.instance().cause else { return Ok(None) };
            (instance, from) = (caller, token);
        }
    }

    fn catcher_here(&self, from: TokenId, thrown: &Raised) -> Option<(TokenId, NodeIx)> {
        let template = &*self.template;
        let mut left = None;
        self.instance().chain(from).find_map(|(id, token)| {
            // What an event subprocess throws is for those further out, never for itself.
            let left = left.replace(token.node);
            let is_armed = matches!(&token.state, NodeState::Scope(scope) if !scope.interrupted);
            let inner = template
                .scope(token.node)
                .filter(|_| is_armed)
                .map_or(&[][..], |scope| &scope.event_subprocesses);
            let starts = inner
                .iter()
                .filter(|inner| Some(**inner) != left)
                .filter_map(|inner| template.scope(*inner))
                .flat_map(|inner| inner.starts.iter().copied());
            let has_boundaries = matches!(token.role, Role::Plain | Role::Loop);
            let boundaries = template.node(token.node).boundaries.iter().copied().filter(|_| has_boundaries);
            thrown
                .best(template, starts)
                .or_else(|| thrown.best(template, boundaries))
                .map(|(node, _)| (id, node))
        })
    }

    pub fn error_catcher(&mut self, thrower: TokenId, error: &Raised) -> StepResult<Found> {
        self.find_catcher(thrower, error)?.ok_or_else(|| {
            let detail = error.message.as_ref().map(|message| format!(" ({message})")).unwrap_or_default();
            Stop::Incident(
                IncidentKind::UncaughtError,
                format!("nothing catches the error `{}`{detail}", error.code),
            )
        })
    }

    /// The thrower, and its whole instance, may be gone after this.
    pub fn hand_to(&mut self, found: Found, thrown: Raised) -> Result<(), Fault> {
        let mut run = self.turn.run(found.instance)?;
        if run.instance().is_halted() {
            // The call keeps it, and it climbs on from there once the instance goes on.
            let (token, Raised { is_error, code, message, variables }) = (found.from, thrown);
            if is_error {
                run.cancel_child(token)?;
                run.emit(InstanceEvent::ErrorRaised { token, code, message, variables });
            } else {
                run.emit(InstanceEvent::EscalationKept { token, code, variables });
            }
            return Ok(());
        }
        let (_, catcher) =
            thrown.best(&run.template, [found.node].into_iter()).expect("it was found to catch this");
        let named = [
            (&catcher.code_variable, Some(&thrown.code)),
            (&catcher.message_variable, thrown.message.as_ref()),
        ];
        let named = named.into_iter().filter_map(|(name, text)| {
            let value =
                text.map_or(perdure_expr::Value::Null, |text| perdure_expr::Value::Text(text.clone()));
            Some((name.as_deref()?.into(), value.to_json().into()))
        });
        let variables = thrown.variables.iter().cloned().chain(named).collect();
        run.react(found.owner, found.node, variables)
    }

    pub fn escalate(&mut self, from: TokenId, escalation: Raised) -> Result<(), Fault> {
        if !self.has_token(from) {
            return Ok(());
        }
        self.find_catcher(from, &escalation)?.map_or(Ok(()), |found| self.hand_to(found, escalation))
    }

    /// The step of a token whose job or child has answered with an error.
    pub(super) fn raise_error(&mut self, token: TokenId) -> StepResult {
        let Phase::Raising { code, message } = self.token(token).phase.clone() else {
            unreachable!("it has an error")
        };
        let error =
            Raised { is_error: true, code, message, variables: self.token(token).result.to_variables() };
        let found = self.error_catcher(token, &error)?;
        Ok(self.hand_to(found, error)?)
    }
}
