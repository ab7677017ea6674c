//! Finding instances by the index alone, in either direction.

use perdure_graph::Fault;
use perdure_graph::index::{Key, prefix, query};
use perdure_journal::{DefinitionId, InstanceId, InstanceState, Stream, Text};

use crate::{Reader, Source};

/// The common conditions of a [`Selection`].
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub state: Option<InstanceState>,
    pub definition: Option<Text>,
    pub key: Option<Text>,
    /// Called instances are not their initiator's own.
    pub initiator: Option<Text>,
}

/// Which instances are wanted. All that it says is in the index.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Rising.
    pub ids: Option<Vec<InstanceId>>,
    pub definition: Option<Text>,
    /// Only those of one of these definitions.
    pub definitions: Option<Vec<DefinitionId>>,
    pub version: Option<u32>,
    pub states: Option<Vec<InstanceState>>,
    pub key: Option<Text>,
    /// Called instances are not their initiator's own.
    pub initiator: Option<Text>,
    pub caller: Option<InstanceId>,
    /// Only the forks and replays of this one, at any remove.
    pub source: Option<InstanceId>,
    /// Only those that have or have had an incident.
    pub troubled: bool,
    /// Only those that have one now.
    pub stopped: bool,
}

/// For each condition, groups of rows that end with an id. The first is paged through, and the others are looked up.
struct Plan<'s> {
    ids: Option<&'s [InstanceId]>,
    conditions: Vec<Vec<Key>>,
}

impl Reader {
    /// The ids above `after`, rising.
    pub fn instances(
        &mut self,
        filter: Filter,
        after: InstanceId,
        limit: usize,
    ) -> Result<Vec<InstanceId>, Fault> {
        let Filter { state, definition, key, initiator } = filter;
        let states = state.map(|state| vec![state]);
        self.select(
            &Selection { definition, states, key, initiator, ..Selection::default() },
            after,
            false,
            limit,
        )
    }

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
        // The index is read only forwards, so it is gone through in windows: wider after one that is sparse, and
        // narrower in place of one that holds much more than a page.
        let mut top = self.tip()?.counters.instance.min(bound.saturating_sub(1));
        let (mut found, mut width, too_many) = (Vec::new(), limit as u64, limit.saturating_mul(4));
        while found.len() < limit && top > 0 {
            let bottom = top.saturating_sub(width);
            let window = self.between(&plan, bottom, top, too_many)?;
            if window.len() == too_many {
                width = (top - bottom) / 2;
            } else {
                found.extend(window.into_iter().rev());
                (top, width) = (bottom, width.saturating_mul(2));
            }
        }
        found.truncate(limit);
        Ok(found)
    }

    fn plan<'s>(&self, selection: &'s Selection) -> Result<Plan<'s>, Fault> {
        let Selection { definitions, version, states, troubled, stopped, .. } = selection;
        let index = self.index();
        let definition: Option<DefinitionId> = match &selection.definition {
            Some(name) => match query::definition(index, name)? {
                None => return Ok(Plan { ids: Some(&[]), conditions: Vec::new() }),
                known => known,
            },
            None => None,
        };
        let mut conditions = Vec::new();
        if let Some(key) = &selection.key {
            conditions.push(query::groups(index, &prefix::keyed(key), 1)?);
        }
        conditions.extend(selection.caller.map(|caller| vec![prefix::called(caller)]));
        conditions.extend(selection.source.map(|source| vec![prefix::forks(source)]));
        conditions.extend(selection.initiator.iter().map(|user| vec![prefix::initiated(user)]));
        // These kinds of row all go on with the definition, the state and the version.
        let kind = match (stopped, troubled) {
            (true, _) => prefix::stopped(),
            (_, true) => prefix::troubled(),
            _ => prefix::all_instances(),
        };
        let narrows = *stopped
            || *troubled
            || definition.is_some()
            || definitions.is_some()
            || version.is_some()
            || states.is_some();
        if narrows || conditions.is_empty() && selection.ids.is_none() {
            let state_at = kind.len() + size_of::<u64>();
            let mut groups = query::groups(index, &definition.into_iter().fold(kind, Key::number), 1)?;
            groups.retain(|group| {
                let of = Key::from(&group[..state_at]).last() as DefinitionId;
                definitions.as_ref().is_none_or(|definitions| definitions.contains(&of))
                    && states
                        .as_ref()
                        .is_none_or(|states| states.iter().any(|state| group[state_at] == *state as u8))
                    && version.is_none_or(|version| group.last() == u64::from(version))
            });
            conditions.push(groups);
        }
        Ok(Plan { ids: selection.ids.as_deref(), conditions })
    }

    /// Above `after`, up to and with `top`.
    fn between(&self, plan: &Plan, mut after: u64, top: u64, limit: usize) -> Result<Vec<InstanceId>, Fault> {
        let mut found = Vec::new();
        if let Some(ids) = plan.ids {
            for &id in ids[ids.partition_point(|id| *id <= after)..].iter().take_while(|id| **id <= top) {
                if found.len() == limit {
                    break;
                }
                if self.is_in_each(&plan.conditions, id)? && self.has(Stream::Instance(id))? {
                    found.push(id);
                }
            }
            return Ok(found);
        }
        while found.len() < limit && after < top {
            // Nothing lies before the next id of any condition, so a rare one spares the pages of a common one.
            for groups in &plan.conditions[1..] {
                let Some(next) = self.merged(groups, after, 1, Key::last)?.pop() else { return Ok(found) };
                after = next - 1;
            }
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

    fn is_in_each(&self, conditions: &[Vec<Key>], id: InstanceId) -> Result<bool, Fault> {
        for groups in conditions {
            let mut rows =
                groups.iter().filter_map(|group| self.source.row(&group.clone().number(id)).transpose());
            if rows.next().transpose()?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
