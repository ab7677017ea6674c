//! Reading records, each checked against its hash: by position, or back along a stream's links.

use perdure_graph::Fault;
use perdure_journal::{Header, InstanceEvent, Link, Position, Record, Stream, Tip};

use crate::{Source, rows};

/// Of whatever stream.
pub(crate) fn checked(position: Position, bytes: &[u8]) -> Result<Record, Fault> {
    Record::read(position, bytes).map_err(|cause| Fault::Damaged(format!("record {position}: {cause}")))
}

/// Of whatever stream, and after the anchor, where there are no gaps.
pub(crate) fn at(source: &dyn Source, position: Position) -> Result<Record, Fault> {
    checked(position, &source.record(position)?.ok_or_else(|| missing(position))?)
}

pub(crate) fn read(source: &dyn Source, stream: Stream, position: Position) -> Result<Record, Fault> {
    let damaged = |cause: &str| Fault::Damaged(format!("record {position}, of {stream}: {cause}"));
    let bytes = source.record(position)?.ok_or_else(|| damaged("it is missing"))?;
    match Record::read(position, &bytes).map_err(|cause| damaged(&cause.0))? {
        record if record.header.stream == stream => Ok(record),
        record => Err(damaged(&format!("it belongs to {}", record.header.stream))),
    }
}

/// The record that a later one of its stream links to.
pub(crate) fn follow(source: &dyn Source, stream: Stream, link: Link) -> Result<Record, Fault> {
    match read(source, stream, link.position)? {
        record if record.hash == link.hash => Ok(record),
        _ => Err(Fault::Damaged(format!(
            "record {}, of {stream}: it is not the one that the next record links to",
            link.position
        ))),
    }
}

/// The one before it in its stream. What a restatement follows may have been pruned.
pub(crate) fn previous(source: &dyn Source, record: &Record) -> Result<Option<Record>, Fault> {
    let Header { position, stream, previous, .. } = record.header;
    if record.restates() && position <= rows::anchor(source)? {
        return Ok(None);
    }
    previous.map(|link| follow(source, stream, link)).transpose()
}

/// Oldest first.
pub(crate) fn all_records(source: &dyn Source, stream: Stream) -> Result<Vec<Record>, Fault> {
    match rows::head(source, stream)? {
        Some(head) => records_up_to(source, read(source, stream, head)?, 0),
        None => Ok(Vec::new()),
    }
}

/// The records that a stream still has above the position `after`, oldest first, ending with `newest`.
pub(crate) fn records_up_to(
    source: &dyn Source,
    newest: Record,
    after: Position,
) -> Result<Vec<Record>, Fault> {
    walk_back(source, newest, after, |restatement| Ok(restatement <= rows::anchor(source)?))
}

/// It goes no further than a restatement at which it `stops`. That then reads as the first record of its stream.
pub(crate) fn walk_back(
    source: &dyn Source,
    newest: Record,
    after: Position,
    stops: impl Fn(Position) -> Result<bool, Fault>,
) -> Result<Vec<Record>, Fault> {
    let stream = newest.header.stream;
    let mut records = Vec::new();
    let mut next = Some(newest).filter(|record| record.header.position > after);
    while let Some(mut record) = next {
        if record.restates() && stops(record.header.position)? {
            record.header.previous = None;
        }
        let link = record.header.previous.filter(|link| link.position > after);
        next = link.map(|link| follow(source, stream, link)).transpose()?;
        records.push(record);
    }
    records.reverse();
    Ok(records)
}

/// A record's events, without those that a fork has copied from its source.
pub(crate) fn own_events(record: &Record) -> Result<Vec<InstanceEvent>, Fault> {
    let mut events = record.events()?;
    events.drain(..count_copied(&events));
    Ok(events)
}

/// How many of a record's first events a fork has copied.
pub(crate) fn count_copied(events: &[InstanceEvent]) -> usize {
    events.iter().rposition(|event| matches!(event, InstanceEvent::Forked { .. })).unwrap_or(0)
}

/// The tip after the next record. Past the anchor there are no gaps.
pub(crate) fn advanced(mut tip: Tip, record: &Record) -> Result<Tip, Fault> {
    if record.header.position != tip.position + 1 {
        return Err(missing(tip.position + 1));
    }
    tip.advance(&record.header, &record.hash);
    Ok(tip)
}

pub(crate) fn missing(position: Position) -> Fault {
    Fault::Damaged(format!("record {position} is missing"))
}
