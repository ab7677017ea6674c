//! A step that fails, and the incident that it leaves.

use perdure_journal::{IncidentKind, InstanceEvent, TokenId};

use super::Run;
use crate::{Effect, Fault, Phase, ROOT_TOKEN, Tally};

/// Why a step went no further.
pub(crate) enum Stop {
    Incident(IncidentKind, String),
    Fault(Fault),
}

pub(crate) type StepResult<T = ()> = Result<T, Stop>;

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl Run<'_, '_> {
    /// Turns a step's failure into its token's incident.
    pub fn or_incident<T>(&mut self, token: TokenId, outcome: StepResult<T>) -> Result<Option<T>, Fault> {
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

    pub(super) fn tally_incident(&mut self, kind: IncidentKind) {
        self.turn.effects.push(Effect::Tally(Tally::Incident(self.instance().definition, kind)));
    }

    pub fn clear_incident(&mut self, token: TokenId) {
        if self.token(token).incident.is_some() {
            self.emit(InstanceEvent::IncidentResolved { token });
        }
    }

    /// An active instance waits for something outside the engine, or has an incident.
    pub(super) fn mark_stuck(&mut self) {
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
