//! Reads JSON. serde_json decodes the strings, but it gives a number's digits only through a feature
//! that would change JSON for the whole host program, so the structure is read here.

use std::sync::Arc;

use crate::error::{excerpt, next_token};
use crate::limits::MAX_VALUE_DEPTH;
use crate::{JsonError, Number, Object, Value};

pub(crate) fn read(text: &str, max_depth: usize) -> Result<Value, JsonError> {
    let mut reader = Reader { text, at: 0, depth: 0, max_depth: max_depth.min(MAX_VALUE_DEPTH) };
    let value = reader.value()?;
    match reader.peek() {
        None => Ok(value),
        Some(_) => Err(reader.expected("the end")),
    }
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    max_depth: usize,
}

impl Reader<'_> {
    fn value(&mut self) -> Result<Value, JsonError> {
        match self.peek() {
            Some(b'"') => self.string().map(Value::Text),
            Some(b'-' | b'0'..=b'9') => self.number(),
            Some(b'[') => self.list(),
            Some(b'{') => self.object(),
            _ if self.eat("true") => Ok(true.into()),
            _ if self.eat("false") => Ok(false.into()),
            _ if self.eat("null") => Ok(Value::Null),
            _ => Err(self.expected("a JSON value")),
        }
    }

    fn list(&mut self) -> Result<Value, JsonError> {
        let mut items = Vec::new();
        self.members(b']', |reader| reader.value().map(|item| items.push(item)))?;
        items.shrink_to_fit();
        Ok(items.into())
    }

    fn object(&mut self) -> Result<Value, JsonError> {
        let mut entries = Object::new();
        self.members(b'}', |reader| {
            if reader.peek() != Some(b'"') {
                return Err(reader.expected("a name in double quotes"));
            }
            let name = reader.string()?;
            if !reader.eat_sign(b':') {
                return Err(reader.expected("`:`"));
            }
            entries.insert(name, reader.value()?);
            Ok(())
        })?;
        Ok(entries.into())
    }

    fn members(
        &mut self,
        close: u8,
        mut member: impl FnMut(&mut Self) -> Result<(), JsonError>,
    ) -> Result<(), JsonError> {
        if self.depth == self.max_depth {
            let error = self.error(&format!("nesting at most {} deep", self.max_depth), "one level more");
            return Err(JsonError { limit: true, ..error });
        }
        self.at += 1;
        self.depth += 1;
        let mut first = true;
        while !self.eat_sign(close) {
            if !first && !self.eat_sign(b',') {
                return Err(self.expected(&format!("`,` or `{}`", char::from(close))));
            }
            first = false;
            member(self)?;
        }
        self.depth -= 1;
        Ok(())
    }

    fn string(&mut self) -> Result<Arc<str>, JsonError> {
        let start = self.at;
        let mut escaped = false;
        self.at += 1;
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(b'"') => break,
                Some(b'\\') => (escaped, self.at) = (true, (self.at + 2).min(self.text.len())),
                Some(0x20..) => self.at += 1,
                _ => return Err(self.expected("a closing `\"`")),
            }
        }
        self.at += 1;
        let quoted = &self.text[start..self.at];
        if !escaped {
            return Ok(quoted[1..quoted.len() - 1].into());
        }
        serde_json::from_str::<String>(quoted).map(Arc::from).map_err(|_| {
            self.at = start;
            self.error("a string whose escapes are valid", &excerpt(quoted))
        })
    }

    fn number(&mut self) -> Result<Value, JsonError> {
        let start = self.at;
        self.eat("-");
        if !self.eat("0") {
            self.digits()?;
        }
        if self.eat(".") {
            self.digits()?;
        }
        if self.eat("e") || self.eat("E") {
            let _ = self.eat("+") || self.eat("-");
            self.digits()?;
        }
        let written = &self.text[start..self.at];
        Number::parse(written).map(Value::Number).ok_or_else(|| {
            self.at = start;
            self.error(&Number::capacity(), &excerpt(written))
        })
    }

    fn digits(&mut self) -> Result<(), JsonError> {
        let count = self.text[self.at..].bytes().take_while(u8::is_ascii_digit).count();
        self.at += count;
        if count == 0 { Err(self.expected("a digit")) } else { Ok(()) }
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        while let Some(b' ' | b'\t' | b'\n' | b'\r') = bytes.get(self.at) {
            self.at += 1;
        }
        bytes.get(self.at).copied()
    }

    fn eat_sign(&mut self, sign: u8) -> bool {
        let found = self.peek() == Some(sign);
        self.at += usize::from(found);
        found
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.text[self.at..].starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    fn expected(&self, expected: &str) -> JsonError {
        self.error(expected, &next_token(&self.text[self.at..]))
    }

    fn error(&self, expected: &str, found: &str) -> JsonError {
        let before = &self.text[..self.at];
        JsonError {
            expected: expected.into(),
            found: found.into(),
            line: before.matches('\n').count() + 1,
            column: before.chars().rev().take_while(|&c| c != '\n').count() + 1,
            offset: self.at,
            limit: false,
        }
    }
}
