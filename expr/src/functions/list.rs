//! Functions that search and rearrange lists. Positions count from 1, or back from -1.

use std::sync::Arc;

use super::invocation::OrNull;
use super::{Builtin, Invocation, Outcome, Stop, builtin};
use crate::limits::ALLOCATION_STEPS;
use crate::meter::{Evaluated, Meter};
use crate::{Function, Value};

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("count", &["list"], |call| Ok(Value::count(call.list(0)?.len()))),
    builtin("is empty", &["list"], |call| Ok(call.list(0)?.is_empty().into())),
    builtin("list contains", &["list, element"], contains),
    builtin("index of", &["list, match"], index_of),
    builtin("sublist", &["list, start position", "list, start position, length"], sublist),
    builtin("append", &["list, items…", "list, item"], append),
    builtin("concatenate", &["lists…", "list"], |call| call.new_list(members(call.values)?.cloned())),
    builtin("insert before", &["list, position, newItem"], insert_before),
    builtin("remove", &["list, position"], |call| splice(call, 1, None)),
    builtin("list replace", &["list, position, newItem", "list, match, newItem"], replace),
    builtin("reverse", &["list"], |call| call.new_list(call.list(0)?.iter().rev().cloned())),
    builtin("union", &["lists…", "list"], |call| occurring(call, members(call.values)?, 1)),
    builtin("distinct values", &["list"], |call| occurring(call, call.list(0)?, 1)),
    builtin("duplicate values", &["list"], |call| occurring(call, call.list(0)?, 2)),
    builtin("flatten", &["list"], flatten),
    builtin("partition", &["list, size"], partition),
    builtin("sort", &["list, precedes", "list"], sort),
];

/// The index of a position, if a list of that length has it.
pub(crate) fn index_of_position(position: i128, length: usize) -> Option<usize> {
    let index = if position < 0 { length as i128 + position } else { position - 1 };
    usize::try_from(index).ok().filter(|&index| index < length)
}

fn contains(call: &mut Invocation) -> Outcome {
    let (items, element) = (call.list(0)?, call.value(1));
    Ok(call.meter().position(items, element)?.is_some().into())
}

fn index_of(call: &mut Invocation) -> Outcome {
    let (wanted, mut positions) = (call.value(1), Vec::new());
    for (index, item) in call.list(0)?.iter().enumerate() {
        if call.meter().equal(item, wanted)? {
            positions.push(Value::count(index + 1));
        }
    }
    call.new_list(positions)
}

fn sublist(call: &mut Invocation) -> Outcome {
    let items = call.list(0)?;
    let start = match call.whole(1)? {
        0 => return Err(Stop::Null),
        position @ 1.. => index_of_position(position.into(), items.len()).unwrap_or(items.len()),
        position => index_of_position(position.into(), items.len()).unwrap_or(0),
    };
    let length = if call.has(2) { size(call.whole(2)?).or_null()? } else { usize::MAX };
    call.new_list(items[start..].iter().take(length).cloned())
}

fn append(call: &mut Invocation) -> Outcome {
    let (items, more) = (call.list(0)?, &call.values[1..]);
    call.new_list(items.iter().chain(more).cloned())
}

/// The items of each list in turn. An argument that is no list stands for itself, unless it is alone.
fn members(values: &[Value]) -> Outcome<impl Iterator<Item = &Value>> {
    if let [alone] = values {
        alone.as_list().or_null()?;
    }
    Ok(values.iter().flat_map(|value| value.as_list().unwrap_or(std::slice::from_ref(value))))
}

fn insert_before(call: &mut Invocation) -> Outcome {
    if call.whole(1)? == call.list(0)?.len() as i64 + 1 {
        return call.new_list(call.list(0)?.iter().chain([call.value(2)]).cloned());
    }
    splice(call, 0, Some(call.value(2)))
}

/// Takes `removed` items out at the position that is the second argument, and puts `added` there.
fn splice(call: &mut Invocation, removed: usize, added: Option<&Value>) -> Outcome {
    let items = call.list(0)?;
    let index = index_of_position(call.whole(1)?.into(), items.len()).or_null()?;
    call.new_list(items[..index].iter().chain(added).chain(&items[index + removed..]).cloned())
}

fn replace(call: &mut Invocation) -> Outcome {
    let new = call.value(2);
    let Value::Function(matches) = call.value(1) else { return splice(call, 1, Some(new)) };
    let mut replaced = Vec::new();
    for item in call.list(0)? {
        replaced.push(if holds(call, matches, item, new)? { new } else { item }.clone());
    }
    call.new_list(replaced)
}

fn holds(call: &mut Invocation, relation: &Arc<Function>, a: &Value, b: &Value) -> Outcome<bool> {
    call.evaluator.apply(relation, &[], vec![a.clone(), b.clone()])?.as_bool().or_null()
}

/// The distinct values that occur at least so often.
fn occurring<'v>(
    call: &mut Invocation,
    values: impl IntoIterator<Item = &'v Value>,
    times: usize,
) -> Outcome {
    let tally = call.meter().tally(values)?;
    call.new_list(tally.into_iter().filter(|&(_, count)| count >= times).map(|(value, _)| value.clone()))
}

fn flatten(call: &mut Invocation) -> Outcome {
    fn gather(items: &[Value], flat: &mut Vec<Value>, meter: &mut Meter) -> Evaluated<()> {
        meter.charge(items.len())?;
        for item in items {
            match item {
                Value::List(inner) => gather(inner, flat, meter)?,
                _ => flat.push(item.clone()),
            }
        }
        Ok(())
    }
    let mut flat = Vec::new();
    gather(call.list(0)?, &mut flat, call.meter())?;
    call.charge(ALLOCATION_STEPS).map(|()| flat.into())
}

/// The same with 32-bit pointers as with 64.
fn size(whole: i64) -> Option<usize> {
    (whole >= 0).then(|| whole.try_into().unwrap_or(usize::MAX))
}

fn partition(call: &mut Invocation) -> Outcome {
    let size = size(call.whole(1)?).filter(|&size| size > 0).or_null()?;
    let parts: Outcome<Vec<_>> =
        call.list(0)?.chunks(size).map(|part| call.new_list(part.iter().cloned())).collect();
    call.new_list(parts?)
}

fn sort(call: &mut Invocation) -> Outcome {
    let (items, precedes) = (call.list(0)?, call.values.get(1));
    call.charge(items.len())?;
    let sorted = merge_sort(items.iter().collect(), &mut |a, b| match precedes {
        Some(Value::Function(precedes)) => holds(call, precedes, a, b),
        Some(_) => Err(Stop::Null),
        None => call.charge(1).and_then(|()| Ok(call.meter().order(a, b)?.or_null()?.is_lt())),
    })?;
    call.new_list(sorted.into_iter().cloned())
}

/// A stable sort. The standard library's cannot stop at an error, and may panic if the order is not total.
fn merge_sort<'v>(
    mut items: Vec<&'v Value>,
    precedes: &mut dyn FnMut(&Value, &Value) -> Outcome<bool>,
) -> Outcome<Vec<&'v Value>> {
    let mut run = 1;
    while run < items.len() {
        let mut merged = Vec::with_capacity(items.len());
        for pair in items.chunks(2 * run) {
            let (mut left, mut right) = pair.split_at(run.min(pair.len()));
            while let ([a, ..], [b, ..]) = (left, right) {
                let side = if precedes(b, a)? { &mut right } else { &mut left };
                merged.extend(side.split_off_first());
            }
            merged.extend([left, right].concat());
        }
        (items, run) = (merged, 2 * run);
    }
    Ok(items)
}
