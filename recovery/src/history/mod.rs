//! A stream's records, told for people and for programs.
//!
//! Events name tokens and waiters by number, so telling them replays the stream beside them.

mod instance;
mod others;
mod told;

use perdure_graph::{Fault, Stamp, State};
use perdure_journal::{Actor, InstanceEvent, Position, Record, Stream, Text, Time};

use crate::{Reader, load, rows};

pub use told::Told;

/// One record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub position: Position,
    pub time: Time,
    pub actor: Option<Actor>,
    pub reason: Option<Text>,
    pub events: Vec<Told>,
}

impl Reader {
    /// Up to `limit` of the stream's records that follow `after`, oldest first.
    pub fn history(&mut self, stream: Stream, after: Position, limit: usize) -> Result<Vec<Entry>, Fault> {
        let records = self.records_after(stream, after, limit)?;
        let mut state = match records.first().and_then(|first| first.header.previous) {
            Some(previous) => self.state_at(stream, previous.position)?,
            None => State::blank(stream),
        };
        let entry = |record: &Record| {
            let events = load::applying(record, || self.tell(&mut state, record))?;
            let (header, reason) = (&record.header, record.reason()?);
            Ok(Entry {
                position: header.position,
                time: header.time,
                actor: header.actor.clone(),
                reason,
                events,
            })
        };
        records.iter().map(entry).collect()
    }

    /// Links lead only backwards, so it reads from one snapshot's record back to the one before, and so on.
    fn records_after(&self, stream: Stream, mut after: Position, limit: usize) -> Result<Vec<Record>, Fault> {
        let source = &self.source;
        let snapshots = rows::snapshot_positions(source, stream).unwrap_or_default();
        let mut records = Vec::new();
        for end in snapshots.into_iter().rev().chain(rows::head(source, stream)?) {
            if end > after && records.len() < limit {
                records.extend(load::records_up_to(source, load::read(source, stream, end)?, after)?);
                after = end;
            }
        }
        records.truncate(limit);
        Ok(records)
    }

    fn tell(&mut self, state: &mut State, record: &Record) -> Result<Vec<Told>, Fault> {
        let Self { source, tables } = self;
        let stamp = Stamp::from(&record.header);
        let mut told = Vec::new();
        match state {
            State::Instance(instance) => {
                for event in record.events()? {
                    let (definition, version) = match event {
                        InstanceEvent::Started { definition, version, .. } => (definition, version),
                        _ => (instance.definition, instance.version),
                    };
                    let (name, table) = tables.named(source, definition, version)?;
                    told.push(
                        instance::Teller { instance, name: &name, table: &table, time: stamp.time }
                            .tell(&event),
                    );
                    instance.apply(event, stamp, &table);
                }
            }
            State::Definition(definition) => {
                for event in record.events()? {
                    let table = match definition.versions.len() as u32 {
                        0 => Default::default(),
                        latest => tables.get(source, definition.id, latest)?,
                    };
                    told.push(others::definition(&event, definition, &table, stamp.time));
                    definition.apply(event, stamp);
                }
            }
            State::Message(_) => {
                for event in record.events()? {
                    told.push(others::message(&event, |definition| {
                        Ok(tables.named(source, definition, 1)?.0)
                    })?);
                }
            }
            State::Receipt(_) => told.extend(record.events()?.iter().map(others::receipt)),
            State::Store(_) => told.extend(record.events()?.iter().map(others::store)),
        }
        Ok(told)
    }
}
