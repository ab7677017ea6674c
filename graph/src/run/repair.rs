//! What an operator can do to an instance.

use perdure_journal::{IncidentKind, InstanceEvent, InstanceState, Text, Variables};

use super::Run;
use crate::{NodeState, Phase, ROOT_TOKEN, Refusal};

impl Run<'_, '_> {
    pub fn set_variables(&mut self, variables: Variables) {
        self.emit(InstanceEvent::VariablesSet { scope: ROOT_TOKEN, variables });
    }

    /// Resumes each token that has an incident, at the part that failed.
    pub fn retry(&mut self) -> Result<(), Refusal> {
        let stopped = self.instance().tokens.iter().filter_map(|(id, token)| {
            let by_answer =
                matches!(token.incident.as_ref()?.kind, IncidentKind::Job | IncidentKind::Interrupted)
                    || matches!(token.phase, Phase::Raising { .. });
            Some((*id, by_answer && matches!(token.state, NodeState::Job(_))))
        });
        let stopped: Vec<_> = stopped.collect();
        if stopped.is_empty() {
            return Err(Refusal::conflict(format!(
                "instance {} has no incident to retry",
                self.instance().id
            )));
        }
        for (token, asks_again) in stopped {
            self.emit(InstanceEvent::IncidentResolved { token });
            if asks_again {
                self.emit(InstanceEvent::JobRenewed { token });
            }
        }
        self.catch_up();
        Ok(())
    }

    pub fn suspend(&mut self) -> Result<(), Refusal> {
        self.switch(InstanceState::Active, InstanceEvent::Suspended {})
    }

    pub fn resume(&mut self) -> Result<(), Refusal> {
        self.switch(InstanceState::Suspended, InstanceEvent::Resumed {})?;
        self.catch_up();
        Ok(())
    }

    pub fn halt(&mut self, cause: Text) {
        self.emit(InstanceEvent::IncidentRaised {
            token: ROOT_TOKEN,
            kind: IncidentKind::Internal,
            message: cause,
        });
    }

    fn switch(&mut self, from: InstanceState, event: InstanceEvent) -> Result<(), Refusal> {
        let (id, state) = (self.instance().id, self.instance().state);
        if state != from {
            return Err(Refusal::conflict(format!("instance {id} is {}, not {}", state.name(), from.name())));
        }
        self.emit(event);
        Ok(())
    }

    /// Looks again at all that it may have missed.
    fn catch_up(&mut self) {
        let instance = self.instance();
        let waiters = instance.waiters.keys().copied().collect();
        let scopes =
            instance.tokens.iter().filter(|(_, token)| token.state.has_joins()).map(|(id, _)| *id).collect();
        (self.agenda().fresh, self.agenda().moved) = (waiters, scopes);
    }
}
