//! An instance's index rows, part by part, so that a change to one token costs the same in any instance.

use perdure_journal::{Awaits, Cause, IncidentKind, InstanceEvent, NodeIx, Stream, Text, TokenId, WaiterId};
use smallvec::SmallVec;

use super::{Instance, ROOT_TOKEN, Waiter};
use crate::index::{Alarm, Row};
use crate::{JobStatus, NodeState, Phase};

/// Up to so many, an instance's own rows say where its tokens are.
const FEW_TOKENS: usize = 64;

pub(crate) type Rows = SmallVec<[Row; 2]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    /// What belongs to no token or waiter. For other streams, everything.
    Own,
    Token(TokenId),
    Waiter(WaiterId),
    /// By its place among the done tasks.
    Done(usize),
    Copies,
}

impl Instance {
    pub(crate) fn parts(&self) -> impl Iterator<Item = Part> {
        let tokens = self.tokens.keys().copied().map(Part::Token);
        let waiters = self.waiters.keys().copied().map(Part::Waiter);
        [Part::Own, Part::Copies]
            .into_iter()
            .chain(tokens)
            .chain(waiters)
            .chain((0..self.done.len()).map(Part::Done))
    }

    /// The tokens and waiters whose rows an event may change.
    pub(crate) fn parts_touched_by(&self, event: &InstanceEvent) -> SmallVec<[Part; 2]> {
        use InstanceEvent::*;
        let one = |part| SmallVec::from_buf_and_len([part; 2], 1);
        match *event {
            Suspended {} | Resumed {} | RanAway {} | IncidentRaised { kind: IncidentKind::Internal, .. } => {
                self.parts().collect()
            }
            IncidentResolved { .. } if self.is_halted() => self.parts().collect(),
            WaiterOpened { .. } => one(Part::Waiter(self.next_waiter)),
            WaiterFired { waiter, .. } => self.siblings_of(waiter).into_iter().map(Part::Waiter).collect(),
            WaiterPrimed { waiter, .. } | WaiterRearmed { waiter, .. } | WaiterClosed { waiter } => {
                one(Part::Waiter(waiter))
            }
            IncidentRaised { token, .. }
            | IncidentResolved { token }
            | TokenCancelled { token }
            | ErrorRaised { token, .. }
            | JobCreated { token, .. }
            | JobHandedOut { token, .. }
            | LeaseExtended { token, .. }
            | JobCompleted { token, .. }
            | JobFailed { token, .. }
            | JobReleased { token }
            | JobInterrupted { token }
            | JobRenewed { token }
            | JobSuspended { token }
            | StepFailed { token, .. }
            | TaskCreated { token, .. }
            | TaskReassigned { token, .. } => one(Part::Token(token)),
            TaskActed { token, .. } => [Part::Token(token), Part::Done(self.done.len())].into(),
            CopyCreated { .. } | CopyRead { .. } => one(Part::Copies),
            _ => SmallVec::new(),
        }
    }

    pub(crate) fn rows(&self, part: Part) -> Rows {
        match part {
            // Before its first event an instance has no version, and no rows.
            Part::Own if self.version == 0 => Rows::new(),
            Part::Own => self.own_rows(),
            Part::Done(at) => {
                let (Some(done), instance) = (self.done.get(at), self.id) else { return Rows::new() };
                let theirs = done.by.clone().map(|user| Row::DoneTask { user, task: done.task, instance });
                theirs.into_iter().chain([Row::AnyDoneTask { task: done.task, instance }]).collect()
            }
            Part::Copies => {
                let copies = self.copies.iter();
                copies
                    .map(|(user, copy)| Row::Copy {
                        user: user.clone(),
                        is_read: copy.is_read,
                        instance: self.id,
                    })
                    .collect()
            }
            Part::Waiter(id) => {
                self.waiters.get(&id).and_then(|waiter| self.waiter_row(id, waiter)).into_iter().collect()
            }
            Part::Token(id) => match self.tokens.get(&id).map(|token| (token, &token.state)) {
                Some((token, NodeState::Job(job))) => job.rows(self, id, token),
                Some((token, NodeState::Task(task))) if token.phase == Phase::Active => task.rows(self, id),
                _ => Rows::new(),
            },
        }
    }

    fn own_rows(&self) -> Rows {
        let Self { id: instance, definition, version, state, .. } = *self;
        let mut rows = Rows::new();
        rows.push(Row::Instance { definition, state, version, instance });
        if let Some(key) = self.key.clone() {
            rows.push(Row::InstanceKey { key, ended: state.has_ended(), definition, instance });
        }
        match (&self.cause, &self.initiator) {
            (Cause::Call { instance: caller, .. }, _) => rows.push(Row::Called { caller: *caller, instance }),
            (_, Some(user)) => rows.push(Row::Initiated { user: user.clone(), instance }),
            _ => {}
        }
        for (source, key) in &self.sources {
            rows.push(Row::Fork { source: *source, instance });
            rows.extend(key.clone().map(|key| Row::ForkOfKey { key, instance }));
        }
        if self.incidents_raised > 0 {
            rows.push(Row::Troubled { definition, state, version, instance });
        }
        if self.open_incidents > 0 {
            rows.push(Row::Stopped { definition, state, version, instance });
        }
        if self.tokens.len() > FEW_TOKENS {
            rows.push(Row::Crowded { definition, version, instance });
        } else {
            self.add_resting_rows(&mut rows);
        }
        if self.is_runnable() {
            rows.push(Row::Runnable { instance });
        }
        rows
    }

    /// The tokens that no job's row shows, and the incidents, as 0 or 1 of each for a token.
    pub fn resting_beside_jobs(&self) -> impl Iterator<Item = (NodeIx, u8, u8)> {
        self.tokens.iter().filter(|(id, _)| **id != ROOT_TOKEN).filter_map(|(_, token)| {
            let has_job_row = token.phase == Phase::Active
                && matches!(&token.state, NodeState::Job(job) if job.status != JobStatus::WithHandler);
            // A scope's or a loop's own token is shown by those inside it.
            let (counts, is_stopped) = (token.children.is_empty() && !has_job_row, token.incident.is_some());
            (counts || is_stopped).then_some((token.node, counts.into(), is_stopped.into()))
        })
    }

    fn add_resting_rows(&self, rows: &mut Rows) {
        let Self { id: instance, definition, version, .. } = *self;
        for (node, tokens, incidents) in self.resting_beside_jobs() {
            match rows.iter_mut().find(|row| matches!(row, Row::Resting { node: at, .. } if *at == node)) {
                Some(Row::Resting { tokens: all, incidents: open, .. }) => {
                    (*all, *open) = (*all + tokens, *open + incidents)
                }
                _ => rows.push(Row::Resting { definition, version, node, tokens, incidents, instance }),
            }
        }
    }

    fn waiter_row(&self, id: WaiterId, waiter: &Waiter) -> Option<Row> {
        if waiter.primed.is_some() {
            return None;
        }
        let name = || waiter.name.clone().unwrap_or_default();
        match waiter.awaits {
            Awaits::Message if self.is_halted() => {
                let (definition, instance) = (self.definition, self.id);
                // A fork keeps nobody else from its source's messages.
                let is_its_own =
                    |key: &Text| self.sources.iter().all(|(_, theirs)| theirs.as_ref() != Some(key));
                Some(Row::HaltedWaiter {
                    definition,
                    message: name(),
                    key: waiter.key.clone().filter(is_its_own)?,
                    instance,
                    waiter: id,
                })
            }
            _ if self.is_halted() => None,
            Awaits::Message => Some(Row::MessageWaiter {
                definition: self.definition,
                message: name(),
                key: waiter.key.clone(),
                since: waiter.since,
                instance: self.id,
                waiter: id,
            }),
            Awaits::Signal => Some(Row::SignalWaiter { signal: name(), instance: self.id, waiter: id }),
            Awaits::Timer(next) => Some(Row::Timer {
                due: next.due,
                stream: Stream::Instance(self.id),
                alarm: Alarm::Waiter(id),
            }),
            Awaits::Condition => None,
        }
    }
}
