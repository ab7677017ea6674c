//! JSON as text, so that no number passes through a float.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use perdure_journal::Variables;
use serde::de::{self, DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::{Error, ErrorKind, Result};

/// Valid JSON text, with every digit kept. Two are equal if their texts are.
///
/// It can stand wherever variables are asked for, and `serde_json` writes it out verbatim.
///
/// ```
/// let json = perdure::Json::parse(r#"{"id": 9007199254740993, "rate": 0.10000000000000000001}"#)?;
/// let fields = json.fields();
/// assert_eq!(fields[0].1.to::<u64>()?, 9_007_199_254_740_993);
/// assert_eq!(fields[1].1.as_str(), "0.10000000000000000001");
/// # Ok::<(), perdure::Error>(())
/// ```
#[derive(Clone)]
pub struct Json(Box<RawValue>);

impl Json {
    /// Checks that `text` is JSON.
    pub fn parse(text: &str) -> Result<Self> {
        serde_json::from_str(text).map(Self).map_err(|error| invalid("expected JSON", error))
    }

    /// Writes a value as JSON.
    pub fn of(value: &(impl Serialize + ?Sized)) -> Result<Self> {
        let raw = serde_json::value::to_raw_value(value);
        raw.map(Self).map_err(|error| invalid("the value cannot be written as JSON", error))
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    /// Reads it as a `T`.
    pub fn to<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(self.as_str()).map_err(|error| {
            invalid(&format!("the JSON does not fit `{}`", std::any::type_name::<T>()), error)
        })
    }

    /// An object's fields, by name. Anything else has none.
    pub fn fields(&self) -> Vec<(String, Json)> {
        let fields: BTreeMap<String, Box<RawValue>> = self.to().unwrap_or_default();
        fields.into_iter().map(|(name, value)| (name, Self(value))).collect()
    }

    /// For text that the engine wrote itself. Should that be no JSON, it is shown as a string.
    pub(crate) fn written(text: &str) -> Self {
        Self::parse(text).or_else(|_| Self::of(text)).expect("any text is a JSON string")
    }

    pub(crate) fn object(variables: &Variables) -> Self {
        let fields = variables.iter().map(|(name, json)| (&**name, Self::written(json)));
        Self::of(&fields.collect::<BTreeMap<_, _>>()).expect("names are text")
    }
}

/// Reads variables as a `T`. A struct gets null for those that it has no field for, so they cost nothing: each
/// iteration of a loop sees the whole collection, and passing over that every time would be quadratic.
pub(crate) fn read_variables<T: DeserializeOwned>(variables: &Variables) -> Result<T> {
    let mut fields = None;
    let _ = T::deserialize(FieldNames(&mut fields));
    let is_wanted = |name: &str| fields.is_none_or(|fields| fields.contains(&name));
    let wanted = variables
        .iter()
        .map(|(name, json)| (name.clone(), if is_wanted(name) { json.clone() } else { "null".into() }));
    Json::object(&wanted.collect()).to()
}

/// Deserializes nothing, but notes the fields that a struct asks for.
struct FieldNames<'a>(&'a mut Option<&'static [&'static str]>);

impl<'de> Deserializer<'de> for FieldNames<'_> {
    type Error = de::value::Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        *self.0 = Some(fields);
        self.deserialize_any(visitor)
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(de::Error::custom(""))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

fn invalid(what: &str, cause: serde_json::Error) -> Error {
    Error::new(ErrorKind::Invalid, format_args!("{what}: {cause}"))
}

/// The empty object.
impl Default for Json {
    fn default() -> Self {
        Self::written("{}")
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for Json {}

impl FromStr for Json {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

/// Only from `serde_json`, which can hand over a value's text.
impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::deserialize(deserializer).map(Self)
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::read_variables;

    #[derive(serde::Deserialize)]
    struct Wanted {
        #[serde(alias = "item")]
        element: u8,
    }

    #[test]
    fn a_struct_reads_its_own_fields_only_and_a_map_reads_all() {
        let variables = vec![("item".into(), "7".into()), ("other".into(), "8".into())];
        assert_eq!(read_variables::<Wanted>(&variables).unwrap().element, 7);
        assert_eq!(read_variables::<BTreeMap<String, u8>>(&variables).unwrap()["other"], 8);
    }
}
