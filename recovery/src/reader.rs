//! Questions about the store as of one commit.

use std::collections::HashMap;
use std::sync::Arc;

use perdure_graph::index::{Key, Place, prefix, query};
use perdure_graph::{Definition, Fault, Index, Instance, State};
use perdure_journal::{
    DefinitionId, Deployment, Header, InstanceId, InstanceState, NodeTable, Position, Stream, Text, Tip,
    WorkId,
};
use perdure_store::Snapshot;

use crate::{Committed, Source, load, rows};

pub struct Reader {
    pub(crate) source: Committed,
    pub(crate) tables: Tables,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum At {
    Latest,
    /// A position inside one command's records means the end of that command.
    Position(Position),
    /// By the wall clock, in milliseconds.
    Time(i64),
}

impl At {
    fn includes(self, header: &Header) -> bool {
        match self {
            Self::Latest => true,
            Self::Position(position) => header.command <= position,
            Self::Time(wall_ms) => header.time.wall_ms <= wall_ms,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub instance: Instance,
    pub table: Arc<NodeTable>,
    pub definition: Text,
    /// Of its last record by then.
    pub position: Position,
}

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub state: Option<InstanceState>,
    pub definition: Option<Text>,
    pub key: Option<Text>,
    /// Called instances are not their initiator's own.
    pub initiator: Option<Text>,
}

/// The name and the table of each version that has been asked for.
#[derive(Default)]
pub(crate) struct Tables(HashMap<(DefinitionId, u32), (Text, Arc<NodeTable>)>);

impl Tables {
    pub fn named(
        &mut self,
        source: &dyn Source,
        definition: DefinitionId,
        version: u32,
    ) -> Result<(Text, Arc<NodeTable>), Fault> {
        if let Some(known) = self.0.get(&(definition, version)) {
            return Ok(known.clone());
        }
        let Deployment { id, table, .. } = load::deployment(source, definition, version)?;
        Ok(self.0.entry((definition, version)).or_insert((id, Arc::new(table))).clone())
    }

    pub fn get(
        &mut self,
        source: &dyn Source,
        definition: DefinitionId,
        version: u32,
    ) -> Result<Arc<NodeTable>, Fault> {
        Ok(self.named(source, definition, version)?.1)
    }
}

impl Reader {
    pub fn new(snapshot: Snapshot) -> Result<Self, Fault> {
        Ok(Self { source: Committed(snapshot), tables: Tables::default() })
    }

    pub fn tip(&mut self) -> Result<Tip, Fault> {
        rows::tip(&self.source)
    }

    pub fn index(&self) -> &dyn Index {
        &self.source
    }

    pub fn deployment(&mut self, definition: DefinitionId, version: u32) -> Result<Arc<Deployment>, Fault> {
        load::deployment(&self.source, definition, version).map(Arc::new)
    }

    pub fn table(&mut self, definition: DefinitionId, version: u32) -> Result<Arc<NodeTable>, Fault> {
        self.tables.get(&self.source, definition, version)
    }

    /// None if there is no such instance, or was none then.
    pub fn instance(&mut self, id: InstanceId, at: At) -> Result<Option<Seen>, Fault> {
        let stream = Stream::Instance(id);
        let Some(position) = self.last_record(stream, at)? else { return Ok(None) };
        let State::Instance(instance) = self.state_at(stream, position)? else {
            return Err(Fault::Damaged(format!("a snapshot of {stream} is not of an instance")));
        };
        let (definition, table) = self.tables.named(&self.source, instance.definition, instance.version)?;
        Ok(Some(Seen { instance: *instance, table, definition, position }))
    }

    pub fn definition(&mut self, name: &str) -> Result<Option<Definition>, Fault> {
        query::definition(&self.source, name)?.map(|id| self.definition_by_id(id)).transpose()
    }

    /// By name.
    pub fn definitions(&mut self) -> Result<Vec<Definition>, Fault> {
        self.definition_names()?.into_iter().map(|(_, id)| self.definition_by_id(id)).collect()
    }

    /// In order. It reads no record, so it knows those too whose records are damaged.
    pub fn definition_names(&self) -> Result<Vec<(Text, DefinitionId)>, Fault> {
        let rows = query::all(&self.source, &prefix::definitions())?;
        let mut names: Vec<_> =
            rows.iter().map(|row| (row.first_text(), row.last() as DefinitionId)).collect();
        names.sort();
        Ok(names)
    }

    /// Whether the store has records of it. They are not read.
    pub fn has(&self, stream: Stream) -> Result<bool, Fault> {
        Ok(rows::head(&self.source, stream)?.is_some())
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.source.0
    }

    /// The ids above `after`, rising.
    pub fn instances(
        &mut self,
        filter: Filter,
        mut after: InstanceId,
        limit: usize,
    ) -> Result<Vec<InstanceId>, Fault> {
        let index = self.index();
        let definition = match filter.definition.map(|name| query::definition(index, &name)).transpose()? {
            Some(None) => return Ok(Vec::new()),
            known => known.flatten(),
        };
        // For each filter, groups of rows that end with an id. The first is paged through, and the others are looked up.
        let mut filters = Vec::new();
        if let Some(key) = &filter.key {
            let mut groups = query::groups(index, &prefix::keyed(key), 1)?;
            groups.retain(|group| definition.is_none_or(|definition| group.last() == u64::from(definition)));
            filters.push(groups);
        }
        filters.extend(filter.initiator.map(|user| vec![prefix::initiated(&user)]));
        if filters.is_empty() || filter.state.is_some() || definition.is_some() && filter.key.is_none() {
            let under = definition.into_iter().fold(prefix::all_instances(), Key::number);
            let mut groups = query::groups(index, &under, 1)?;
            groups.retain(|group| {
                filter.state.is_none_or(|state| group.without_tail(1).ends_with(&[state as u8]))
            });
            filters.push(groups);
        }
        let mut found = Vec::new();
        while found.len() < limit {
            let page = self.merged(&filters[0], after, limit, Key::last)?;
            let Some(last) = page.last() else { break };
            after = *last;
            for id in page {
                found.extend(self.is_in_each(&filters[1..], id)?.then_some(id));
            }
        }
        found.truncate(limit);
        Ok(found)
    }

    pub(crate) fn is_in_each(&self, filters: &[Vec<Key>], id: InstanceId) -> Result<bool, Fault> {
        for groups in filters {
            let mut rows =
                groups.iter().filter_map(|group| self.source.row(&group.clone().number(id)).transpose());
            if rows.next().transpose()?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The open jobs above `after`, rising.
    pub fn jobs(&mut self, after: WorkId, limit: usize) -> Result<Vec<Place>, Fault> {
        self.merged(&query::job_prefixes(&self.source)?, after, limit, Key::to_place)
    }

    /// Joined ones too.
    pub fn held_messages(&mut self) -> Result<u64, Fault> {
        self.count(&prefix::messages())
    }

    /// How many index rows begin so.
    pub fn count(&self, prefix: &Key) -> Result<u64, Fault> {
        let mut count = 0;
        let mut visit = |_: &[u8], _: &[u8]| {
            count += 1;
            std::ops::ControlFlow::Continue(())
        };
        self.source.0.scan(prefix, &[], &mut visit).map_err(crate::fault_of)?;
        Ok(count)
    }

    /// The position and the stream of each of the next records.
    pub fn streams_after(&self, after: Position, limit: usize) -> Result<Vec<(Position, Stream)>, Fault> {
        let records = self.source.0.records(after, limit).map_err(crate::fault_of)?;
        records.iter().map(|(at, bytes)| Ok((*at, load::checked(*at, bytes)?.header.stream))).collect()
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

    pub fn definition_by_id(&mut self, id: DefinitionId) -> Result<Definition, Fault> {
        let stream = Stream::Definition(id);
        match rows::head(&self.source, stream)?.map(|head| self.state_at(stream, head)).transpose()? {
            Some(State::Definition(definition)) => Ok(*definition),
            _ => Err(Fault::Damaged(format!("{stream} is referred to, but has no records"))),
        }
    }

    pub(crate) fn state_at(&mut self, stream: Stream, position: Position) -> Result<State, Fault> {
        let Self { source, tables } = self;
        Ok(load::load_at(source, stream, position, &mut |id, version| tables.get(source, id, version))?.state)
    }

    fn last_record(&self, stream: Stream, at: At) -> Result<Option<Position>, Fault> {
        let source = &self.source;
        let Some(head) = rows::head(source, stream)? else { return Ok(None) };
        if at == At::Latest {
            return Ok(Some(head));
        }
        // Links lead only backwards, so the walk begins at the earliest snapshot that is too late.
        let later = match at {
            At::Position(position) => {
                rows::snapshot_after(source, stream, position, head).unwrap_or_default()
            }
            // The wall clock may have gone back, so no snapshot can be left out.
            _ => {
                let is_too_late = |position: &Position| {
                    load::read(source, stream, *position).is_ok_and(|record| !at.includes(&record.header))
                };
                [head]
                    .into_iter()
                    .chain(rows::snapshot_positions(source, stream).unwrap_or_default())
                    .take_while(is_too_late)
                    .last()
            }
        };
        let mut record = load::read(source, stream, later.unwrap_or(head))?;
        while !at.includes(&record.header) {
            let Some(link) = record.header.previous else { return Ok(None) };
            record = load::follow(source, stream, link)?;
        }
        Ok(Some(record.header.position))
    }
}
