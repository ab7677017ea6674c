//! JSON whose every value knows its place in the text.

use std::collections::BTreeMap;

use perdure_expr::{JsonError, Value};
use serde_json::value::RawValue;

use crate::report::quoted;

/// A slice of a text that is known to be sound. Each level is split when it is asked for.
#[derive(Clone, Copy)]
pub(crate) struct Json<'t> {
    pub(super) written: &'t str,
    pub(super) offset: usize,
}

/// Of two members with one name, the last counts, as it does for the designer that saved them.
pub(super) type Members<'t> = BTreeMap<String, Json<'t>>;

impl<'t> Json<'t> {
    pub fn parse(text: &'t str, max_depth: usize) -> Result<Json<'t>, JsonError> {
        Value::from_json(text, max_depth)?;
        Ok(Json { written: text, offset: 0 }.part(text.trim()))
    }

    fn part(self, written: &'t str) -> Json<'t> {
        Json { written, offset: self.offset + (written.as_ptr().addr() - self.written.as_ptr().addr()) }
    }

    pub(super) fn members(self) -> Option<Members<'t>> {
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(self.written).ok()?;
        Some(members.into_iter().map(|(name, value)| (name, self.part(value.get()))).collect())
    }

    pub(super) fn items(self) -> Option<Vec<Json<'t>>> {
        let items: Vec<&RawValue> = serde_json::from_str(self.written).ok()?;
        Some(items.into_iter().map(|item| self.part(item.get())).collect())
    }

    /// A string, trimmed, or a number or boolean as it is spelled.
    pub(super) fn text(self) -> Option<String> {
        match self.written.as_bytes().first()? {
            b'"' => serde_json::from_str::<String>(self.written).ok().map(|text| text.trim().into()),
            b'[' | b'{' | b'n' => None,
            _ => Some(self.written.into()),
        }
    }

    /// Null, blank text, or a list or object with nothing in it.
    pub(super) fn is_empty(self) -> bool {
        match self.written.strip_prefix(['[', '{']) {
            Some(rest) => rest.trim_start().len() == 1,
            None => self.text().is_none_or(|text| text.is_empty()),
        }
    }

    pub(super) fn appearance(self) -> String {
        match self.written.as_bytes().first() {
            Some(b'[') => "a list".into(),
            Some(b'{') => "an object".into(),
            _ => quoted(self.written),
        }
    }
}
