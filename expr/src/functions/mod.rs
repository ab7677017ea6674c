//! FEEL's built-in functions. Each file has a table of one family.

mod context;
mod conversion;
mod invocation;
mod list;
mod logic;
mod numeric;
mod pattern;
mod pattern_dialect;
mod random;
mod range;
mod statistics;
mod temporal;
mod text;

use std::fmt;

pub(crate) use list::index_of_position;
pub(crate) use pattern::{Pattern, Patterns};
pub(crate) use random::Random;
pub(crate) use text::slice_characters;

use crate::Value;
use crate::eval::Evaluator;
use crate::meter::Evaluated;
use crate::tree::Name;
use invocation::{Invocation, Outcome, Stop};

const FAMILIES: [&[Builtin]; 10] = [
    context::FUNCTIONS,
    conversion::FUNCTIONS,
    list::FUNCTIONS,
    logic::FUNCTIONS,
    numeric::FUNCTIONS,
    random::FUNCTIONS,
    range::FUNCTIONS,
    statistics::FUNCTIONS,
    temporal::FUNCTIONS,
    text::FUNCTIONS,
];

pub(crate) fn find(name: &str) -> Option<&'static Builtin> {
    FAMILIES.into_iter().flatten().find(|builtin| builtin.name == name)
}

pub(crate) struct Builtin {
    name: &'static str,
    /// The lists of parameters that it takes, such as `"n, scale"`. Where DMN and Camunda name them
    /// differently, both are listed. `…` after the last lets it repeat.
    signatures: &'static [&'static str],
    run: fn(&mut Invocation<'_, '_>) -> Outcome,
}

const fn builtin(
    name: &'static str,
    signatures: &'static [&'static str],
    run: fn(&mut Invocation<'_, '_>) -> Outcome,
) -> Builtin {
    Builtin { name, signatures, run }
}

impl Builtin {
    /// `names` has one name for each value, or none.
    pub fn call(&self, evaluator: &mut Evaluator<'_>, names: &[Name], values: Vec<Value>) -> Evaluated {
        let Some(values) = self.arrange(names, values) else { return Ok(Value::Null) };
        match (self.run)(&mut Invocation { evaluator, values: &values }) {
            Ok(value) => Ok(value),
            Err(Stop::Null) => Ok(Value::Null),
            Err(Stop::Error(error)) => Err(error),
        }
    }

    /// The values in the order of the first signature that they fit.
    fn arrange(&self, names: &[Name], values: Vec<Value>) -> Option<Vec<Value>> {
        let mut fitting = self.signatures.iter().filter(|signature| {
            let count = parameters(signature).count();
            values.len() == count || (values.len() > count && names.is_empty() && signature.ends_with('…'))
        });
        if names.is_empty() {
            return fitting.next().is_some().then_some(values);
        }
        let value_of =
            |parameter| names.iter().position(|name| &**name == parameter).map(|at| values[at].clone());
        fitting.find_map(|signature| parameters(signature).map(value_of).collect())
    }
}

fn parameters(signature: &str) -> impl Iterator<Item = &str> {
    signature.trim_end_matches('…').split_terminator(',').map(str::trim_ascii_start)
}

impl fmt::Debug for Builtin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
