//! Look-ups that deciding, dispatching and reading share.

use perdure_journal::{DefinitionId, InstanceId, Stream, Text, WorkId};

use super::timer::read_timer;
use super::{Alarm, Key, Place, prefix};
use crate::{Fault, Index};

type Found<T> = Result<Option<T>, Fault>;

pub fn first(index: &dyn Index, prefix: &Key) -> Found<Key> {
    Ok(index.scan(prefix, prefix, 1)?.pop())
}

pub fn all(index: &dyn Index, prefix: &Key) -> Result<Vec<Key>, Fault> {
    index.scan(prefix, prefix, usize::MAX)
}

/// Rows under `prefix` whose next number is above `after`.
pub fn page(index: &dyn Index, prefix: &Key, after: u64, limit: usize) -> Result<Vec<Key>, Fault> {
    match after.checked_add(1) {
        Some(next) => index.scan(prefix, &prefix.clone().number(next), limit),
        None => Ok(Vec::new()),
    }
}

/// The least number above `after`, among rows that are `prefix` and one number.
pub fn next_id(index: &dyn Index, prefix: &Key, after: u64) -> Found<u64> {
    Ok(page(index, prefix, after, 1)?.first().map(Key::last))
}

/// The distinct beginnings of the rows under `prefix`, leaving off the `numbers` that each ends with.
/// It costs one look-up for each, however many rows there are.
pub fn groups(index: &dyn Index, prefix: &Key, numbers: usize) -> Result<Vec<Key>, Fault> {
    let mut groups: Vec<Key> = Vec::new();
    let mut from = prefix.clone();
    while let Some(row) = index.scan(prefix, &from, 1)?.pop() {
        groups.push(row.without_tail(numbers));
        from = row.without_tail(numbers).number(u64::MAX);
    }
    Ok(groups)
}

pub fn definition(index: &dyn Index, name: &str) -> Found<DefinitionId> {
    Ok(first(index, &prefix::definition(name))?.map(|row| row.last() as DefinitionId))
}

pub fn unfinished_with_key(index: &dyn Index, definition: DefinitionId, key: &str) -> Found<InstanceId> {
    Ok(first(index, &prefix::keyed(key).byte(0).number(definition))?.map(|row| row.last()))
}

/// The types that have a job ready.
pub fn ready_job_types(index: &dyn Index) -> Result<Vec<Text>, Fault> {
    Ok(groups(index, &prefix::ready_jobs(), 3)?.iter().map(Key::first_text).collect())
}

pub fn ready_jobs(
    index: &dyn Index,
    job_type: &str,
    after: WorkId,
    limit: usize,
) -> Result<Vec<Place>, Fault> {
    Ok(page(index, &prefix::ready_jobs().text(job_type), after, limit)?.iter().map(Key::to_place).collect())
}

/// The prefixes under which open jobs lie, each in order of their ids.
pub fn job_prefixes(index: &dyn Index) -> Result<Vec<Key>, Fault> {
    Ok([vec![prefix::busy_jobs(), prefix::jobs_in_flight()], groups(index, &prefix::ready_jobs(), 3)?]
        .concat())
}

pub(crate) fn job(index: &dyn Index, job: WorkId) -> Found<Place> {
    // A job that is reported on has nearly always been handed out, so the types are seldom gone through.
    if let Some(row) = first(index, &prefix::busy_jobs().number(job))? {
        return Ok(Some(row.to_place()));
    }
    for prefix in job_prefixes(index)? {
        if let Some(row) = first(index, &prefix.number(job))? {
            return Ok(Some(row.to_place()));
        }
    }
    Ok(None)
}

/// That of a suspended instance too.
pub fn task(index: &dyn Index, task: WorkId) -> Found<Place> {
    for prefix in [prefix::tasks(), prefix::halted_tasks()] {
        if let Some(row) = first(index, &prefix.number(task))? {
            return Ok(Some(row.to_place()));
        }
    }
    Ok(None)
}

#[derive(Clone, Debug)]
pub struct Timer {
    /// By its own clock.
    pub due_ms: i64,
    pub stream: Stream,
    pub alarm: Alarm,
    pub key: Key,
}

/// One clock's timers, soonest first, from the row `from` on.
pub fn timers(
    index: &dyn Index,
    by_wall_clock: bool,
    from: &[u8],
    limit: usize,
) -> Result<Vec<Timer>, Fault> {
    let timer = |key: Key| {
        let (due_ms, stream, alarm) = read_timer(&key);
        Timer { due_ms, stream, alarm, key }
    };
    Ok(index.scan(&prefix::timers(by_wall_clock), from, limit)?.into_iter().map(timer).collect())
}
