//! What expressions compute with: JSON, and the kinds that FEEL adds to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use smol_str::SmolStr;

use crate::tree::Lambda;
use crate::{EvalError, JsonError, Number, Temporal, json};

/// A JSON object, which FEEL calls a context. Its entries are in the order of their names.
pub type Object = BTreeMap<SmolStr, Value>;

/// A value. Cloning one is cheap.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(SmolStr),
    List(Arc<Vec<Value>>),
    Object(Arc<Object>),
    /// A date, a time, both, or a duration.
    Temporal(Arc<Temporal>),
    Range(Arc<Range>),
    Function(Arc<Function>),
}

/// An interval such as `[1..10)`. Its ends are of one ordered kind.
#[derive(Clone, Debug, PartialEq)]
pub struct Range {
    pub(crate) start: Value,
    pub(crate) end: Value,
    pub(crate) start_included: bool,
    pub(crate) end_included: bool,
}

/// A function that an expression defined, with the local values that its body names.
#[derive(Debug)]
pub struct Function {
    pub(crate) lambda: Arc<Lambda>,
    pub(crate) captured: Arc<Object>,
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Value {
    /// Reads JSON whose lists and objects nest at most `max_depth` deep. Numbers are exact, or refused.
    pub fn from_json(text: &str, max_depth: usize) -> Result<Value, JsonError> {
        json::read(text, max_depth)
    }

    /// Compact JSON, for display and for values known to be small. What JSON has no kind for is text.
    pub fn to_json(&self) -> String {
        json::display(self)
    }

    /// Compact JSON that [`Value::from_json`] reads back. It stops early past a limit, and refuses functions.
    pub fn to_stored_json(&self, max_depth: usize, max_bytes: usize) -> Result<String, EvalError> {
        json::store(self, max_depth, max_bytes)
    }

    /// The kind of the value with its article, for messages.
    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Number(_) => "a number",
            Value::Text(_) => "text",
            Value::List(_) => "a list",
            Value::Object(_) => "an object",
            Value::Temporal(temporal) => temporal.type_name(),
            Value::Range(_) => "a range",
            Value::Function(_) => "a function",
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(truth) = self { Some(*truth) } else { None }
    }

    pub fn as_number(&self) -> Option<&Number> {
        if let Value::Number(number) = self { Some(number) } else { None }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Value::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Value::List(items) = self { Some(items) } else { None }
    }

    pub fn as_object(&self) -> Option<&Object> {
        if let Value::Object(entries) = self { Some(entries) } else { None }
    }

    /// ISO 8601 for a date, time or duration. A zone follows the offset in brackets.
    pub fn temporal_text(&self) -> Option<String> {
        self.as_temporal().map(Temporal::to_iso)
    }

    pub(crate) fn as_temporal(&self) -> Option<&Temporal> {
        if let Value::Temporal(temporal) = self { Some(temporal) } else { None }
    }

    pub(crate) fn count(count: usize) -> Value {
        Value::from(count as u64)
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),* $(,)?) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                Value::$variant(source.into())
            }
        }
    )*};
}

value_from! {
    bool => Bool,
    i64 => Number,
    u64 => Number,
    Number => Number,
    &str => Text,
    String => Text,
    SmolStr => Text,
    Vec<Value> => List,
    Object => Object,
    Temporal => Temporal,
    Range => Range,
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Value::Null, Into::into)
    }
}
