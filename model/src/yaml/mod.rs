//! YAML, and so JSON, as a tree that keeps each node's place and each scalar's spelling.
//!
//! It is built from the parser's events, because serde would pass `0.1` through a float and forget that
//! `042` had a zero.

mod parse;

use std::rc::Rc;
use std::sync::Arc;

pub use parse::{Limits, documents};
use perdure_expr::{Number, Value};
use smol_str::SmolStr;

use crate::report::quoted;

pub type Read<T> = Result<T, Fault>;

#[derive(Clone, Debug)]
pub struct Fault {
    /// Counted from 1.
    pub line: u32,
    /// In bytes, from the start of the whole text.
    pub offset: usize,
    pub message: String,
}

/// Cloning one is cheap.
#[derive(Clone, Debug)]
pub struct Node {
    pub line: u32,
    pub offset: usize,
    pub shape: Shape,
    bytes: usize,
    depth: usize,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Null,
    /// Only a `plain` one can be a number or a boolean.
    Scalar {
        text: SmolStr,
        plain: bool,
    },
    List(Rc<[Node]>),
    Map(Rc<[Entry]>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: SmolStr,
    pub line: u32,
    pub offset: usize,
    pub value: Node,
}

impl Node {
    pub fn mistake(&self, message: impl Into<String>) -> Fault {
        Fault { line: self.line, offset: self.offset, message: message.into() }
    }

    pub fn expected(&self, what: &str) -> Fault {
        let found = match &self.shape {
            Shape::Null => "nothing".into(),
            Shape::Scalar { text, .. } => quoted(text),
            Shape::List(_) => "a list".into(),
            Shape::Map(_) => "a map".into(),
        };
        self.mistake(format!("expected {what}, found {found}"))
    }

    pub fn is_null(&self) -> bool {
        matches!(self.shape, Shape::Null)
    }

    /// Any scalar, as it is spelled.
    pub fn text(&self) -> Read<SmolStr> {
        match &self.shape {
            Shape::Scalar { text, .. } => Ok(text.clone()),
            _ => Err(self.expected("text")),
        }
    }

    pub fn count(&self) -> Read<u64> {
        self.text().ok().and_then(|text| text.parse().ok()).ok_or_else(|| self.expected("a whole number"))
    }

    /// Where nothing but a flag can be meant, YAML 1.1's words for one are safe.
    pub fn flag(&self) -> Read<bool> {
        match self.text().unwrap_or_default().to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(true),
            "false" | "no" | "off" => Ok(false),
            _ => Err(self.expected("true or false")),
        }
    }

    pub fn list(&self) -> Read<&[Node]> {
        match &self.shape {
            Shape::List(items) => Ok(items),
            _ => Err(self.expected("a list")),
        }
    }

    /// The items of a list; anything else stands for a list of itself.
    pub fn one_or_more(&self) -> &[Node] {
        if let Shape::List(items) = &self.shape { items } else { std::slice::from_ref(self) }
    }

    pub fn map(&self) -> Read<&[Entry]> {
        match &self.shape {
            Shape::Map(entries) => Ok(entries),
            _ => Err(self.expected("a map")),
        }
    }

    /// The value of a key, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let Shape::Map(entries) = &self.shape else { return None };
        entries.iter().find(|entry| &*entry.key == key).map(|entry| &entry.value)
    }

    /// By YAML 1.2's core schema, in which `no` and `08:00` are text. Numbers are exact, or refused.
    pub fn value(&self) -> Read<Value> {
        Ok(match &self.shape {
            Shape::Null => Value::Null,
            Shape::Scalar { text, plain: false } => text.clone().into(),
            Shape::Scalar { text, .. } => match &**text {
                "true" | "True" | "TRUE" => true.into(),
                "false" | "False" | "FALSE" => false.into(),
                _ if is_number(text) => number(text)
                    .ok_or_else(|| {
                        self.expected("a finite number that can be held exactly (quote it if it is text)")
                    })?
                    .into(),
                _ => text.clone().into(),
            },
            Shape::List(items) => items.iter().map(Node::value).collect::<Read<Vec<_>>>()?.into(),
            Shape::Map(entries) => {
                let member = |entry: &Entry| Ok((entry.key.clone(), entry.value.value()?));
                Value::Object(Arc::new(entries.iter().map(member).collect::<Read<_>>()?))
            }
        })
    }
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn digits_and_radix(text: &str) -> Option<(&str, u32)> {
    [("0x", 16), ("0o", 8)].into_iter().find_map(|(prefix, radix)| Some((text.strip_prefix(prefix)?, radix)))
}

fn is_number(text: &str) -> bool {
    let is_digits = |text: &str, radix| !text.is_empty() && text.chars().all(|digit| digit.is_digit(radix));
    if let Some((digits, radix)) = digits_and_radix(text) {
        return is_digits(digits, radix);
    }
    let (mantissa, exponent) = unsigned(text).split_once(['e', 'E']).unwrap_or((unsigned(text), "0"));
    matches!(unsigned(text), ".inf" | ".Inf" | ".INF" | ".nan" | ".NaN" | ".NAN")
        || (is_digits(&mantissa.replacen('.', "", 1), 10) && is_digits(unsigned(exponent), 10))
}

fn number(text: &str) -> Option<Number> {
    match digits_and_radix(text) {
        Some((digits, radix)) => Number::parse(&u128::from_str_radix(digits, radix).ok()?.to_string()),
        None => Number::parse(text),
    }
}
