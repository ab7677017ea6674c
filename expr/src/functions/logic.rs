//! Functions of truth and presence.

use super::{Builtin, Invocation, Outcome, builtin};
use crate::tree::Logic;
use crate::{EvalError, Value};

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("not", &["negand"], |call| Ok(call.value(0).as_bool().map(|truth| !truth).into())),
    builtin("all", &["list…"], |call| fold(call, Logic::And)),
    builtin("and", &["list…"], |call| fold(call, Logic::And)),
    builtin("any", &["list…"], |call| fold(call, Logic::Or)),
    builtin("or", &["list…"], |call| fold(call, Logic::Or)),
    builtin("is", &["value1, value2"], is),
    builtin("is defined", &["value"], |call| Ok((!call.value(0).is_null()).into())),
    builtin("get or else", &["value, default"], |call| {
        Ok(call.value(usize::from(call.value(0).is_null())).clone())
    }),
    builtin("assert", &["value, condition", "value, condition, cause"], assert),
];

fn fold(call: &mut Invocation, logic: Logic) -> Outcome {
    let truths = call.items()?.iter().map(Value::as_bool);
    Ok(truths.reduce(|a, b| logic.combine(a, b)).unwrap_or(Some(!logic.decisive())).into())
}

/// Stricter than `=`: the same moment in two zones is two values.
fn is(call: &mut Invocation) -> Outcome {
    Ok(match (call.value(0), call.value(1)) {
        (Value::Temporal(a), Value::Temporal(b)) => a == b,
        (a, b) => call.meter().equal(a, b)?,
    }
    .into())
}

fn assert(call: &mut Invocation) -> Outcome {
    const MAX_CAUSE_BYTES: usize = 1024;
    if call.value(1).as_bool() == Some(true) {
        return Ok(call.value(0).clone());
    }
    let cause = call.value(2).as_text().unwrap_or("the condition is not fulfilled");
    let cause = &cause[..cause.floor_char_boundary(MAX_CAUSE_BYTES)];
    Err(EvalError::fault(format!("assertion failed: {cause}")).into())
}
