//! Functions of numbers.

use bigdecimal::RoundingMode::{self, Ceiling, Down, Floor, HalfDown, HalfEven, HalfUp, Up};

use super::invocation::OrNull;
use super::{Builtin, Invocation, Outcome, builtin};
use crate::limits::{ALLOCATION_STEPS, COSTLY_NUMBER_STEPS};
use crate::{Number, Value};

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("decimal", &["n, scale", "n, scale, mode"], decimal),
    builtin("floor", &["n", "n, scale"], |call| round(call, Floor)),
    builtin("ceiling", &["n", "n, scale"], |call| round(call, Ceiling)),
    builtin("round up", &["n", "n, scale"], |call| round(call, Up)),
    builtin("round down", &["n", "n, scale"], |call| round(call, Down)),
    builtin("round half up", &["n", "n, scale"], |call| round(call, HalfUp)),
    builtin("round half down", &["n", "n, scale"], |call| round(call, HalfDown)),
    builtin("abs", &["n", "number"], abs),
    builtin("modulo", &["dividend, divisor"], |call| Ok(call.number(0)?.modulo(call.number(1)?).into())),
    builtin("sqrt", &["number"], |call| costly(call, Number::square_root)),
    builtin("log", &["number"], |call| costly(call, |number| Number::from_f64(number.to_f64().ln()))),
    builtin("exp", &["number"], |call| costly(call, |number| Number::from_f64(number.to_f64().exp()))),
    builtin("odd", &["number"], |call| has_parity(call, Number::ONE)),
    builtin("even", &["number"], |call| has_parity(call, Number::ZERO)),
];

fn decimal(call: &mut Invocation) -> Outcome {
    let mode = match call.optional_text(2)?.map(str::to_ascii_uppercase).as_deref() {
        None | Some("HALF_EVEN") => HalfEven,
        Some("HALF_UP") => HalfUp,
        Some("HALF_DOWN") => HalfDown,
        Some("UP") => Up,
        Some("DOWN") => Down,
        Some("CEILING") => Ceiling,
        Some("FLOOR") => Floor,
        Some(_) => return Ok(Value::Null),
    };
    round(call, mode)
}

fn round(call: &mut Invocation, mode: RoundingMode) -> Outcome {
    let scale = if call.has(1) { call.whole(1)? } else { 0 };
    let rounded = call.number(0)?.round(scale, mode).or_null()?;
    call.charge(rounded.steps()).map(|()| rounded.into())
}

fn abs(call: &mut Invocation) -> Outcome {
    match call.value(0) {
        Value::Temporal(duration) => call.charge(ALLOCATION_STEPS).map(|()| duration.abs().into()),
        _ => Ok(call.number(0)?.abs().into()),
    }
}

fn costly(call: &mut Invocation, function: fn(&Number) -> Option<Number>) -> Outcome {
    call.charge(COSTLY_NUMBER_STEPS)?;
    Ok(function(call.number(0)?).into())
}

fn has_parity(call: &mut Invocation, rest: Number) -> Outcome {
    Ok((call.number(0)?.modulo(&2_i64.into()) == Some(rest)).into())
}
