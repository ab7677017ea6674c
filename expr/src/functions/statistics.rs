//! Functions that sum a list up. Each takes one list, or its items as arguments. Of no items there is no result.

use std::cmp::Ordering;

use super::invocation::OrNull;
use super::{Builtin, Invocation, Outcome, builtin};
use crate::limits::COSTLY_NUMBER_STEPS;
use crate::tree::Arithmetic::{self, Add, Divide, Multiply, Subtract};
use crate::{Number, Value};

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("min", &["list…"], |call| extreme(call, Ordering::Less)),
    builtin("max", &["list…"], |call| extreme(call, Ordering::Greater)),
    builtin("sum", &["list…"], |call| {
        numbers(call).and_then(|all| reduce(call, Add, &all)).map(Value::from)
    }),
    builtin("product", &["list…"], |call| {
        numbers(call).and_then(|all| reduce(call, Multiply, &all)).map(Value::from)
    }),
    builtin("mean", &["list…"], |call| numbers(call).and_then(|all| mean(call, &all)).map(Value::from)),
    builtin("median", &["list…"], median),
    builtin("stddev", &["list…"], standard_deviation),
    builtin("mode", &["list…"], mode),
];

fn extreme(call: &mut Invocation, wanted: Ordering) -> Outcome {
    let items = call.items()?;
    let mut best = items.first().or_null()?;
    for item in items {
        if call.meter().order(item, best)?.or_null()? == wanted {
            best = item;
        }
    }
    Ok(best.clone())
}

fn numbers(call: &mut Invocation) -> Outcome<Vec<Number>> {
    call.items()?.iter().map(|item| item.as_number().cloned().or_null()).collect()
}

fn sorted_numbers(call: &mut Invocation) -> Outcome<Vec<Number>> {
    let mut all = numbers(call)?;
    call.charge(all.len() * all.len().max(1).ilog2() as usize / 4)?;
    all.sort();
    Ok(all)
}

fn calculate(call: &mut Invocation, how: Arithmetic, a: &Number, b: &Number) -> Outcome<Number> {
    call.meter().calculate(how, a, b)?.or_null()
}

fn reduce(call: &mut Invocation, how: Arithmetic, all: &[Number]) -> Outcome<Number> {
    let (first, rest) = all.split_first().or_null()?;
    rest.iter().try_fold(first.clone(), |so_far, number| calculate(call, how, &so_far, number))
}

fn mean(call: &mut Invocation, all: &[Number]) -> Outcome<Number> {
    let sum = reduce(call, Add, all)?;
    calculate(call, Divide, &sum, &(all.len() as u64).into())
}

fn median(call: &mut Invocation) -> Outcome {
    let all = sorted_numbers(call)?;
    let first_middle = all.len().checked_sub(1).or_null()? / 2;
    mean(call, &all[first_middle..=all.len() / 2]).map(Value::from)
}

/// Of a sample.
fn standard_deviation(call: &mut Invocation) -> Outcome {
    let all = numbers(call)?;
    let (mean, mut squares) = (mean(call, &all)?, Number::ZERO);
    for number in &all {
        let deviation = calculate(call, Subtract, number, &mean)?;
        let square = calculate(call, Multiply, &deviation, &deviation)?;
        squares = calculate(call, Add, &squares, &square)?;
    }
    call.charge(COSTLY_NUMBER_STEPS)?;
    Ok(calculate(call, Divide, &squares, &(all.len() as u64 - 1).into())?.square_root().into())
}

fn mode(call: &mut Invocation) -> Outcome {
    let all = sorted_numbers(call)?;
    let runs = || all.chunk_by(|a, b| a == b);
    let longest = runs().map(<[Number]>::len).max();
    call.new_list(runs().filter(|run| Some(run.len()) == longest).map(|run| run[0].clone().into()))
}
