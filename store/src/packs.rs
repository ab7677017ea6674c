//! The journal's table: neighbouring records in packs of up to a page, each under its last position.
//!
//! redb takes ten times longer to add a row than to copy a record. A pack has no checksum, since each record has a
//! hash, and so damage to one costs none of the others.

use std::collections::BTreeMap;
use std::ops::{Bound, ControlFlow};

use perdure_journal::codec::{put_frame, put_number, take_frame, take_number};
use perdure_journal::{Malformed, Position};
use redb::{ReadableTable, WriteTransaction};

use crate::{Error, JOURNAL};

/// With redb's own bytes, this fills a page.
const PACK_BYTES: usize = 4064;
/// At most so many bytes come before a record that shares its pack.
const FRAMING_BYTES: usize = 6;

type Record<'a> = (Position, &'a [u8]);

/// Each record is its distance back from the last one, and a frame.
fn pack<'a>(records: impl Iterator<Item = Record<'a>>, last: Position, into: &mut Vec<u8>) -> &[u8] {
    into.clear();
    for (position, bytes) in records {
        put_number(into, last - position);
        put_frame(into, bytes);
    }
    into
}

fn unpack(last: Position, mut bytes: &[u8]) -> impl Iterator<Item = Result<Record<'_>, Error>> {
    std::iter::from_fn(move || {
        (!bytes.is_empty()).then(|| {
            let mut next = || Ok((last.saturating_sub(take_number(&mut bytes)?), take_frame(&mut bytes)?));
            next().map_err(|Malformed(cause)| {
                bytes = &[];
                Error::Damaged(format!("the records up to {last} cannot be told apart: {cause}"))
            })
        })
    })
}

pub(crate) fn append(
    transaction: &WriteTransaction,
    mut records: &[(Position, Vec<u8>)],
) -> Result<(), Error> {
    let Some((first, _)) = records.first() else { return Ok(()) };
    let mut journal = transaction.open_table(JOURNAL)?;
    // A cursor fills its pages.
    let mut end = journal.upper_bound_mut(Bound::<u64>::Unbounded)?;
    if end.peek_prev()?.is_some_and(|(last, _)| last.value() >= *first) {
        return Err(Error::Damaged(format!("record {first} is to be added, and the journal is past that")));
    }
    let mut buffer = Vec::new();
    while !records.is_empty() {
        let mut bytes = 0;
        let fitting = records.iter().take_while(|(_, record)| {
            bytes += FRAMING_BYTES + record.len();
            bytes <= PACK_BYTES
        });
        let (these, rest) = records.split_at(fitting.count().max(1));
        let last = these[these.len() - 1].0;
        end.insert_before(
            last,
            pack(these.iter().map(|(at, record)| (*at, &record[..])), last, &mut buffer),
        )?;
        records = rest;
    }
    Ok(end.close()?)
}

pub(crate) fn rewrite(
    transaction: &WriteTransaction,
    mut changes: &[(Position, Option<Vec<u8>>)],
) -> Result<(), Error> {
    let mut buffer = Vec::new();
    while let Some((first, _)) = changes.first() {
        let mut journal = transaction.open_table(JOURNAL)?;
        let found = journal.range(*first..)?.next().transpose()?;
        let found = found.filter(|(last, _)| last.value() >= *first);
        let (last, old) =
            found.map_or((*first, Vec::new()), |(last, old)| (last.value(), old.value().to_vec()));
        let mut records = unpack(last, &old).collect::<Result<BTreeMap<_, _>, _>>()?;
        let (these, rest) =
            changes.split_at(changes.iter().take_while(|(at, _)| (*first..=last).contains(at)).count());
        for (position, bytes) in these {
            match bytes {
                Some(bytes) => records.insert(*position, bytes),
                None => records.remove(position),
            };
        }
        journal.remove(last)?;
        if let Some((&last, _)) = records.last_key_value() {
            journal.insert(last, pack(records.into_iter(), last, &mut buffer))?;
        }
        changes = rest;
    }
    Ok(())
}

/// Shows `visit` the records from the position `from` on, in order.
pub(crate) fn scan(
    journal: &impl ReadableTable<u64, &'static [u8]>,
    from: Position,
    mut visit: impl FnMut(Position, &[u8]) -> ControlFlow<()>,
) -> Result<(), Error> {
    let mut before = None;
    for entry in journal.range(from..)? {
        let (last, bytes) = entry?;
        // A damaged branch of redb's tree can lead to a leaf twice, and each record in that is sound.
        if let Some(before) = before.replace(last.value()).filter(|before| *before >= last.value()) {
            return Err(Error::Damaged(format!("the records after {before} are out of order")));
        }
        for record in unpack(last.value(), bytes.value()) {
            let (position, bytes) = record?;
            if position >= from && visit(position, bytes).is_break() {
                return Ok(());
            }
        }
    }
    Ok(())
}
