//! Look-ups for searches: all tasks, and what only an instance's history tells.

use std::collections::BTreeMap;

use perdure_graph::index::{Key, prefix};
use perdure_graph::{Fault, NodeState, Phase};
use perdure_journal::{IncidentKind, InstanceEvent, InstanceId, NodeIx, Position, Text, TokenId, WorkId};

use crate::Reader;

/// An incident, as it was raised.
pub struct Raised {
    pub number: u64,
    pub token: TokenId,
    pub node: NodeIx,
    /// If it is the job that has stopped, and not what came of it.
    pub job: Option<WorkId>,
    pub kind: IncidentKind,
    pub message: Text,
    pub wall_ms: i64,
}

impl Reader {
    /// Tasks above `after` with their instances, rising. For a user they are those that may be theirs.
    pub fn select_tasks(
        &mut self,
        user: Option<&str>,
        open: bool,
        done: bool,
        after: WorkId,
        limit: usize,
    ) -> Result<Vec<(WorkId, InstanceId)>, Fault> {
        let mut found = BTreeMap::new();
        if open {
            let on_offer = match user {
                Some(user) => self.tasks_for(user, after, limit)?,
                None => self.tasks(after, limit)?,
            };
            let halted = self.merged(&[prefix::halted_tasks()], after, limit, Key::to_place)?;
            found.extend(on_offer.into_iter().chain(halted).map(|place| (place.id, place.instance)));
        }
        if done {
            let group = user.map_or_else(prefix::all_done_tasks, prefix::done_tasks);
            found.extend(self.merged(&[group], after, limit, |row| <(u64, u64)>::from(row.tail::<2>()))?);
        }
        Ok(found.into_iter().take(limit).collect())
    }

    /// Every incident that an instance has had, oldest first.
    pub fn incidents(&mut self, id: InstanceId) -> Result<Vec<Raised>, Fault> {
        let mut raised = Vec::new();
        self.trace(id, Position::MAX, &mut |moment| {
            if let InstanceEvent::IncidentRaised { token, kind, message } = moment.event {
                let stopped = moment.instance.token(*token);
                raised.push(Raised {
                    number: moment.instance.incidents_raised + 1,
                    token: *token,
                    node: stopped.node,
                    job: match (&stopped.state, &stopped.phase) {
                        (NodeState::Job(job), Phase::Active | Phase::Failing { .. }) => Some(job.id),
                        _ => None,
                    },
                    kind: *kind,
                    message: message.clone(),
                    wall_ms: moment.header.time.wall_ms,
                });
            }
        })?;
        Ok(raised)
    }

    pub fn called_by(&mut self, callers: &[InstanceId]) -> Result<Vec<InstanceId>, Fault> {
        let called = callers.iter().map(|caller| self.ids(&prefix::called(*caller)));
        Ok(called.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// When an instance was last suspended, by the wall clock.
    pub fn suspended_ms(&mut self, id: InstanceId) -> Result<Option<i64>, Fault> {
        let mut last = None;
        self.trace(id, Position::MAX, &mut |moment| {
            if let InstanceEvent::Suspended {} | InstanceEvent::Forked { .. } = moment.event {
                last = Some(moment.header.time.wall_ms);
            }
        })?;
        Ok(last)
    }
}
