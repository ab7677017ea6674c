//! Writing YAML that reads back as the same values, a step to a line.

use std::fmt::Write;

use perdure_expr::Value;
use perdure_journal::Variables;

/// YAML limits a key to 1,024 characters, unless it is marked as one.
const LONGEST_UNMARKED_KEY: usize = 200;

/// Bare only where no version of YAML takes it for anything but text.
pub(super) fn text(text: &str) -> String {
    const WORDS: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let is_bare = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
        && !WORDS.iter().any(|word| text.eq_ignore_ascii_case(word));
    if is_bare {
        return text.into();
    }
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' => quoted += "\\n",
            '\t' => quoted += "\\t",
            // What YAML forbids or folds, and what would steer a terminal.
            '\0'..' '
            | '\u{7f}'..='\u{a0}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}'
            | '\u{feff}'
            | '\u{fffe}'
            | '\u{ffff}' => {
                let _ = write!(quoted, "\\u{:04x}", u32::from(c));
            }
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}

pub(super) fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(", "))
}

pub(super) fn map<'a>(entries: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let entry = |(key, value): (&str, String)| match text(key) {
        key if key.len() > LONGEST_UNMARKED_KEY => format!("? {key} : {value}"),
        key => format!("{key}: {value}"),
    };
    format!("{{{}}}", entries.into_iter().map(entry).collect::<Vec<_>>().join(", "))
}

pub(super) fn json(stored: &str) -> String {
    Value::from_json(stored, usize::MAX).map_or_else(|_| text(stored), |parsed| value(&parsed))
}

fn value(parsed: &Value) -> String {
    match parsed {
        Value::Text(words) => text(words),
        Value::List(items) => list(items.iter().map(value)),
        Value::Object(members) => map(members.iter().map(|(name, member)| (&**name, value(member)))),
        scalar => scalar.to_json(),
    }
}

pub(super) fn variables(variables: &Variables) -> String {
    map(variables.iter().map(|(name, stored)| (&**name, json(stored))))
}

pub(super) fn duration(ms: u64) -> String {
    let (days, rest) = (ms / 86_400_000, jiff::SignedDuration::from_millis((ms % 86_400_000).cast_signed()));
    match days {
        0 => rest.to_string(),
        _ if rest.is_zero() => format!("P{days}D"),
        _ => format!("P{days}D{}", &rest.to_string()[1..]),
    }
}

/// One step, with its fields as YAML.
#[derive(Clone, PartialEq)]
pub(super) struct Line {
    pub name: &'static str,
    fields: Vec<(&'static str, String)>,
    /// Whether its first field is written without its name, if it is the only one.
    stands_alone: bool,
    remark: Option<String>,
}

impl Line {
    pub fn new(name: &'static str) -> Self {
        Self { name, fields: Vec::new(), stands_alone: false, remark: None }
    }

    /// A step that begins with the field that may stand alone.
    pub fn of(name: &'static str, field: &'static str, value: &str) -> Self {
        Self { stands_alone: true, ..Self::new(name) }.text(field, Some(value))
    }

    pub fn with(mut self, field: &'static str, yaml: impl Into<Option<String>>) -> Self {
        self.fields.extend(yaml.into().map(|yaml| (field, yaml)));
        self
    }

    pub fn text(self, field: &'static str, value: Option<&str>) -> Self {
        self.with(field, value.map(text))
    }

    pub fn flag(self, field: &'static str, is_set: bool) -> Self {
        self.with(field, is_set.then(|| "true".into()))
    }

    pub fn variables(self, given: &Variables) -> Self {
        self.with("variables", (!given.is_empty()).then(|| variables(given)))
    }

    /// Its text must be on one line.
    pub fn remark(mut self, remark: impl Into<String>) -> Self {
        self.remark = Some(self.remark.map(|first| first + "; ").unwrap_or_default() + &remark.into());
        self
    }

    pub fn written(&self) -> String {
        let value = match &self.fields[..] {
            [(_, only)] if self.stands_alone => only.clone(),
            fields => map(fields.iter().cloned()),
        };
        let remark = self.remark.as_ref().map(|remark| format!("  # {remark}")).unwrap_or_default();
        format!("  - {}: {value}{remark}\n", self.name)
    }
}

#[cfg(test)]
mod tests {
    use perdure_model::{parse_duration_ms, yaml};

    use super::*;

    #[test]
    fn any_value_reads_back_the_same() {
        let mut random = fastrand::Rng::with_seed(6);
        let odd: Vec<char> =
            "\0\t\n\r \"'\\#:-,[]{}&*!|>%@`<=?~.0179eExyn\u{7f}\u{85}\u{a0}\u{2028}\u{feff}\u{ffff}é😀"
                .chars()
                .collect();
        let drawn =
            (0..2000).map(|_| (0..random.usize(..6)).map(|_| odd[random.usize(..odd.len())]).collect());
        let known =
            ["null", "No", "~", "<<", "042", "1e3", ".inf", "0x1F", "2030-01-01", "---"].map(String::from);
        for words in drawn.chain(known).chain(["k".repeat(3000)]) {
            let quoted = Value::from(&*words).to_json();
            let stored =
                format!(r#"{{{quoted}:[{quoted},0.10000000000000000001,9007199254740993,null,{{}}]}}"#);
            let written = format!("value: {}", json(&stored));
            let read =
                yaml::documents(&written, super::super::super::YAML_LIMITS).next().unwrap().expect(&written);
            let read = read.get("value").unwrap().value().unwrap();
            assert_eq!(read, Value::from_json(&stored, 9).unwrap(), "{written}");
        }
    }

    #[test]
    fn any_duration_reads_back_the_same() {
        for ms in [0, 1, 999, 61_001, 86_400_000, 86_400_001, 400 * 86_400_000 + 3_600_000] {
            assert_eq!(parse_duration_ms(&duration(ms)), Ok(ms));
        }
    }
}
