//! The fields that some JSON is seen to have, for the answers that have no schema.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::Value;

/// Their members are the user's.
const OPAQUE: [&str; 2] = ["variables", "customHeaders"];

/// The types that have been seen at each path, such as `jobs[].type`.
#[derive(Default)]
pub struct Shape(BTreeMap<String, BTreeSet<&'static str>>);

impl Shape {
    pub fn add(&mut self, object: &Value) {
        for (name, value) in object.as_object().into_iter().flatten() {
            self.add_at(name.clone(), value);
        }
    }

    fn add_at(&mut self, path: String, value: &Value) {
        let name = match value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(items) => {
                items.iter().for_each(|item| self.add_at(format!("{path}[]"), item));
                "list"
            }
            Value::Object(members) => {
                if !OPAQUE.iter().any(|name| path.ends_with(name)) {
                    members.iter().for_each(|(name, value)| self.add_at(format!("{path}.{name}"), value));
                }
                "object"
            }
        };
        self.0.entry(path).or_default().insert(name);
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (path, types) in &self.0 {
            writeln!(f, "  {path}: {}", Vec::from_iter(types.iter().copied()).join(" | "))?;
        }
        Ok(())
    }
}
