//! Lists and counts, by the index alone.

use perdure_graph::Fault;
use perdure_graph::index::{Key, Place, prefix, query};
use perdure_journal::{DefinitionId, InstanceId, MessageId, Text, WorkId};

use crate::Reader;

impl Reader {
    /// In order. It reads no record, so it knows those too whose records are damaged.
    pub fn definition_names(&self) -> Result<Vec<(Text, DefinitionId)>, Fault> {
        let rows = query::all(&self.source, &prefix::definitions())?;
        let mut names: Vec<_> =
            rows.iter().map(|row| (row.first_text(), row.last() as DefinitionId)).collect();
        names.sort();
        Ok(names)
    }

    /// The open jobs above `after`, rising.
    pub fn jobs(&mut self, after: WorkId, limit: usize) -> Result<Vec<Place>, Fault> {
        self.merged(&query::job_prefixes(&self.source)?, after, limit, Key::to_place)
    }

    /// The kept messages above `after`, rising.
    pub fn messages(
        &mut self,
        name: Option<&str>,
        after: MessageId,
        limit: usize,
    ) -> Result<Vec<MessageId>, Fault> {
        let under = name.into_iter().fold(prefix::messages(), Key::text);
        self.merged(&query::groups(&self.source, &under, 1)?, after, limit, Key::last)
    }

    /// Joined ones too.
    pub fn held_messages(&mut self) -> Result<u64, Fault> {
        self.count(&prefix::messages())
    }

    pub fn called_by(&mut self, callers: &[InstanceId]) -> Result<Vec<InstanceId>, Fault> {
        let called = callers.iter().map(|caller| self.ids(&prefix::called(*caller)));
        Ok(called.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// How many index rows begin so.
    pub fn count(&self, prefix: &Key) -> Result<u64, Fault> {
        let mut count = 0;
        self.each_row(prefix, |_| count += 1)?;
        Ok(count)
    }

    /// The least `limit` over groups that are each in order.
    pub(crate) fn merged<T: Ord>(
        &self,
        groups: &[Key],
        after: u64,
        limit: usize,
        read: impl Fn(&Key) -> T,
    ) -> Result<Vec<T>, Fault> {
        let mut found = Vec::new();
        for group in groups {
            found.extend(query::page(&self.source, group, after, limit)?.iter().map(&read));
            found.sort();
            found.truncate(limit);
        }
        Ok(found)
    }

    pub(crate) fn each_row(&self, prefix: &Key, mut visit: impl FnMut(&[u8])) -> Result<(), Fault> {
        let each = |row: &[u8]| {
            visit(row);
            std::ops::ControlFlow::Continue(())
        };
        self.source.0.scan_keys(prefix, &[], each).map_err(crate::fault_of)
    }

    pub(crate) fn ids(&self, prefix: &Key) -> Result<Vec<InstanceId>, Fault> {
        let mut ids = Vec::new();
        self.each_row(prefix, |row| ids.push(Key::from(row).last()))?;
        Ok(ids)
    }
}
