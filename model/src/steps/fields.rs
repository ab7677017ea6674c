//! Maps and scalars, each checked as it is read. What is wrong is reported and reads as absent.

use perdure_expr::Value;

use super::keys::{self, Key};
use super::slips;
use crate::report::{Report, Severity, quoted};
use crate::template::has_placeholder;
use crate::yaml::{Node, Read, Shape};
use crate::{ReadLimits, parse_duration_ms};

/// From here on, two words are so alike that one is the other mistyped.
pub(super) const MISTYPED: f64 = 0.85;

/// Where findings go, and the step that they concern.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub report: &'a Report<'a>,
    pub limits: ReadLimits,
    pub step: Option<&'a str>,
}

/// A value with the key that it stands under.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub reader: Reader<'a>,
    pub key: &'a str,
    pub node: &'a Node,
}

/// The nearest of `known`, and how near it is, from 0 to 1.
pub(super) fn nearest<'k>(word: &str, known: impl IntoIterator<Item = &'k str>) -> (&'k str, f64) {
    let word = word[..word.floor_char_boundary(64)].to_lowercase();
    let rated = known.into_iter().map(|known| (known, strsim::jaro_winkler(&word, &known.to_lowercase())));
    rated.reduce(|best, next| if next.1 > best.1 { next } else { best }).unwrap_or_default()
}

pub(super) fn listed<'k>(names: impl IntoIterator<Item = &'k str>) -> String {
    names.into_iter().map(quoted).collect::<Vec<_>>().join(", ")
}

impl<'a> Reader<'a> {
    pub fn error(self, offset: usize, message: String) {
        self.add(Severity::Error, offset, message);
    }

    pub fn warn(self, offset: usize, message: String) {
        self.add(Severity::Warning, offset, message);
    }

    fn add(self, severity: Severity, offset: usize, message: String) {
        let step = self.step.map(|id| id[..id.floor_char_boundary(self.limits.name_bytes)].into());
        self.report.add(severity, offset, step, message);
    }
}

impl<'a> Field<'a> {
    pub fn error(self, cause: impl AsRef<str>) {
        self.reader.error(self.node.offset, format!("{}: {}", quoted(self.key), cause.as_ref()));
    }

    pub fn warn(self, cause: impl AsRef<str>) {
        self.reader.warn(self.node.offset, format!("{}: {}", quoted(self.key), cause.as_ref()));
    }

    pub fn checked<T>(self, result: Result<T, String>) -> Option<T> {
        result.map_err(|cause| self.error(cause)).ok()
    }

    pub fn read<T>(self, read: impl FnOnce(&'a Node) -> Read<T>) -> Option<T> {
        self.checked(read(self.node).map_err(|fault| fault.message))
    }

    /// A key that is there, though its value may be null.
    pub fn entry(self, key: &'a str) -> Option<Field<'a>> {
        self.node.get(key).map(|node| Field { key, node, ..self })
    }

    /// A key with nothing after it is as good as absent.
    pub fn get(self, key: &'a str) -> Option<Field<'a>> {
        self.entry(key).filter(|field| !field.node.is_null())
    }

    pub fn items(self) -> impl Iterator<Item = Field<'a>> {
        self.node.one_or_more().iter().map(move |node| Field { node, ..self })
    }

    pub fn members(self) -> impl Iterator<Item = Field<'a>> {
        let entries = self.read(Node::map).unwrap_or_default();
        entries.iter().map(move |entry| Field { key: &entry.key, node: &entry.value, ..self })
    }

    /// Checks that this is a map with the keys of `tables` and no others. `what` names it in messages.
    pub fn with_keys(self, what: &str, tables: &[&[Key]]) -> Option<Field<'a>> {
        let known = || tables.iter().copied().flatten();
        let names = || known().map(|key| key.name);
        let mut mistyped = Vec::new();
        for entry in self.read(Node::map)?.iter().filter(|entry| names().all(|name| name != &*entry.key)) {
            let key = quoted(&entry.key);
            let has_key = |kind: &&str| {
                keys::of_kind(kind).iter().copied().flatten().any(|key| key.name == &*entry.key)
            };
            let (near, likeness) = nearest(&entry.key, names());
            let message = if self.key == "steps" && keys::KINDS.iter().any(has_key) {
                let kinds = listed(keys::KINDS.into_iter().filter(has_key));
                format!("{key} does not belong to {what}; it is for a step whose `kind` is {kinds}")
            } else if let Some(advice) = slips::of_unknown_key(&entry.key, self.key) {
                mistyped.extend((likeness >= MISTYPED).then_some(near));
                format!("unknown key {key} in {what} (the nearest is `{near}`); {advice}")
            } else if likeness >= MISTYPED {
                mistyped.push(near);
                format!("unknown key {key} in {what}; did you mean `{near}`?")
            } else {
                format!("unknown key {key} in {what}; the nearest is `{near}`, of {}", listed(names()))
            };
            self.reader.error(entry.offset, message);
        }
        for key in known().filter(|key| key.required && !mistyped.contains(&key.name)) {
            let given =
                if matches!(key.form, keys::Form::Any) { self.entry(key.name) } else { self.get(key.name) };
            if given.is_none() {
                self.reader.error(self.node.offset, format!("{what} needs `{}`", key.name));
            }
        }
        Some(self)
    }

    /// Any scalar, as it is spelled.
    pub fn text(self) -> Option<&'a str> {
        self.read(|node| match &node.shape {
            Shape::Scalar { text, .. } => Ok(&**text),
            _ => Err(node.expected("text")),
        })
    }

    /// An id, or the name of an event, job type or variable.
    pub fn name(self) -> Option<&'a str> {
        self.checked_name(self.text()?)
    }

    pub fn checked_name(self, name: &str) -> Option<&str> {
        let (length, limit) = (name.len(), self.reader.limits.name_bytes);
        self.checked(if length > limit {
            Err(format!("the name has {length} bytes, and the limit is {limit}; shorten it"))
        } else if name.trim().is_empty() || name.contains(char::is_control) {
            Err("a name must be one line that is not empty".into())
        } else if has_placeholder(name) {
            Err("placeholders work only in `with`; write the name itself".into())
        } else {
            Ok(name)
        })
    }

    pub fn flag(self, key: &'a str, default: bool) -> bool {
        self.get(key).and_then(|field| field.read(Node::flag)).unwrap_or(default)
    }

    pub fn count(self) -> Option<u32> {
        self.read(|node| {
            let count =
                node.count().ok().and_then(|count| u32::try_from(count).ok()).filter(|&count| count > 0);
            count.ok_or_else(|| node.expected(&format!("a whole number from 1 to {}", u32::MAX)))
        })
    }

    pub fn duration_ms(self) -> Option<u64> {
        self.checked(parse_duration_ms(self.text()?))
    }

    pub fn positive_ms(self) -> Option<u64> {
        let ms = self.duration_ms()?;
        self.checked(if ms > 0 { Ok(ms) } else { Err("it must be at least a millisecond".into()) })
    }

    /// The one of `meanings` that stands where the text does in `names`.
    pub fn choice<T: Copy, const N: usize>(self, names: [&str; N], meanings: [T; N]) -> Option<T> {
        let text = self.text()?;
        self.checked(names.iter().position(|&name| name == text).map(|at| meanings[at]).ok_or_else(|| {
            let (found, near) = (quoted(text), nearest(text, names).0);
            format!("{found} is unknown; the nearest is `{near}`, of {}", listed(names))
        }))
    }

    /// A value whose type only its spelling tells.
    pub fn value(self) -> Option<Value> {
        match &self.node.shape {
            Shape::List(_) => Some(self.items().filter_map(Field::value).collect::<Vec<_>>().into()),
            Shape::Map(_) => {
                let members = self.members().filter_map(|member| Some((member.key.into(), member.value()?)));
                Some(Value::Object(std::sync::Arc::new(members.collect())))
            }
            Shape::Null => Some(Value::Null),
            Shape::Scalar { text, .. } => {
                let value = self.read(Node::value)?;
                // Versions, postcodes and short hashes: `1.10`, `0644`, `12e3`.
                if value.as_number().is_some() && value.to_json() != **text {
                    let (text, number) = (quoted(text), quoted(&value.to_json()));
                    self.warn(format!(
                        "{text} is read as the number {number}; put it in quotes if it is text"
                    ));
                }
                Some(value)
            }
        }
    }
}
