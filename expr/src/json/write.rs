//! Writes values as JSON, or in FEEL's own notation, which differs from it only in details.

use std::fmt::{Display, Write};

use crate::limits::MAX_VALUE_DEPTH;
use crate::{EvalError, Function, Object, Range, Value};

pub(crate) fn display(value: &Value) -> String {
    // With no limits and with functions allowed, nothing can fail.
    write(value, Notation::Json, usize::MAX, usize::MAX).unwrap_or_default()
}

pub(crate) fn store(value: &Value, max_depth: usize, max_bytes: usize) -> Result<String, EvalError> {
    write(value, Notation::StoredJson, max_depth.min(MAX_VALUE_DEPTH), max_bytes)
}

/// What FEEL's `string` gives for anything but text.
pub(crate) fn feel_text(value: &Value, max_bytes: usize) -> Result<String, EvalError> {
    write(value, Notation::Feel, MAX_VALUE_DEPTH, max_bytes)
}

fn write(value: &Value, notation: Notation, max_depth: usize, max_bytes: usize) -> Result<String, EvalError> {
    let mut writer = Writer { out: String::new(), notation, max_depth, max_bytes };
    writer.value(value, 0)?;
    Ok(writer.out)
}

#[derive(Clone, Copy, PartialEq)]
enum Notation {
    Json,
    StoredJson,
    Feel,
}

struct Writer {
    out: String,
    notation: Notation,
    max_depth: usize,
    max_bytes: usize,
}

impl Writer {
    fn value(&mut self, value: &Value, depth: usize) -> Result<(), EvalError> {
        match value {
            Value::Null => self.out.push_str("null"),
            Value::Bool(truth) => self.plain(truth),
            Value::Number(number) => self.plain(number),
            Value::Text(text) => self.quoted(text),
            Value::List(_) | Value::Object(_) if depth == self.max_depth => {
                return Err(EvalError::too_deep(self.max_depth));
            }
            Value::List(items) => self.list(items, depth + 1)?,
            Value::Object(entries) => self.object(entries, depth + 1)?,
            Value::Temporal(temporal) if self.notation == Notation::Feel => self.plain(temporal),
            Value::Temporal(temporal) => self.quoted(&temporal.to_iso()),
            Value::Range(range) => self.range(range)?,
            Value::Function(function) => self.function(function)?,
        }
        if self.out.len() > self.max_bytes {
            let message = format!("expected a value of at most {} bytes, found a larger one", self.max_bytes);
            return Err(EvalError::limit(message));
        }
        Ok(())
    }

    fn list(&mut self, items: &[Value], depth: usize) -> Result<(), EvalError> {
        self.out.push('[');
        for (index, item) in items.iter().enumerate() {
            self.separate(index);
            self.value(item, depth)?;
        }
        self.out.push(']');
        Ok(())
    }

    fn object(&mut self, entries: &Object, depth: usize) -> Result<(), EvalError> {
        self.out.push('{');
        for (index, (name, value)) in entries.iter().enumerate() {
            self.separate(index);
            self.text_in_json(name);
            self.out.push(':');
            self.value(value, depth)?;
        }
        self.out.push('}');
        Ok(())
    }

    fn range(&mut self, range: &Range) -> Result<(), EvalError> {
        let open = if range.start_included { '[' } else { '(' };
        let close = if range.end_included { ']' } else { ')' };
        let (start, end) = (feel_text(&range.start, usize::MAX)?, feel_text(&range.end, usize::MAX)?);
        self.text_in_json(&format!("{open}{start}..{end}{close}"));
        Ok(())
    }

    fn function(&mut self, function: &Function) -> Result<(), EvalError> {
        if self.notation == Notation::StoredJson {
            return Err(EvalError::fault("expected a value that JSON can hold, found a function"));
        }
        self.text_in_json(&format!("function({})", function.lambda.parameters.join(", ")));
        Ok(())
    }

    fn separate(&mut self, index: usize) {
        if index > 0 {
            self.out.push_str(if self.notation == Notation::Feel { ", " } else { "," });
        }
    }

    fn text_in_json(&mut self, text: &str) {
        if self.notation == Notation::Feel { self.out.push_str(text) } else { self.quoted(text) }
    }

    fn quoted(&mut self, text: &str) {
        quote(text, &mut self.out);
    }

    fn plain(&mut self, value: impl Display) {
        // Writing to a string cannot fail.
        let _ = write!(self.out, "{value}");
    }
}

pub(super) fn quote(text: &str, out: &mut String) {
    // Without an early end, this goes through many bytes at once.
    if text.bytes().fold(false, |found, byte| found | matches!(byte, b'"' | b'\\' | ..0x20)) {
        out.push_str(&serde_json::Value::from(text).to_string());
    } else {
        out.push('"');
        out.push_str(text);
        out.push('"');
    }
}
