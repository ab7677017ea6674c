//! Writing index rows.
//!
//! Ids rise, so most of a large batch's rows lie next to each other. redb goes down the tree and shifts a leaf for
//! each single change, but clears a range, and fills a gap, a leaf at a time.

use std::ops::Bound;

use redb::{ReadableTable, Table, WriteTransaction};

use crate::{Error, INDEX, LONG_VALUES, RowKey, RowValue};

const SHORT_VALUE_BYTES: usize = 1024;
/// Fewer neighbours are changed faster one by one.
const SHORTEST_RUN: usize = 16;

type Index<'t> = Table<'t, &'static [u8], &'static [u8]>;
type Change = (RowKey, Option<RowValue>);

/// The first so many changes, with the stored rows among them that they leave as they are.
struct Run {
    changes: usize,
    kept: Vec<(Vec<u8>, Vec<u8>)>,
}

pub(crate) fn change(transaction: &WriteTransaction, mut changes: &[Change]) -> Result<(), Error> {
    let mut index = transaction.open_table(INDEX)?;
    let mut stored = Vec::new();
    while !changes.is_empty() {
        let run = find_run(&index, changes)?;
        let (these, rest) = changes.split_at(run.changes.max(SHORTEST_RUN).min(changes.len()));
        if run.changes >= SHORTEST_RUN {
            rewrite(&mut index, these, run, &mut stored)?;
        } else {
            these.iter().try_for_each(|change| change_one(transaction, &mut index, change, &mut stored))?;
        }
        changes = rest;
    }
    Ok(())
}

/// A run keeps fewer rows than it changes, and has no long values.
fn find_run(index: &Index, changes: &[Change]) -> Result<Run, Error> {
    let mut run = Run { changes: 0, kept: Vec::new() };
    if changes.len() < SHORTEST_RUN {
        return Ok(run);
    }
    let mut rows = index.range(&changes[0].0[..]..)?;
    let mut next = rows.next().transpose()?;
    for (at, (key, value)) in changes.iter().enumerate() {
        if is_long(value) || at > 0 && changes[at - 1].0 >= *key {
            break;
        }
        let kept_before = run.kept.len();
        while let Some((found, stored)) = next.take_if(|(found, _)| found.value() <= &key[..]) {
            if stored.value().is_empty() || run.kept.len() > at {
                run.kept.truncate(kept_before);
                return Ok(run);
            }
            if *found.value() != **key {
                run.kept.push((found.value().to_vec(), stored.value().to_vec()));
            }
            next = rows.next().transpose()?;
        }
        run.changes += 1;
    }
    Ok(run)
}

fn rewrite(index: &mut Index, changes: &[Change], run: Run, stored: &mut Vec<u8>) -> Result<(), Error> {
    let (first, last) = (&changes[0].0[..], &changes[changes.len() - 1].0[..]);
    index.retain_in(first..=last, |_, _| false)?;
    let (mut gap, mut kept) = (index.lower_bound_mut(Bound::Included(first))?, run.kept.iter().peekable());
    for (key, value) in changes {
        while let Some((key, stored)) = kept.next_if(|(earlier, _)| **earlier < **key) {
            gap.insert_before(&key[..], &stored[..])?;
        }
        if let Some(value) = value {
            gap.insert_before(&key[..], checked(key, value, stored))?;
        }
    }
    Ok(gap.close()?)
}

fn change_one(
    transaction: &WriteTransaction,
    index: &mut Index,
    (key, value): &Change,
    stored: &mut Vec<u8>,
) -> Result<(), Error> {
    let replaced = match value {
        Some(long) if is_long(value) => {
            transaction.open_table(LONG_VALUES)?.insert(&key[..], checked(key, long, stored))?;
            index.insert(&key[..], &[][..])?;
            return Ok(());
        }
        Some(value) => index.insert(&key[..], checked(key, value, stored))?,
        None => index.remove(&key[..])?,
    };
    if replaced.is_some_and(|stored| stored.value().is_empty()) {
        transaction.open_table(LONG_VALUES)?.remove(&key[..])?;
    }
    Ok(())
}

fn is_long(value: &Option<RowValue>) -> bool {
    value.as_ref().is_some_and(|value| value.len() > SHORT_VALUE_BYTES)
}

/// The value as it is stored, in `buffer`.
fn checked<'b>(key: &[u8], value: &[u8], buffer: &'b mut Vec<u8>) -> &'b [u8] {
    buffer.clear();
    buffer.extend_from_slice(value);
    buffer.extend_from_slice(&checksum(key, value));
    buffer
}

/// redb does not check the pages that it reads, so each index row ends on this.
pub(crate) fn checksum(key: &[u8], value: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key);
    hasher.update(value);
    hasher.finalize().to_le_bytes()
}
