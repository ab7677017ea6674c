//! From text to the tree, within limits.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use granit_parser::{Event, Marker, Options, Parser, ScalarStyle, ScanError, StrInput, Tag};

use super::{Entry, Fault, Node, Read, Shape};
use crate::report::quoted;

const BYTE_ORDER_MARK: char = '\u{feff}';
const QUOTE_PLACEHOLDERS: &str =
    "YAML reads a bare `{{` as a map, so put the whole text in quotes: \"{{ name }}\"";

/// Both count a document with its aliases expanded.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Of the scalars, and one more for each node.
    pub bytes: usize,
    pub depth: usize,
}

/// The documents that are not empty. Each is parsed apart, so that a mistake in one spares the others.
pub fn documents(text: &str, limits: Limits) -> impl Iterator<Item = Read<Node>> {
    let mut lines = text.split_inclusive('\n').peekable();
    let (mut end, mut line_count) = (0, 0);
    let parts = std::iter::from_fn(move || {
        let (start, lines_before) = (end, line_count);
        let mut has_begun = false;
        while let Some(line) = lines.next_if(|line| !(has_begun && is_marker(line, "---"))) {
            (end, line_count) = (end + line.len(), line_count + 1);
            let content = line.trim_start_matches(BYTE_ORDER_MARK).trim_start();
            has_begun |= !content.is_empty() && !content.starts_with(['%', '#']);
            if is_marker(line, "...") {
                break;
            }
        }
        (start < end).then(|| (text[start..end].trim_start_matches(BYTE_ORDER_MARK), end, lines_before))
    });
    parts.filter_map(move |(text, end, lines_before)| {
        let mut options = Options::default();
        options.set_emit_comments(false);
        let parser = Parser::new_from_str_with_options(text, options);
        let bytes_before = end - text.len();
        Builder { text, parser, limits, lines_before, bytes_before, anchors: HashMap::new() }
            .document()
            .transpose()
    })
}

fn is_marker(line: &str, marker: &str) -> bool {
    let rest = line.trim_start_matches(BYTE_ORDER_MARK).strip_prefix(marker);
    rest.is_some_and(|rest| rest.chars().take(1).all(char::is_whitespace))
}

/// As in `id:build`.
fn lacks_space(line: &str) -> bool {
    line.trim_start_matches([' ', '-']).split_once(':').is_some_and(|(key, value)| {
        key.chars().all(char::is_alphanumeric) && value.starts_with(|first: char| !first.is_whitespace())
    })
}

struct Builder<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    limits: Limits,
    lines_before: usize,
    bytes_before: usize,
    anchors: HashMap<usize, Node>,
}

impl Builder<'_> {
    fn document(&mut self) -> Read<Option<Node>> {
        let root = self.node(0)?;
        match self.node(0)? {
            Some(more) => Err(more.mistake("expected `---` on a line of its own before this")),
            None => Ok(root.filter(|root| !root.is_null())),
        }
    }

    fn null_at(&self, marker: &Marker) -> Node {
        let line = u32::try_from(self.lines_before + marker.line()).unwrap_or(u32::MAX);
        let offset = self.bytes_before + self.text.floor_char_boundary(marker.byte_offset().unwrap_or(0));
        Node { line, offset, shape: Shape::Null, bytes: 1, depth: 0 }
    }

    /// None at the end of a list, of a map or of the text.
    fn node(&mut self, depth: usize) -> Read<Option<Node>> {
        while let Some(next) = self.parser.next() {
            let (event, span) = next.map_err(|error| self.explain(&error))?;
            let mut node = self.null_at(&span.start);
            if let Some(tag) = event.tag().filter(|tag| !tag.is_yaml_core_schema()) {
                let tag = quoted(&tag.original());
                return Err(node.mistake(format!("the tag {tag} means nothing here: put the text in quotes")));
            }
            match &event {
                Event::SequenceStart { .. } | Event::MappingStart { .. } if depth >= self.limits.depth => {
                    return Err(self.too_deep(&node));
                }
                Event::Scalar { value, style, .. } => {
                    let is_text = event.tag().and_then(Tag::core_suffix) == Some("str");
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
                    Some(anchored) => {
                        node = Node { line: node.line, offset: node.offset, ..anchored.clone() }
                    }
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
        parent.depth = 1;
        while let Some(child) = self.node(depth + 1)? {
            parent.bytes = parent.bytes.saturating_add(child.bytes);
            parent.depth = parent.depth.max(child.depth + 1);
            if depth + parent.depth > self.limits.depth {
                return Err(self.too_deep(&child));
            } else if parent.bytes > self.limits.bytes {
                let limit = self.limits.bytes;
                return Err(child
                    .mistake(format!("with its aliases expanded this is past the limit of {limit} bytes")));
            }
            children.push(child);
        }
        Ok(children)
    }

    fn too_deep(&self, node: &Node) -> Fault {
        node.mistake(format!("this nests past the limit of {}", self.limits.depth))
    }

    /// The parser names the rule that is broken; this adds the habit that most often breaks it.
    fn explain(&self, error: &ScanError) -> Fault {
        let at = self.null_at(error.marker());
        let (before, after) = self.text.split_at(at.offset - self.bytes_before);
        let mut earlier = before.rsplit(['\n', '\r']);
        let before = earlier.next().unwrap_or_default();
        // A key that is not one is noticed only on the next line.
        let previous = earlier.find(|line| !line.trim().is_empty()).unwrap_or_default();
        let line = [before, after.split(['\n', '\r']).next().unwrap_or_default()].concat();
        let cause = error.info();
        if cause.contains("recursion limit") {
            return self.too_deep(&at);
        }
        let bare: String = line.split(['"', '\'']).step_by(2).collect();
        let advice = if line.trim_start_matches(' ').starts_with('\t') {
            "; indent with spaces, not tabs"
        } else if line.contains('\u{a0}') || previous.contains('\u{a0}') {
            "; this line or the one before has a no-break space, so type its spaces again"
        } else if line.starts_with("```") {
            "; remove the Markdown fence"
        } else if bare.contains("{{") {
            &format!("; {QUOTE_PLACEHOLDERS}")
        } else if bare.contains(" */") || bare.contains(" * ") || bare.contains(": @") || bare.contains(": `")
        {
            "; put text such as cron, which begins with a sign, in quotes"
        } else if bare.matches(": ").count() > 1 && !bare.contains('{') {
            "; put text that holds `: ` in quotes"
        } else if lacks_space(&line) || lacks_space(previous) {
            "; put a space after the colon of each key"
        } else {
            ""
        };
        at.mistake(format!("this is not YAML: {cause}{advice}"))
    }
}

/// Pairs keys with values. The key `<<` brings in the entries of other maps, where this one has none of its own.
fn entries(children: &[Node]) -> Read<Rc<[Entry]>> {
    let (mut entries, mut merged, mut lines) = (Vec::new(), Vec::new(), HashMap::new());
    for [key, value] in children.as_chunks().0 {
        if let Shape::Map(_) = key.shape {
            return Err(key.mistake(QUOTE_PLACEHOLDERS));
        }
        let text = key.text().map_err(|_| key.expected("text as a key"))?;
        if matches!(&key.shape, Shape::Scalar { text, plain: true } if &**text == "<<") {
            for map in value.one_or_more() {
                merged.extend(map.map()?);
            }
        } else if let Some(first) = lines.insert(text.clone(), key.line) {
            return Err(
                key.mistake(format!("{} is given twice, first on line {first}; keep one", quoted(&text)))
            );
        } else {
            // An empty value's own place may be on a later line.
            let place = if value.is_null() { key } else { value };
            let value = Node { line: place.line, offset: place.offset, ..value.clone() };
            entries.push(Entry { key: text, line: key.line, offset: key.offset, value });
        }
    }
    let mut seen = HashSet::new();
    entries.extend(
        merged
            .into_iter()
            .filter(|entry| !lines.contains_key(&entry.key) && seen.insert(&entry.key))
            .cloned(),
    );
    Ok(entries.into())
}
