//! Questions about the store as of one commit.

use std::collections::HashMap;
use std::sync::Arc;

use perdure_graph::index::{Key, Place, prefix, query};
use perdure_graph::{Definition, Fault, Index, Instance, Message, State};
use perdure_journal::{
    DefinitionId, Deployment, Header, InstanceId, InstanceState, MessageId, NodeTable, Position, Stream,
    Text, Tip, WorkId,
};
use perdure_store::Snapshot;

use crate::{Committed, Selection, Source, load, rows};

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
        self.each_row(prefix, |_| count += 1)?;
        Ok(count)
    }

    pub(crate) fn each_row(&self, prefix: &Key, mut visit: impl FnMut(&[u8])) -> Result<(), Fault> {
        let each = |row: &[u8]| {
            visit(row);
            std::ops::ControlFlow::Continue(())
        };
        self.source.0.scan_keys(prefix, &[], each).map_err(crate::fault_of)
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

    pub fn message(&mut self, id: MessageId) -> Result<Message, Fault> {
        match self.latest(Stream::Message(id))? {
            State::Message(message) => Ok(*message),
            _ => Err(Fault::Damaged(format!("a snapshot of message {id} is not of a message"))),
        }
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
        match self.latest(stream)? {
            State::Definition(definition) => Ok(*definition),
            _ => Err(Fault::Damaged(format!("a snapshot of {stream} is not of a definition"))),
        }
    }

    fn latest(&mut self, stream: Stream) -> Result<State, Fault> {
        let missing = || Fault::Damaged(format!("{stream} is referred to, but has no records"));
        self.state_at(stream, rows::head(&self.source, stream)?.ok_or_else(missing)?)
    }

    pub(crate) fn state_at(&mut self, stream: Stream, position: Position) -> Result<State, Fault> {
        let Self { source, tables } = self;
        Ok(load::load_at(source, stream, position, &mut |id, version| tables.get(source, id, version))?.state)
    }

    pub(crate) fn last_record(&self, stream: Stream, at: At) -> Result<Option<Position>, Fault> {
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
            let Some(previous) = load::previous(source, &record)? else { return Ok(None) };
            record = previous;
        }
        Ok(Some(record.header.position))
    }
}
