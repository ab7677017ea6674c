//! What `--json` prints: the answers of the API, or else an [`Object`]. Scripts are written against their fields.

use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

use crate::output;

/// Unlike `serde_json::Value`, it keeps the order of fields and every digit of a number.
#[derive(Default)]
pub struct Object(Vec<(&'static str, Option<Box<RawValue>>)>);

macro_rules! object {
    ($($name:ident: $value:expr),* $(,)?) => {
        $crate::json::Object::default()$(.with(stringify!($name), &$value))*
    };
}
pub(crate) use object;

impl Object {
    pub fn with(mut self, name: &'static str, value: &impl Serialize) -> Self {
        self.0.push((name, to_raw_value(value).ok()));
        self
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

pub fn print(value: impl Serialize) {
    output::json(serde_json::to_string(&value).expect("all that is printed has only text as its keys"));
}
