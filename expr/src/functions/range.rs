//! How points and ranges lie to each other.
//!
//! An end that is left out lies a hair inside its value, and a point is a range with equal ends. Each relation
//! is then a matter of how four pairs of ends are ordered.

use std::cmp::Ordering;

use super::invocation::OrNull;
use super::{Builtin, Invocation, Outcome, builtin};
use crate::limits::TEMPORAL_PARSE_STEPS;
use crate::tree::{Interval, Node};
use crate::{Range, Value, syntax};

const ANY: &[&str] = &["point1, point2", "point, range", "range, point", "range1, range2"];
const RANGES: &[&str] = &["range1, range2"];
const IN_RANGE: &[&str] = &["point, range", "range1, range2"];
const OF_RANGE: &[&str] = &["range, point", "range1, range2"];

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("range", &["from"], parse),
    builtin("before", ANY, |call| relate(call, 0, before)),
    builtin("after", ANY, |call| relate(call, 1, before)),
    builtin("meets", RANGES, |call| relate(call, 0, meets)),
    builtin("met by", RANGES, |call| relate(call, 1, meets)),
    builtin("overlaps", RANGES, |call| relate(call, 0, overlaps)),
    builtin("overlaps before", RANGES, |call| relate(call, 0, overlaps_before)),
    builtin("overlaps after", RANGES, |call| relate(call, 1, overlaps_before)),
    builtin("finishes", IN_RANGE, |call| relate(call, 0, finishes)),
    builtin("finished by", OF_RANGE, |call| relate(call, 1, finishes)),
    builtin("during", IN_RANGE, |call| relate(call, 0, during)),
    builtin("includes", OF_RANGE, |call| relate(call, 1, during)),
    builtin("starts", IN_RANGE, |call| relate(call, 0, starts)),
    builtin("started by", OF_RANGE, |call| relate(call, 1, starts)),
    builtin("coincides", &["point1, point2", "range1, range2"], |call| relate(call, 0, coincides)),
];

/// Reads a range whose ends are literals, and in order.
fn parse(call: &mut Invocation) -> Outcome {
    let text = call.text(0)?;
    call.charge(TEMPORAL_PARSE_STEPS + 4 * text.len())?;
    // Two levels are enough for a call such as `date("…")` at an end.
    let Ok(Node::Range(interval)) = syntax::parse(&format!("={text}"), 2, syntax::Names::Strict) else {
        return Ok(Value::Null);
    };
    let Interval { start, end, start_included, end_included } = *interval;
    let (start, end) = (literal(call, start)?, literal(call, end)?);
    let in_order = call.meter().order(&start, &end)?.or_null()?.is_le();
    Ok(in_order.then_some(Range { start, end, start_included, end_included }).into())
}

fn literal(call: &mut Invocation, node: Node) -> Outcome {
    match node {
        Node::Literal(value) => Ok(value),
        Node::Call(conversion)
            if matches!(&*conversion.name, "date" | "time" | "date and time" | "duration") =>
        {
            let [Node::Literal(text)] = &conversion.arguments.values[..] else { return Ok(Value::Null) };
            Ok(conversion.builtin.or_null()?.call(call.evaluator, &[], vec![text.clone()])?)
        }
        _ => Ok(Value::Null),
    }
}

/// How the ends of one argument compare with those of the other.
struct Ends {
    starts: Ordering,
    ends: Ordering,
    start_to_end: Ordering,
    end_to_start: Ordering,
    first_is_range: bool,
    second_is_range: bool,
}

/// A value, and on which side of it the end lies.
type End<'v> = (&'v Value, i8);

/// `first` is the index of the argument that the relation takes first: 1 gives its converse.
fn relate(call: &mut Invocation, first: usize, relation: fn(Ends) -> Option<bool>) -> Outcome {
    let (a, b) = (call.value(first), call.value(1 - first));
    let ((a_start, a_end), (b_start, b_end)) = (ends(a), ends(b));
    let mut order = |(a, a_side): End, (b, b_side): End| -> Outcome<Ordering> {
        Ok(call.meter().order(a, b)?.or_null()?.then(a_side.cmp(&b_side)))
    };
    Ok(relation(Ends {
        starts: order(a_start, b_start)?,
        ends: order(a_end, b_end)?,
        start_to_end: order(a_start, b_end)?,
        end_to_start: order(a_end, b_start)?,
        first_is_range: matches!(a, Value::Range(_)),
        second_is_range: matches!(b, Value::Range(_)),
    })
    .into())
}

fn ends(value: &Value) -> (End<'_>, End<'_>) {
    match value {
        Value::Range(range) => {
            ((&range.start, i8::from(!range.start_included)), (&range.end, -i8::from(!range.end_included)))
        }
        point => ((point, 0), (point, 0)),
    }
}

fn before(it: Ends) -> Option<bool> {
    Some(it.end_to_start.is_lt())
}

fn meets(it: Ends) -> Option<bool> {
    (it.first_is_range && it.second_is_range).then_some(it.end_to_start.is_eq())
}

fn overlaps(it: Ends) -> Option<bool> {
    (it.first_is_range && it.second_is_range).then_some(it.end_to_start.is_ge() && it.start_to_end.is_le())
}

fn overlaps_before(it: Ends) -> Option<bool> {
    (it.first_is_range && it.second_is_range)
        .then_some(it.starts.is_lt() && it.end_to_start.is_ge() && it.ends.is_le())
}

fn finishes(it: Ends) -> Option<bool> {
    it.second_is_range.then_some(it.ends.is_eq() && it.starts.is_ge())
}

fn during(it: Ends) -> Option<bool> {
    it.second_is_range.then_some(it.starts.is_ge() && it.ends.is_le())
}

fn starts(it: Ends) -> Option<bool> {
    it.second_is_range.then_some(it.starts.is_eq() && it.ends.is_le())
}

fn coincides(it: Ends) -> Option<bool> {
    (it.first_is_range == it.second_is_range).then_some(it.starts.is_eq() && it.ends.is_eq())
}
