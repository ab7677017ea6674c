//! The flow, a node or an edge as it is read: its members, each checked, and the findings that name it.

use perdure_expr::Expression;

use super::json::{Json, Members};
use crate::reading::ReadLimits;
use crate::report::{Report, Severity, quoted};

pub(super) struct Part<'r> {
    report: &'r Report<'r>,
    pub limits: ReadLimits,
    pub json: Json<'r>,
    pub id: Option<String>,
    /// Those that are not empty. Reading one takes it, so what is left was not understood.
    pub members: Members<'r>,
}

impl<'r> Part<'r> {
    pub fn whole(json: Json<'r>, report: &'r Report<'r>, limits: ReadLimits) -> Part<'r> {
        let mut part = Part { report, limits, json, id: None, members: Members::new() };
        part.add_members(json, "an approval flow");
        part
    }

    /// The nodes or the edges, each with its `id` read.
    pub fn parts(&mut self, key: &str, what: &str) -> Vec<Part<'r>> {
        let Some(list) = self.take(key) else { return Vec::new() };
        let items = list.items().or_else(|| self.expected(list, &format!("a list as `{key}`")));
        let part = |json| {
            let mut part = Part { json, id: None, members: Members::new(), ..*self };
            part.add_members(json, what)?;
            part.id = part.name("id");
            Some(part)
        };
        items.into_iter().flatten().filter_map(part).collect()
    }

    fn add_members(&mut self, object: Json<'r>, what: &str) -> Option<()> {
        let members = object.members().or_else(|| self.expected(object, &format!("an object as {what}")))?;
        self.members.extend(members.into_iter().filter(|(_, value)| !value.is_empty()));
        Some(())
    }

    /// From here on its members are those of `properties.field`, else of `properties`.
    pub fn turn_to_properties(&mut self) {
        self.members.retain(|key, _| key == "properties");
        for key in ["properties", "field"] {
            if let Some(object) = self.take(key) {
                self.add_members(object, &format!("`{key}`"));
            }
        }
    }

    pub fn take(&mut self, key: &str) -> Option<Json<'r>> {
        self.members.remove(key)
    }

    pub fn text(&mut self, key: &str) -> Option<(Json<'r>, String)> {
        let value = self.take(key)?;
        Some((value, value.text().or_else(|| self.expected(value, &format!("text as `{key}`")))?))
    }

    /// Text within the limit on names. One past it is cut, since it may be copied many times.
    pub fn name(&mut self, key: &str) -> Option<String> {
        let (at, mut name) = self.text(key)?;
        self.check_length(at, &format!("`{key}`"), &name);
        name.truncate(name.floor_char_boundary(self.limits.name_bytes));
        Some(name)
    }

    pub fn required_name(&mut self, key: &str, meaning: &str) -> Option<String> {
        if !self.members.contains_key(key) {
            self.error(self.json, format!("`{key}` is missing or empty; set it to {meaning}"));
        }
        self.name(key)
    }

    /// Texts, whether written as one or as a list.
    pub fn texts(&mut self, key: &str) -> Option<(Json<'r>, Vec<String>)> {
        let value = self.take(key)?;
        let items = value.items().unwrap_or_else(|| vec![value]).into_iter().filter(|item| !item.is_empty());
        let text = |item: Json<'r>| {
            item.text().or_else(|| self.expected(item, &format!("text or a list of texts as `{key}`")))
        };
        Some((value, items.filter_map(text).collect()))
    }

    /// Whether the value is one of the words for yes, in any case. It must be one of those, or one for no.
    pub fn choice(&mut self, key: &str, yes: &[&str], no: &[&str]) -> bool {
        let Some((at, text)) = self.text(key) else { return false };
        let is_among = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(&text));
        if !is_among(yes) && !is_among(no) {
            self.expected::<()>(at, &format!("one of `{}` as `{key}`", [no, yes].concat().join("`, `")));
        }
        is_among(yes)
    }

    pub fn condition(&self, at: Json<'r>, text: &str) -> Expression {
        Expression::parse_lenient_condition(text, self.limits.nesting).unwrap_or_else(|error| {
            self.error(at, format!("the condition {} does not parse: {error}", quoted(text)));
            Expression::literal(false.into())
        })
    }

    pub fn check_length(&self, at: Json<'r>, what: &str, name: &str) {
        let (length, limit) = (name.len(), self.limits.name_bytes);
        if length > limit {
            self.error(at, format!("{what} has {length} bytes, and the limit is {limit}; shorten it"));
        }
    }

    pub fn line(&self) -> u32 {
        self.report.line(self.json.offset)
    }

    fn expected<T>(&self, found: Json<'r>, what: &str) -> Option<T> {
        self.error(found, format!("expected {what}, found {}", found.appearance()));
        None
    }

    pub fn error(&self, at: Json<'r>, message: impl Into<String>) {
        self.report.add(Severity::Error, at.offset, self.id.clone(), message.into());
    }

    pub fn warn(&self, at: Json<'r>, message: impl Into<String>) {
        self.report.add(Severity::Warning, at.offset, self.id.clone(), message.into());
    }
}
