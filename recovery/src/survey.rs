//! Look-ups for searches: instances in either direction, all tasks, and what only an instance's history tells.

use std::collections::BTreeMap;

use perdure_graph::index::{Key, prefix, query};
use perdure_graph::{Fault, NodeState, Phase};
use perdure_journal::{
    DefinitionId, IncidentKind, InstanceEvent, InstanceId, InstanceState, NodeIx, Position, Stream, Text,
    TokenId, WorkId,
};

use crate::Reader;

/// Which instances are wanted. All that it says is in the index.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub ids: Option<Vec<InstanceId>>,
    pub definition: Option<Text>,
    pub states: Option<Vec<InstanceState>>,
    pub key: Option<Text>,
    pub initiator: Option<Text>,
    /// Only those that have or have had an incident.
    pub troubled: bool,
}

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

/// For each condition, groups of rows that end with an id. The first is paged through, and the others are looked up.
struct Plan {
    ids: Option<Vec<InstanceId>>,
    conditions: Vec<Vec<Key>>,
}

impl Reader {
    /// The ids past `bound`: rising or, if `falling`, falling.
    pub fn select(
        &mut self,
        selection: &Selection,
        bound: u64,
        falling: bool,
        limit: usize,
    ) -> Result<Vec<InstanceId>, Fault> {
        let plan = self.plan(selection)?;
        if !falling {
            return self.between(&plan, bound, u64::MAX, limit);
        }
        // The index is read only forwards, so it is gone through in ever wider windows.
        let mut top = self.tip()?.counters.instance.min(bound.saturating_sub(1));
        let (mut found, mut width) = (Vec::new(), limit as u64);
        while found.len() < limit && top > 0 {
            let bottom = top.saturating_sub(width);
            found.extend(self.between(&plan, bottom, top, (top - bottom) as usize)?.into_iter().rev());
            (top, width) = (bottom, width.saturating_mul(2));
        }
        found.truncate(limit);
        Ok(found)
    }

    fn plan(&self, selection: &Selection) -> Result<Plan, Fault> {
        let index = self.index();
        let definition: Option<DefinitionId> = match &selection.definition {
            Some(name) => match query::definition(index, name)? {
                None => return Ok(Plan { ids: Some(Vec::new()), conditions: Vec::new() }),
                known => known,
            },
            None => None,
        };
        let mut conditions = Vec::new();
        if let Some(key) = &selection.key {
            conditions.push(query::groups(index, &prefix::keyed(key), 1)?);
        }
        conditions.extend(selection.initiator.iter().map(|user| vec![prefix::initiated(user)]));
        if selection.troubled
            || conditions.is_empty() && selection.ids.is_none()
            || definition.is_some()
            || selection.states.is_some()
        {
            // Both kinds of row go on with the definition and then the state.
            let kind = if selection.troubled { prefix::troubled() } else { prefix::all_instances() };
            let state_at = kind.len() + size_of::<u64>();
            let mut groups = query::groups(index, &definition.into_iter().fold(kind, Key::number), 1)?;
            if let Some(states) = &selection.states {
                groups.retain(|group| states.iter().any(|state| group[state_at] == *state as u8));
            }
            conditions.push(groups);
        }
        Ok(Plan { ids: selection.ids.clone(), conditions })
    }

    /// Above `after`, up to and with `top`.
    fn between(&self, plan: &Plan, mut after: u64, top: u64, limit: usize) -> Result<Vec<InstanceId>, Fault> {
        let mut found = Vec::new();
        if let Some(ids) = &plan.ids {
            for &id in ids.iter().filter(|id| **id > after && **id <= top) {
                if found.len() < limit
                    && self.has(Stream::Instance(id))?
                    && self.is_in_each(&plan.conditions, id)?
                {
                    found.push(id);
                }
            }
            return Ok(found);
        }
        while found.len() < limit && after < top {
            let page = self.merged(&plan.conditions[0], after, limit, Key::last)?;
            let Some(last) = page.last() else { break };
            after = *last;
            for id in page.into_iter().take_while(|id| *id <= top) {
                found.extend(self.is_in_each(&plan.conditions[1..], id)?.then_some(id));
            }
        }
        found.truncate(limit);
        Ok(found)
    }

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
                        (NodeState::Job(job), Phase::Active) => Some(job.id),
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
        let mut called = Vec::new();
        for &caller in callers {
            if self.has(Stream::Instance(caller))? {
                self.trace(caller, Position::MAX, &mut |moment| {
                    if let (InstanceEvent::ChildStarted { child, .. }, false) =
                        (moment.event, moment.is_copied)
                    {
                        called.push(*child);
                    }
                })?;
            }
        }
        Ok(called)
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
