//! Reads JSON. serde_json decodes the strings, but it gives a number's digits only through a feature
//! that would change JSON for the whole host program, so the structure is read here.

use std::borrow::Cow;

use crate::error::{excerpt, next_token};
use crate::limits::MAX_VALUE_DEPTH;
use crate::{JsonError, Number, Object, Value};

pub(crate) fn read(text: &str, max_depth: usize) -> Result<Value, JsonError> {
    let mut reader = Reader::new(text, max_depth);
    let value = reader.value()?;
    reader.end().map(|()| value)
}

pub(super) struct Reader<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    max_depth: usize,
    /// The items of the open lists. A growing buffer for each would scatter a value over the heap.
    items: Vec<Value>,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str, max_depth: usize) -> Self {
        Self { text, at: 0, depth: 0, max_depth: max_depth.min(MAX_VALUE_DEPTH), items: Vec::new() }
    }

    pub fn end(&mut self) -> Result<(), JsonError> {
        self.peek().map_or(Ok(()), |_| Err(self.expected("the end")))
    }

    fn value(&mut self) -> Result<Value, JsonError> {
        match self.peek() {
            Some(b'"') => Ok(Value::Text(self.string()?.into())),
            Some(b'[') => self.list(),
            Some(b'{') => self.object(),
            _ => Ok(self.scalar()?.0),
        }
    }

    /// A number, a truth or null, and how it is written.
    pub fn scalar(&mut self) -> Result<(Value, &'a str), JsonError> {
        let (first, start) = (self.peek(), self.at);
        let value = match first {
            Some(b'-' | b'0'..=b'9') => self.number()?,
            _ if self.eat("true") => true.into(),
            _ if self.eat("false") => false.into(),
            _ if self.eat("null") => Value::Null,
            _ => return Err(self.expected("a JSON value")),
        };
        Ok((value, &self.text[start..self.at]))
    }

    fn list(&mut self) -> Result<Value, JsonError> {
        let first = self.items.len();
        self.members(b']', |reader| reader.value().map(|item| reader.items.push(item)))?;
        // A list that has the buffer to itself takes it, so that a long one is not copied.
        let mut items =
            if first == 0 { std::mem::take(&mut self.items) } else { self.items.split_off(first) };
        items.shrink_to_fit();
        Ok(items.into())
    }

    fn object(&mut self) -> Result<Value, JsonError> {
        let mut entries = Object::new();
        self.members(b'}', |reader| {
            entries.insert(reader.name()?.into(), reader.value()?);
            Ok(())
        })?;
        Ok(entries.into())
    }

    /// With the colon after it.
    pub fn name(&mut self) -> Result<Cow<'a, str>, JsonError> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a name in double quotes"));
        }
        let name = self.string()?;
        if self.eat_sign(b':') { Ok(name) } else { Err(self.expected("`:`")) }
    }

    pub fn members(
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

    pub fn string(&mut self) -> Result<Cow<'a, str>, JsonError> {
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
        serde_json::from_str::<String>(quoted).map(Cow::from).map_err(|_| {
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
    pub fn peek(&mut self) -> Option<u8> {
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
