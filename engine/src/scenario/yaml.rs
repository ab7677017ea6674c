//! YAML as a tree that keeps each node's line and each scalar's spelling.
//!
//! It is built from the parser's events, because serde would pass `0.1` through a float and forget that `042` had a zero.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use perdure_expr::Value;
use perdure_journal::Text;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StrInput, Tag};

use super::Failure;

/// Above the engine's limit for values, so that a scenario can show that limit at work.
const MAX_DEPTH: usize = 160;
/// Of a document with its aliases expanded, counting a byte for each node. Above the engine's limit likewise.
const MAX_BYTES: usize = 32 << 20;

pub(super) type Read<T> = Result<T, Failure>;

#[derive(Clone)]
pub(super) struct Node {
    pub line: u32,
    pub shape: Shape,
    bytes: usize,
    depth: usize,
}

#[derive(Clone)]
pub(super) enum Shape {
    Null,
    /// Only a `plain` one can be a number or a boolean.
    Scalar {
        text: Text,
        plain: bool,
    },
    List(Rc<[Node]>),
    Map(Rc<[Entry]>),
}

#[derive(Clone)]
pub(super) struct Entry {
    pub key: Text,
    pub line: u32,
    pub value: Node,
}

/// The documents that are not empty. Each is parsed apart, so that a mistake in one spares the others.
pub(super) fn documents(text: &str) -> Vec<Read<Node>> {
    let mut parts = vec![(0, String::new())];
    let mut has_begun = false;
    for (number, line) in (0..).zip(text.split_inclusive('\n')) {
        let line = line.trim_start_matches('\u{feff}');
        let is_marker = |marker| {
            line.strip_prefix(marker).is_some_and(|rest| rest.chars().take(1).all(char::is_whitespace))
        };
        if has_begun && is_marker("---") {
            parts.push((number, String::new()));
        }
        parts.last_mut().expect("there is a first part").1.push_str(line);
        has_begun |= !line.starts_with('%') && !line.trim_start().chars().take(1).all(|first| first == '#');
        if is_marker("...") {
            parts.push((number + 1, String::new()));
            has_begun = false;
        }
    }
    let parse = |(lines_before, text): &(u32, String)| {
        let parser = Parser::new_from_str(text);
        Builder { parser, lines_before: *lines_before, anchors: HashMap::new() }.document().transpose()
    };
    parts.iter().filter_map(parse).collect()
}

struct Builder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    lines_before: u32,
    anchors: HashMap<usize, Node>,
}

impl Builder<'_> {
    fn document(&mut self) -> Read<Option<Node>> {
        let root = self.node(0)?;
        match self.node(0)? {
            Some(more) => Err(more.mistake("expected `---` on a line of its own before this")),
            None => Ok(root.filter(|root| !matches!(root.shape, Shape::Null))),
        }
    }

    /// None at the end of a list, of a map or of the text.
    fn node(&mut self, depth: usize) -> Read<Option<Node>> {
        let lines_before = self.lines_before;
        let line = |line: usize| lines_before.saturating_add(line as u32);
        while let Some(next) = self.parser.next() {
            let (event, span) = next.map_err(|error| Failure {
                line: line(error.marker().line()),
                message: format!("this is not YAML: {}", error.info()),
            })?;
            let mut node = Node { line: line(span.start.line()), shape: Shape::Null, bytes: 1, depth: 0 };
            if let Some(tag) = event.tag().filter(|tag| !tag.is_yaml_core_schema()) {
                return Err(node.mistake(format!("the tag {} means nothing here: quote it", tag.original())));
            }
            let is_text = event.tag().and_then(Tag::core_suffix) == Some("str");
            match &event {
                _ if depth > MAX_DEPTH => return Err(node.too_deep()),
                Event::Scalar { value, style, .. } => {
                    let plain = matches!(style, ScalarStyle::Plain { .. }) && !is_text;
                    if !(plain && matches!(&**value, "" | "~" | "null" | "Null" | "NULL")) {
                        node.shape = Shape::Scalar { text: (**value).into(), plain };
                        node.bytes += value.len();
                    }
                }
                Event::SequenceStart { .. } => {
                    node.shape = Shape::List(self.children(&mut node, depth)?.into())
                }
                Event::MappingStart { .. } => {
                    node.shape = Shape::Map(entries(&self.children(&mut node, depth)?)?)
                }
                Event::Alias { anchor_id, .. } => match self.anchors.get(anchor_id) {
                    Some(anchored) => node = Node { line: node.line, ..anchored.clone() },
                    None => return Err(node.mistake("an alias cannot stand inside its own anchor")),
                },
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                _ => continue,
            }
            self.anchors.extend(event.anchor_id().map(|anchor| (anchor, node.clone())));
            return Ok(Some(node));
        }
        Ok(None)
    }

    fn children(&mut self, parent: &mut Node, depth: usize) -> Read<Vec<Node>> {
        let mut children = Vec::new();
        while let Some(child) = self.node(depth + 1)? {
            parent.bytes += child.bytes;
            parent.depth = parent.depth.max(child.depth + 1);
            if parent.depth > MAX_DEPTH {
                return Err(child.too_deep());
            } else if parent.bytes > MAX_BYTES {
                return Err(child.mistake(format!(
                    "with its aliases expanded this is past the limit of {MAX_BYTES} bytes"
                )));
            }
            children.push(child);
        }
        Ok(children)
    }
}

/// Pairs keys with values. The key `<<` brings in the entries of other maps, where this one has none of its own.
fn entries(children: &[Node]) -> Read<Rc<[Entry]>> {
    let (mut entries, mut merged, mut keys) = (Vec::new(), Vec::new(), HashSet::new());
    for [key, value] in children.as_chunks().0 {
        let text = key.text()?;
        if matches!(&key.shape, Shape::Scalar { text, plain: true } if &**text == "<<") {
            for map in value.list().unwrap_or(std::slice::from_ref(value)) {
                merged.extend(map.map()?);
            }
        } else if keys.insert(text.clone()) {
            entries.push(Entry { key: text, line: key.line, value: value.clone() });
        } else {
            return Err(key.mistake(format!("`{text}` is given twice")));
        }
    }
    entries.extend(merged.into_iter().filter(|entry| keys.insert(entry.key.clone())).cloned());
    Ok(entries.into())
}

impl Node {
    pub fn mistake(&self, message: impl Into<String>) -> Failure {
        Failure { line: self.line, message: message.into() }
    }

    fn too_deep(&self) -> Failure {
        self.mistake(format!("this nests past the limit of {MAX_DEPTH}"))
    }

    pub fn expected(&self, what: &str) -> Failure {
        let found = match &self.shape {
            Shape::Null => "nothing".into(),
            Shape::Scalar { text, .. } => format!("`{text:.80}`"),
            Shape::List(_) => "a list".into(),
            Shape::Map(_) => "a map".into(),
        };
        self.mistake(format!("expected {what}, found {found}"))
    }

    pub fn is_null(&self) -> bool {
        matches!(self.shape, Shape::Null)
    }

    /// Any scalar, as it is spelled.
    pub fn text(&self) -> Read<Text> {
        match &self.shape {
            Shape::Scalar { text, .. } => Ok(text.clone()),
            _ => Err(self.expected("text")),
        }
    }

    pub fn count(&self) -> Read<u64> {
        self.text().ok().and_then(|text| text.parse().ok()).ok_or_else(|| self.expected("a whole number"))
    }

    pub fn flag(&self) -> Read<bool> {
        self.text().ok().and_then(|text| boolean(&text)).ok_or_else(|| self.expected("true or false"))
    }

    pub fn list(&self) -> Read<&[Node]> {
        match &self.shape {
            Shape::List(items) => Ok(items),
            _ => Err(self.expected("a list")),
        }
    }

    pub fn map(&self) -> Read<&[Entry]> {
        match &self.shape {
            Shape::Map(entries) => Ok(entries),
            _ => Err(self.expected("a map")),
        }
    }

    /// By YAML 1.2's core schema, in which `no` and `y` are text.
    pub fn json(&self) -> Read<String> {
        let quoted = |text: &Text| Value::Text(text.clone()).to_json();
        Ok(match &self.shape {
            Shape::Null => "null".into(),
            Shape::Scalar { text, plain: false } => quoted(text),
            Shape::Scalar { text, .. } => {
                if matches!(&*text.trim_start_matches(['+', '-']).to_ascii_lowercase(), ".inf" | ".nan") {
                    return Err(self.expected("a finite number"));
                }
                boolean(text)
                    .map(|flag| flag.to_string())
                    .or_else(|| number(text))
                    .unwrap_or_else(|| quoted(text))
            }
            Shape::List(items) => {
                format!("[{}]", items.iter().map(Node::json).collect::<Read<Vec<_>>>()?.join(","))
            }
            Shape::Map(entries) => {
                let member = |entry: &Entry| Ok(format!("{}:{}", quoted(&entry.key), entry.value.json()?));
                format!("{{{}}}", entries.iter().map(member).collect::<Read<Vec<_>>>()?.join(","))
            }
        })
    }
}

fn boolean(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" => Some(true),
        "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// Respells a number of YAML's as JSON, digit for digit.
fn number(text: &str) -> Option<String> {
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text.strip_prefix(prefix).filter(|digits| !digits.starts_with('+')) {
            return u128::from_str_radix(digits, radix).ok().map(|whole| whole.to_string());
        }
    }
    fn unsigned(text: &str) -> &str {
        text.strip_prefix(['+', '-']).unwrap_or(text)
    }
    let (mantissa, exponent) = unsigned(text).split_once(['e', 'E']).unwrap_or((unsigned(text), "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    if !is_digits(&[whole, fraction].concat()) || !is_digits(unsigned(exponent)) {
        return None;
    }
    let sign = if text.starts_with('-') { "-" } else { "" };
    Some(format!("{sign}{:0>1}.{fraction:0<1}e{exponent}", whole.trim_start_matches('0')))
}
