//! What a built-in function sees of its call. Reading an argument checks its kind and pays for its size.

use crate::eval::Evaluator;
use crate::meter::Meter;
use crate::temporal::Kind;
use crate::{EvalError, Number, Object, Value};

/// Why a function ends early.
pub(super) enum Stop {
    /// An argument is not what the function takes.
    Null,
    Error(EvalError),
}

pub(super) type Outcome<T = Value> = Result<T, Stop>;

impl From<EvalError> for Stop {
    fn from(error: EvalError) -> Self {
        Stop::Error(error)
    }
}

pub(super) trait OrNull<T> {
    fn or_null(self) -> Outcome<T>;
}

impl<T> OrNull<T> for Option<T> {
    fn or_null(self) -> Outcome<T> {
        self.ok_or(Stop::Null)
    }
}

pub(super) struct Invocation<'a, 'e> {
    pub evaluator: &'a mut Evaluator<'e>,
    /// As many as one of the function's signatures has.
    pub values: &'a [Value],
}

impl<'a> Invocation<'a, '_> {
    pub fn meter(&mut self) -> &mut Meter {
        &mut self.evaluator.meter
    }

    pub fn charge(&mut self, steps: usize) -> Outcome<()> {
        Ok(self.meter().charge(steps)?)
    }

    /// Null if it was left out.
    pub fn value(&self, index: usize) -> &'a Value {
        self.values.get(index).unwrap_or(&Value::Null)
    }

    pub fn has(&self, index: usize) -> bool {
        index < self.values.len()
    }

    pub fn text(&mut self, index: usize) -> Outcome<&'a str> {
        let text = self.value(index).as_text().or_null()?;
        self.meter().charge_bytes(text.len())?;
        Ok(text)
    }

    /// `None` if it is null or was left out.
    pub fn optional_text(&mut self, index: usize) -> Outcome<Option<&'a str>> {
        (!self.value(index).is_null()).then(|| self.text(index)).transpose()
    }

    pub fn number(&mut self, index: usize) -> Outcome<&'a Number> {
        let number = self.value(index).as_number().or_null()?;
        self.charge(number.steps()).map(|()| number)
    }

    /// A number without its fraction.
    pub fn whole(&mut self, index: usize) -> Outcome<i64> {
        self.number(index)?.truncate().and_then(|whole| whole.try_into().ok()).or_null()
    }

    /// Free: the function pays for the items that it visits.
    pub fn list(&self, index: usize) -> Outcome<&'a [Value]> {
        self.value(index).as_list().or_null()
    }

    /// The items of a lone list, or else the arguments themselves.
    pub fn items(&mut self) -> Outcome<&'a [Value]> {
        let items = if let [Value::List(items)] = self.values { &items[..] } else { self.values };
        self.charge(items.len()).map(|()| items)
    }

    pub fn object(&self, index: usize) -> Outcome<&'a Object> {
        self.value(index).as_object().or_null()
    }

    pub fn temporal(&self, index: usize) -> Outcome<&'a Kind> {
        self.value(index).as_temporal().map(|temporal| &temporal.0).or_null()
    }

    pub fn new_text(&mut self, text: &str) -> Outcome {
        Ok(self.meter().text(text)?)
    }

    pub fn new_list(&mut self, items: impl IntoIterator<Item = Value>) -> Outcome {
        Ok(self.meter().list(items)?)
    }

    pub fn new_object(&mut self, entries: Object) -> Outcome {
        Ok(self.meter().object(entries)?)
    }
}
