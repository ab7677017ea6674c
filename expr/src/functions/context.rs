//! Functions of contexts. `put` and `put all` are Camunda's older names.

use super::invocation::OrNull;
use super::{Builtin, Invocation, Outcome, builtin};
use crate::limits::ENTRY_STEPS;
use crate::{EvalError, Object, Value};

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("get value", &["context, key", "context, keys", "m, key"], get),
    builtin("get entries", &["context", "m"], entries),
    builtin("context", &["entries"], from_entries),
    builtin("context put", &["context, key, value", "context, keys, value"], put),
    builtin("put", &["context, key, value"], put),
    builtin("context merge", &["contexts…"], merge),
    builtin("put all", &["contexts…"], merge),
];

/// The second argument: one key, or a list of keys that lead inward.
fn path<'a>(call: &mut Invocation<'a, '_>) -> Outcome<Vec<&'a str>> {
    let keys = call.list(1).unwrap_or(&call.values[1..2]);
    call.charge(keys.len())?;
    let keys: Vec<_> = keys.iter().map(Value::as_text).collect::<Option<_>>().or_null()?;
    call.meter().charge_bytes(keys.iter().map(|key| key.len()).sum())?;
    (!keys.is_empty()).then_some(keys).or_null()
}

fn get(call: &mut Invocation) -> Outcome {
    let found = path(call)?.into_iter().try_fold(call.value(0), |value, key| value.as_object()?.get(key));
    Ok(found.cloned().into())
}

fn entries(call: &mut Invocation) -> Outcome {
    let mut entries = Vec::new();
    for (key, value) in call.object(0)? {
        entries.push(
            call.new_object([("key".into(), key.clone().into()), ("value".into(), value.clone())].into())?,
        );
    }
    call.new_list(entries)
}

fn from_entries(call: &mut Invocation) -> Outcome {
    let mut context = Object::new();
    for entry in call.items()? {
        let entry = entry.as_object().or_null()?;
        let (Some(Value::Text(key)), Some(value)) = (entry.get("key"), entry.get("value")) else {
            return Ok(Value::Null);
        };
        call.meter().charge_bytes(key.len())?;
        context.insert(key.clone(), value.clone());
    }
    call.new_object(context)
}

/// Where the path meets anything but a context, a new one takes its place.
fn put(call: &mut Invocation) -> Outcome {
    let (root, keys) = (call.object(0)?, path(call)?);
    if keys.len() > call.meter().max_depth() {
        return Err(EvalError::too_deep(call.meter().max_depth()).into());
    }
    let mut contexts = vec![Some(root)];
    for (level, &key) in keys.iter().enumerate() {
        contexts.push(contexts[level].and_then(|context| context.get(key)?.as_object()));
    }
    keys.into_iter().zip(contexts).try_rfold(call.value(2).clone(), |value, (key, context)| {
        let mut context = context.cloned().unwrap_or_default();
        context.insert(key.into(), value);
        call.new_object(context)
    })
}

fn merge(call: &mut Invocation) -> Outcome {
    let mut merged = Object::new();
    for context in call.items()? {
        for (key, value) in context.as_object().or_null()? {
            call.charge(ENTRY_STEPS).and_then(|()| Ok(call.meter().charge_bytes(key.len())?))?;
            merged.insert(key.clone(), value.clone());
        }
    }
    call.new_object(merged)
}
