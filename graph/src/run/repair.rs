//! What an operator can do to an instance.

use std::collections::BTreeMap;

use perdure_journal::{Awaits, IncidentKind, InstanceEvent, InstanceState, Text, TokenId, Variables};

use super::{Raised, Run};
use crate::nodes::human::path;
use crate::nodes::job;
use crate::{Error, Fault, NodeState, Phase, ROOT_TOKEN, Refusal, Token};

impl Run<'_, '_> {
    pub fn set_variables(&mut self, variables: Variables) {
        self.emit(InstanceEvent::VariablesSet { scope: ROOT_TOKEN, variables });
    }

    pub fn set_variables_at(
        &mut self,
        token: TokenId,
        is_local: bool,
        variables: Variables,
    ) -> Result<(), Refusal> {
        let instance = self.instance();
        if instance.state.has_ended() || !self.has_token(token) {
            return Err(Refusal::not_found(format!(
                "instance {} has no live token {token}: it has ended, or never was",
                instance.id
            )));
        }
        let mut by_scope = BTreeMap::<_, Variables>::new();
        for (name, json) in variables {
            let scope = if is_local { token } else { instance.owner_of(token, &name) };
            by_scope.entry(scope).or_default().push((name, json));
        }
        by_scope
            .into_iter()
            .for_each(|(scope, variables)| self.emit(InstanceEvent::VariablesSet { scope, variables }));
        Ok(())
    }

    /// Resumes each token that has an incident, at the part that failed.
    pub fn retry(&mut self) -> Result<(), Error> {
        let stopped = self.instance().tokens.iter().filter(|(_, token)| token.incident.is_some());
        let stopped: Vec<_> = stopped.map(|(id, _)| *id).collect();
        if stopped.is_empty() {
            return Err(Refusal::conflict(format!(
                "instance {} has no incident to retry",
                self.instance().id
            ))
            .into());
        }
        stopped.into_iter().for_each(|token| self.resolve_incident(token));
        Ok(self.catch_up()?)
    }

    pub fn resolve(&mut self, number: u64) -> Result<(), Error> {
        let instance = self.instance();
        let has_it =
            |token: &Token| token.incident.as_ref().is_some_and(|incident| incident.number == number);
        let Some((&id, token)) = instance.tokens.iter().find(|(_, token)| has_it(token)) else {
            return Err(Refusal::not_found(format!(
                "instance {} has no open incident {number}: it is resolved, or never was",
                instance.id
            ))
            .into());
        };
        let left = match &token.state {
            NodeState::Job(job) if needs_answer(token) => Some((job.id, job.attempts_left())),
            _ => None,
        };
        if let (Some((job, 0)), Phase::Active) = (left, &token.phase) {
            return Err(
                Refusal::conflict(format!("job {job} has no attempts left; give it some first")).into()
            );
        }
        self.resolve_incident(id);
        if let Some((_, left @ 1..)) = left {
            job::leave_attempts(self, id, left);
        }
        Ok(self.catch_up()?)
    }

    fn resolve_incident(&mut self, token: TokenId) {
        let renews_job = needs_answer(self.token(token));
        let is_unassigned = self
            .token(token)
            .incident
            .as_ref()
            .is_some_and(|incident| incident.kind == IncidentKind::NoActor);
        self.emit(InstanceEvent::IncidentResolved { token });
        if renews_job {
            self.emit(InstanceEvent::JobRenewed { token });
        } else if self.token(token).is_asking() && self.token(token).phase == Phase::Finishing {
            self.close_waiters(token);
            self.emit(InstanceEvent::AskedAgain { token });
        } else if is_unassigned {
            // A steer counts once.
            path::set_steer(self, token, Vec::new());
        }
    }

    pub fn suspend(&mut self) -> Result<(), Refusal> {
        self.switch(InstanceState::Active, InstanceEvent::Suspended {})
    }

    pub fn resume(&mut self) -> Result<(), Error> {
        self.switch(InstanceState::Suspended, InstanceEvent::Resumed {})?;
        Ok(self.catch_up()?)
    }

    pub fn halt(&mut self, cause: Text) {
        self.tally_incident(IncidentKind::Internal);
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

    /// Looks again at all that it may have missed. What had come to it goes before what was kept from it.
    fn catch_up(&mut self) -> Result<(), Fault> {
        if !self.is_at_work() {
            return Ok(());
        }
        let escalations = self.instance().kept_escalations.clone();
        if !escalations.is_empty() {
            self.emit(InstanceEvent::EscalationsReleased {});
        }
        for (call, code, variables) in escalations {
            self.escalate(call, Raised { is_error: false, code, message: None, variables })?;
        }
        for &token in self.instance().ready.clone().iter() {
            if self.has_token(token)
                && matches!(self.token(token).phase, Phase::Finishing | Phase::Raising { .. })
            {
                self.proceed(token)?;
            }
        }
        self.race_timers_and_messages()?;
        let instance = self.instance();
        let waiters = instance.waiters.keys().copied().collect();
        let scopes = instance.joining.clone();
        (self.agenda().fresh, self.agenda().moved) = (waiters, scopes);
        Ok(())
    }

    /// Fires the overdue timers that fell due before a held message came.
    fn race_timers_and_messages(&mut self) -> Result<(), Fault> {
        let (time, mut overdue) = (self.turn.time, Vec::new());
        for (id, awaits) in
            self.instance().waiters.iter().map(|(id, waiter)| (*id, waiter.awaits)).collect::<Vec<_>>()
        {
            match awaits {
                Awaits::Message => self.look_for_held(id)?,
                Awaits::Timer(next) => overdue.push((time.elapsed_at(next.due), id)),
                Awaits::Signal | Awaits::Condition => {}
            }
        }
        overdue.sort_unstable();
        let mut overdue = overdue.into_iter().peekable();
        while let (Some(&(due_ms, timer)), Some(&(message, _))) =
            (overdue.peek(), self.agenda().backlog.oldest())
        {
            if due_ms > time.elapsed_ms {
                break;
            } else if self.turn.message(message)?.held_since_ms < due_ms {
                self.take_oldest_held()?;
            } else if overdue.next().is_some()
                && self.instance().waiters.get(&timer).is_some_and(|timer| timer.primed.is_none())
            {
                self.fire(timer, Vec::new(), None)?;
            }
        }
        Ok(())
    }
}

/// Whether it was its job's answer, or the lack of one, that stopped the token.
fn needs_answer(token: &Token) -> bool {
    let kind = token.incident.as_ref().map(|incident| incident.kind);
    let by_answer = matches!(kind, Some(IncidentKind::Job | IncidentKind::Interrupted))
        || matches!(token.phase, Phase::Raising { .. });
    by_answer && matches!(token.state, NodeState::Job(_))
}
