//! JSON text to its stored spelling, with no values in between: those take up to seventy times the text's memory.

use std::borrow::Cow;
use std::ops::Range;

use super::read::Reader;
use super::write::quote;
use crate::{JsonError, Value};

/// What [`Value::from_json`] and then [`Value::to_stored_json`] would give.
#[derive(Debug)]
pub struct StoredJson<'a> {
    json: String,
    /// Those of the objects that are being read, and at the end those of the outermost.
    fields: Vec<Field<'a>>,
    max_bytes: usize,
}

#[derive(Debug)]
struct Field<'a> {
    name: Cow<'a, str>,
    /// In `json`.
    start: usize,
    value: Range<usize>,
}

impl<'a> StoredJson<'a> {
    /// None if it would have more than `max_bytes`. A number can be longer when written out than as it came.
    pub fn respell(text: &'a str, max_depth: usize, max_bytes: usize) -> Result<Option<Self>, JsonError> {
        let mut stored = Self { json: String::with_capacity(text.len()), fields: Vec::new(), max_bytes };
        let mut reader = Reader::new(text, max_depth);
        stored.value(&mut reader)?;
        reader.end()?;
        Ok((stored.max_bytes > 0 && stored.json.len() <= max_bytes).then_some(stored))
    }

    pub fn json(&self) -> &str {
        &self.json
    }

    /// By name, each with its value's JSON. None unless it is an object.
    pub fn fields(&self) -> Option<impl Iterator<Item = (&str, &str)>> {
        let fields = self.fields.iter().map(|field| (&*field.name, &self.json[field.value.clone()]));
        self.json.starts_with('{').then_some(fields)
    }

    fn value(&mut self, reader: &mut Reader<'a>) -> Result<(), JsonError> {
        match reader.peek() {
            Some(b'"') => quote(&reader.string()?, &mut self.json),
            Some(b'[') => {
                self.json.push('[');
                reader.members(b']', |reader| self.member(reader).map(|()| self.json.push(',')))?;
                self.close(']');
            }
            Some(b'{') => self.object(reader)?,
            _ => match reader.scalar()? {
                (Value::Number(number), written)
                    if written.contains(['.', 'e', 'E']) || written.len() > 18 || written == "-0" =>
                {
                    if self.json.len() > self.max_bytes {
                        // It is too long already. Reading goes on, since a fault in the text comes first.
                        self.max_bytes = 0;
                    } else {
                        self.json.push_str(&number.to_string());
                    }
                }
                (_, written) => self.json.push_str(written),
            },
        }
        Ok(())
    }

    fn member(&mut self, reader: &mut Reader<'a>) -> Result<(), JsonError> {
        let outer = self.fields.len();
        self.value(reader).map(|()| self.fields.truncate(outer))
    }

    fn object(&mut self, reader: &mut Reader<'a>) -> Result<(), JsonError> {
        self.json.push('{');
        let (first, begins) = (self.fields.len(), self.json.len());
        reader.members(b'}', |reader| {
            let (name, start) = (reader.name()?, self.json.len());
            quote(&name, &mut self.json);
            self.json.push(':');
            let value = self.json.len();
            self.member(reader)?;
            self.fields.push(Field { name, start, value: value..self.json.len() });
            self.json.push(',');
            Ok(())
        })?;
        if !self.fields[first..].is_sorted_by(|one, next| one.name < next.name) {
            let (unsorted, mut fields) = (self.json.split_off(begins), self.fields.split_off(first));
            // Of the fields that have one name, the last holds.
            fields.reverse();
            fields.sort_by(|one, other| one.name.cmp(&other.name));
            fields.dedup_by(|one, other| one.name == other.name);
            for Field { name, start: from, value } in fields {
                let start = self.json.len();
                self.json.push_str(&unsorted[from - begins..=value.end - begins]);
                self.fields.push(Field {
                    name,
                    start,
                    value: start + value.start - from..self.json.len() - 1,
                });
            }
        }
        self.close('}');
        Ok(())
    }

    fn close(&mut self, bracket: char) {
        if self.json.ends_with(',') {
            self.json.pop();
        }
        self.json.push(bracket);
    }
}
