//! Human tasks, and each person's lists. A page reads its own rows and no others.

use std::collections::BTreeMap;

use perdure_graph::Fault;
use perdure_graph::index::{Key, Place, Row, prefix, query};
use perdure_journal::{InstanceId, WorkId};

use crate::{Reader, Source};

impl Reader {
    /// Those on offer above `after`, rising.
    pub fn tasks(&mut self, after: WorkId, limit: usize) -> Result<Vec<Place>, Fault> {
        self.merged(&[prefix::tasks()], after, limit, Key::to_place)
    }

    pub fn task(&mut self, id: WorkId) -> Result<Option<Place>, Fault> {
        query::task(&self.source, id)
    }

    /// The user's own, and those that anyone may do.
    pub fn tasks_for(&mut self, user: &str, mut after: WorkId, limit: usize) -> Result<Vec<Place>, Fault> {
        let mut groups = vec![prefix::tasks_for(Some(user)), prefix::tasks_for(None)];
        groups.dedup();
        let mut found = Vec::new();
        while found.len() < limit {
            let page = self.merged(&groups, after, limit - found.len(), Key::to_place)?;
            let Some(last) = page.last() else { break };
            after = last.id;
            for place in page {
                let barred =
                    self.source.row(&Row::TaskBarredTo { user: user.into(), task: place.id }.key())?;
                found.extend(barred.is_none().then_some(place));
            }
        }
        Ok(found)
    }

    pub fn done_tasks(
        &mut self,
        user: &str,
        after: WorkId,
        limit: usize,
    ) -> Result<Vec<(WorkId, InstanceId)>, Fault> {
        self.merged(&[prefix::done_tasks(user)], after, limit, |row| row.tail::<2>().into())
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

    pub fn copies(
        &mut self,
        user: &str,
        unread_only: bool,
        after: InstanceId,
        limit: usize,
    ) -> Result<Vec<InstanceId>, Fault> {
        let groups = [prefix::copies(user, false), prefix::copies(user, true)];
        self.merged(&groups[..if unread_only { 1 } else { 2 }], after, limit, Key::last)
    }
}
