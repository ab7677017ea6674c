//! The index's tables.
//!
//! Ids rise, so most of a large batch's rows lie next to each other. redb goes down its tree and shifts a leaf for
//! each single change, so it is given [blocks](crate::block) of rows.

use std::ops::{Bound, ControlFlow};

use redb::{AccessGuard, ReadOnlyTable, ReadableTable, Table, WriteTransaction};

use crate::block::{Reader, Value, Writer, checked, compare, end_of_kind, with_checksum};
use crate::{Error, INDEX, LONG_VALUES, RowKey, RowValue};

const SHORT_VALUE_BYTES: usize = 250;

type Bytes = &'static [u8];
type Change<'a> = (&'a [u8], Option<&'a [u8]>);

pub(crate) fn change(
    transaction: &WriteTransaction,
    changes: &[(RowKey, Option<RowValue>)],
) -> Result<(), Error> {
    if changes.is_empty() {
        return Ok(());
    }
    let changes = in_order(changes);

    let mut index = transaction.open_table(INDEX)?;
    let (mut rest, mut writer, mut old, mut buffer) =
        (&changes[..], Writer::default(), Vec::new(), Vec::new());
    while let Some((first, _)) = rest.first() {
        let (bound, is_sound) = read_block(&index, first, &mut old)?;
        let these;
        (these, rest) =
            rest.split_at(rest.iter().take_while(|(key, _)| compare(key, &bound).is_lt()).count());
        if !is_sound {
            // Its rows are lost until a rebuild. It must hold up no commit, and never again pass for sound.
            index.insert(&bound[..], &[][..])?;
            continue;
        }
        writer.clear();
        merge(transaction, Reader::new(&old), these, &mut writer)?;
        for (bound, block) in writer.blocks(&bound) {
            match block {
                [] => index.remove(bound)?,
                _ => index.insert(bound, with_checksum(bound, block, &mut buffer))?,
            };
        }
    }
    Ok(())
}

/// The last change to each key, by key.
fn in_order(changes: &[(RowKey, Option<RowValue>)]) -> Vec<Change<'_>> {
    let mut kinds = vec![Vec::new(); 128];
    for (key, value) in changes {
        kinds[usize::from(key[0])].push((&key[..], value.as_deref()));
    }
    let mut sorted = Vec::with_capacity(changes.len());
    for mut kind in kinds {
        // Stable, and quick on the runs that rising ids make.
        kind.sort_by(|(one, _), (other, _)| compare(one, other));
        sorted
            .extend(kind.chunk_by(|(one, _), (next, _)| compare(one, next).is_eq()).filter_map(<[_]>::last));
    }
    sorted
}

/// Reads into `rows` the block that a key belongs in. Gives its bound, and whether its checksum holds.
fn read_block(index: &Table<Bytes, Bytes>, key: &[u8], rows: &mut Vec<u8>) -> Result<(RowKey, bool), Error> {
    rows.clear();
    let end = end_of_kind(key);
    let found = index.range((Bound::Excluded(key), Bound::Included(&end[..])))?.next().transpose()?;
    let Some((bound, stored)) = found.filter(|(bound, _)| bound.value() > key) else {
        return Ok((end[..].into(), true));
    };
    let read = checked(bound.value(), stored.value()).map(|block| rows.extend_from_slice(block));
    Ok((bound.value().into(), read.is_ok()))
}

fn merge(
    transaction: &WriteTransaction,
    mut old: Reader,
    changes: &[Change],
    new: &mut Writer,
) -> Result<(), Error> {
    let mut next = old.advance()?;
    for &(key, value) in changes {
        while let Some(stored) = next
            && let order = compare(&old.key, key)
            && order.is_le()
        {
            match stored {
                _ if order.is_lt() => new.push(&old.key, stored),
                Value::Long => drop(transaction.open_table(LONG_VALUES)?.remove(key)?),
                Value::Here(_) => {}
            }
            next = old.advance()?;
        }
        match value {
            Some(long) if long.len() > SHORT_VALUE_BYTES => {
                transaction
                    .open_table(LONG_VALUES)?
                    .insert(key, with_checksum(key, long, &mut Vec::new()))?;
                new.push(key, Value::Long);
            }
            Some(value) => new.push(key, Value::Here(value)),
            None => {}
        }
    }
    if let Some(stored) = next {
        new.push(&old.key, stored);
        new.push_rest(old)?;
    }
    Ok(())
}

/// Shows `visit` the rows that begin with `prefix`, in order, from the key `from` on.
pub(crate) fn scan(
    index: &ReadOnlyTable<Bytes, Bytes>,
    prefix: &[u8],
    from: &[u8],
    mut visit: impl FnMut(&[u8], Value) -> Result<ControlFlow<()>, Error>,
) -> Result<(), Error> {
    let (from, mut before) = (from.max(prefix), None::<AccessGuard<Bytes>>);
    for entry in index.range((Bound::Excluded(from), Bound::Unbounded))? {
        let (bound, stored) = entry?;
        // A damaged branch of redb's tree can lead to a leaf twice, and each block in that is sound.
        if before.as_ref().is_some_and(|before| before.value() >= bound.value()) {
            return Err(Error::Damaged("the rows of its index are out of order".into()));
        }
        let bound = before.insert(bound).value();
        if !prefix.is_empty() && *bound > end_of_kind(prefix)[..] {
            break;
        }
        let mut rows = Reader::new(checked(bound, stored.value())?);
        while let Some(value) = rows.advance()? {
            if compare(&rows.key, from).is_ge()
                && (!rows.key.starts_with(prefix) || visit(&rows.key, value)?.is_break())
            {
                return Ok(());
            }
        }
        if !bound.starts_with(prefix) {
            break;
        }
    }
    Ok(())
}
