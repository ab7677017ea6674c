//! A stream's records, told for people and for programs.
//!
//! Events name tokens and waiters by number, so telling them replays the stream beside them.

mod instance;
mod others;
mod raw;
mod story;
mod teller;
mod told;

use perdure_graph::{Fault, Stamp, State};
use perdure_journal::{Actor, InstanceEvent, InstanceId, Position, Record, Stream, Text, Time};

use crate::{At, Reader, Source, load, records, rows, snapshots};

pub use told::Told;

/// One record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub position: Position,
    pub time: Time,
    pub actor: Option<Actor>,
    pub reason: Option<Text>,
    /// It had data, which is gone.
    pub is_erased: bool,
    /// The other instance with which the command began: one that threw something, or called this one.
    pub set_off_by: Option<InstanceId>,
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
            let mut events = load::applying(record, || self.tell(&mut state, record))?;
            let set_off_by = match self.set_off_by(record) {
                // Damage to another stream is no reason to keep this one's history back.
                Err(Fault::Damaged(cause)) => {
                    events.push(told::told(
                        Told::DAMAGED,
                        format!("what set this off is not known, for damage: {cause}"),
                    ));
                    None
                }
                known => known?,
            };
            let (header, reason) = (&record.header, record.reason()?);
            Ok(Entry {
                position: header.position,
                time: header.time,
                actor: header.actor.clone(),
                reason,
                is_erased: record.is_erased,
                set_off_by,
                events,
            })
        };
        records.iter().map(entry).collect()
    }

    /// Up to `limit` of the stream's records that come before `before`, newest first.
    pub fn history_before(
        &mut self,
        stream: Stream,
        before: Position,
        limit: usize,
    ) -> Result<Vec<Entry>, Fault> {
        let Some(last) = self.last_record(stream, At::Position(before))? else { return Ok(Vec::new()) };
        let (mut next, mut oldest, mut count) = (Some(records::read(&self.source, stream, last)?), last, 0);
        while let Some(record) = next.filter(|_| count < limit) {
            oldest = record.header.position;
            count += usize::from(oldest < before);
            next = records::previous(&self.source, &record)?;
        }
        Ok(self.history(stream, oldest - 1, count)?.into_iter().rev().collect())
    }

    /// Links lead only backwards, so it reads from one snapshot's record back to the one before, and so on.
    fn records_after(&self, stream: Stream, mut after: Position, limit: usize) -> Result<Vec<Record>, Fault> {
        let source = &self.source;
        let snapshots = snapshots::positions(source, stream).unwrap_or_default();
        let mut records = Vec::new();
        for end in snapshots.into_iter().rev().chain(rows::head(source, stream)?) {
            if end > after && records.len() < limit {
                records.extend(records::records_up_to(source, records::read(source, stream, end)?, after)?);
                after = end;
            }
        }
        records.truncate(limit);
        Ok(records)
    }

    fn set_off_by(&self, record: &Record) -> Result<Option<InstanceId>, Fault> {
        let header = &record.header;
        if header.command == header.position {
            return Ok(None);
        }
        let first = match self.source.record(header.command)? {
            Some(bytes) => records::checked(header.command, &bytes)?,
            None if header.command <= rows::anchor(&self.source)? => return Ok(None),
            None => return Err(records::missing(header.command)),
        };
        let Stream::Instance(other) = first.header.stream else { return Ok(None) };
        // One message or signal from outside may reach several instances, none of which caused it.
        let reaches_out = |event: &InstanceEvent| match event {
            InstanceEvent::Thrown { what, .. } => !what.is_empty(),
            InstanceEvent::ChildStarted { child, .. } => header.stream == Stream::Instance(*child),
            _ => false,
        };
        Ok(first.events()?.iter().any(reaches_out).then_some(other))
    }

    fn tell(&mut self, state: &mut State, record: &Record) -> Result<Vec<Told>, Fault> {
        let Self { source, tables } = self;
        let stamp = Stamp::from(&record.header);
        let mut told = Vec::new();
        match state {
            State::Instance(instance) => return self.tell_of_instance(instance, record),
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
