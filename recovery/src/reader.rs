//! The state of a stream, as of one commit or at an earlier position.

use std::sync::Arc;

use perdure_graph::index::query;
use perdure_graph::{Definition, Fault, Index, Instance, Message, State};
use perdure_journal::{
    DefinitionId, Deployment, Header, InstanceId, MessageId, NodeTable, Position, Stream, Text, Tip,
};
use perdure_store::Snapshot;

use crate::tables::Tables;
use crate::{Committed, load, records, rows, snapshots};

/// Answers questions about one commit. Each file of this crate adds those of its own subject.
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

    /// Whether the store has records of it. They are not read.
    pub fn has(&self, stream: Stream) -> Result<bool, Fault> {
        Ok(rows::head(&self.source, stream)?.is_some())
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.source.0
    }

    pub fn message(&mut self, id: MessageId) -> Result<Message, Fault> {
        match self.latest(Stream::Message(id))? {
            State::Message(message) => Ok(*message),
            _ => Err(Fault::Damaged(format!("a snapshot of message {id} is not of a message"))),
        }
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
                snapshots::oldest_after(source, stream, position, head).unwrap_or_default()
            }
            // The wall clock may have gone back, so no snapshot can be left out.
            _ => {
                let is_too_late = |position: &Position| {
                    records::read(source, stream, *position).is_ok_and(|record| !at.includes(&record.header))
                };
                [head]
                    .into_iter()
                    .chain(snapshots::positions(source, stream).unwrap_or_default())
                    .take_while(is_too_late)
                    .last()
            }
        };
        let mut record = records::read(source, stream, later.unwrap_or(head))?;
        while !at.includes(&record.header) {
            let Some(previous) = records::previous(source, &record)? else { return Ok(None) };
            record = previous;
        }
        Ok(Some(record.header.position))
    }
}
