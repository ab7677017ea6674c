//! Variables as an instance holds them: JSON text, which is parsed only when an expression asks for it.

use std::sync::OnceLock;

use perdure_expr::Value;
use perdure_journal::{Text, Variables};
use serde::{Deserialize, Serialize};

use crate::SmallMap;
use crate::limits::STORED;

const SHORT_BYTES: usize = 4096;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Variable {
    json: Text,
    /// How many its scope had before it.
    number: u32,
    #[serde(skip)]
    parsed: OnceLock<Value>,
}

impl PartialEq for Variable {
    fn eq(&self, other: &Self) -> bool {
        self.json == other.json
    }
}

/// The variables of one scope.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Locals(SmallMap<Text, Variable, 0>);

impl Locals {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub(crate) fn value(&self, name: &str) -> Option<Value> {
        self.0.get(name).map(|variable| variable.parsed.get_or_init(|| parse(&variable.json)).clone())
    }

    pub(crate) fn json(&self, name: &str) -> Option<&Text> {
        self.0.get(name).map(|variable| &variable.json)
    }

    /// A parsed value takes many times the memory of its text, and no cache counts that. A long one is kept, since
    /// parsing it for each turn would cost more than the turn.
    pub(crate) fn forget_short_parses(&mut self) {
        let is_short = |variable: &&mut Variable| variable.json.len() <= SHORT_BYTES;
        self.0.few_values_mut().filter(is_short).for_each(|variable| drop(variable.parsed.take()));
    }

    /// Adds items, as JSON texts, to a list. Anything else that has the name counts as an empty one.
    pub(crate) fn append(&mut self, name: Text, items: &[Text]) {
        let old = self
            .json(&name)
            .and_then(|json| json.strip_prefix('[')?.strip_suffix(']'))
            .filter(|old| !old.is_empty());
        let all: Vec<&str> = old.into_iter().chain(items.iter().map(|item| &**item)).collect();
        self.set(name, format!("[{}]", all.join(",")).into());
    }

    pub(crate) fn set(&mut self, name: Text, json: Text) {
        self.insert(name, json, OnceLock::new());
    }

    /// Keeps a date a date, which storing would make text. So it is only for what is never stored.
    pub(crate) fn set_computed(&mut self, name: &str, json: Text, value: &Value) {
        self.insert(name.into(), json, value.clone().into());
    }

    fn insert(&mut self, name: Text, json: Text, parsed: OnceLock<Value>) {
        let number = self.0.get(&name).map_or(self.0.len() as u32, |old| old.number);
        self.0.insert(name, Variable { json, number, parsed });
    }

    /// By name, each with a number that stays its own when it is written again.
    pub fn numbered(&self) -> impl Iterator<Item = (u32, &Text, &Text)> {
        self.0.iter().map(|(name, variable)| (variable.number, name, &variable.json))
    }

    pub(crate) fn set_all(&mut self, variables: Variables) {
        variables.into_iter().for_each(|(name, json)| self.set(name, json));
    }

    /// By name. The texts are shared, not copied.
    pub fn to_variables(&self) -> Variables {
        self.0.iter().map(|(name, variable)| (name.clone(), variable.json.clone())).collect()
    }
}

impl From<Variables> for Locals {
    fn from(variables: Variables) -> Self {
        let mut locals = Self::default();
        locals.set_all(variables);
        locals
    }
}

impl perdure_expr::Variables for Locals {
    fn get(&self, name: &str) -> Option<Value> {
        self.value(name)
    }
}

pub(crate) fn parse(stored: &str) -> Value {
    Value::from_json(stored, STORED.nesting).expect("only JSON is stored")
}
