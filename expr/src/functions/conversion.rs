//! Functions that turn values into text and back.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};

use super::invocation::OrNull;
use super::{Builtin, Invocation, Outcome, builtin};
use crate::limits::{ALLOCATION_STEPS, OBJECT_STEPS};
use crate::{EvalError, Number, Value, json};

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("string", &["from"], string),
    builtin(
        "number",
        &["from", "from, grouping separator", "from, grouping separator, decimal separator"],
        number,
    ),
    builtin("to base64", &["value"], |call| {
        call.text(0).and_then(|text| call.new_text(&STANDARD.encode(text)))
    }),
    builtin("from base64", &["value"], from_base64),
    builtin("to json", &["value"], to_json),
    builtin("from json", &["value", "json"], from_json),
];

fn string(call: &mut Invocation) -> Outcome {
    match call.value(0) {
        same @ (Value::Null | Value::Text(_)) => Ok(same.clone()),
        other => Ok(call.meter().spell(|max_bytes| json::feel_text(other, max_bytes))?),
    }
}

fn number(call: &mut Invocation) -> Outcome {
    let (text, grouping, decimal) = (call.text(0)?, call.optional_text(1)?, call.optional_text(2)?);
    if !matches!(grouping, None | Some(" " | "," | "."))
        || !matches!(decimal, None | Some("," | "."))
        || (grouping.is_some() && grouping == decimal)
    {
        return Ok(Value::Null);
    }
    let ungrouped = grouping.map_or_else(|| text.to_owned(), |separator| text.replace(separator, ""));
    let number = Number::parse(&ungrouped.replace(decimal.unwrap_or("."), ".")).or_null()?;
    call.charge(ALLOCATION_STEPS + number.steps()).map(|()| number.into())
}

fn from_base64(call: &mut Invocation) -> Outcome {
    let bytes = STANDARD_NO_PAD.decode(call.text(0)?.trim_end_matches('=')).ok().or_null()?;
    call.new_text(&String::from_utf8_lossy(&bytes))
}

fn to_json(call: &mut Invocation) -> Outcome {
    let (value, max_depth) = (call.value(0), call.meter().max_depth());
    match call.meter().spell(|max_bytes| json::store(value, max_depth, max_bytes)) {
        Err(error) if !error.is_limit() => Ok(Value::Null),
        spelt => Ok(spelt?),
    }
}

fn from_json(call: &mut Invocation) -> Outcome {
    let text = call.text(0)?;
    // The signs of its structure bound what the value will take, before any of it is built.
    let steps = text.bytes().map(|byte| match byte {
        b'{' => OBJECT_STEPS,
        b'[' | b',' | b':' | b'.' => ALLOCATION_STEPS,
        _ => 0,
    });
    call.charge(ALLOCATION_STEPS + steps.sum::<usize>())?;
    let max_depth = call.meter().max_depth();
    match Value::from_json(text, max_depth) {
        Err(error) if error.is_limit() => Err(EvalError::too_deep(max_depth).into()),
        parsed => parsed.ok().or_null(),
    }
}
