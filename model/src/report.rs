//! Collects findings, and turns places in the text into lines and excerpts.

use std::cell::{Cell, OnceCell, RefCell};

use crate::definition::Definition;
use crate::reading::{Finding, Reading};

/// Of errors, and of warnings. A finding is a hundred times the size of the smallest element that earns one.
const MAX_FINDINGS: usize = 10_000;
const QUOTED_BYTES: usize = 120;
const EXCERPT_BYTES: usize = 200;
/// How much of a long line an excerpt shows before the place.
const EXCERPT_LEAD_BYTES: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Severity {
    Error,
    Warning,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    offset: usize,
    severity: Severity,
    node: Option<String>,
    message: String,
}

pub(crate) struct Report<'t> {
    text: &'t str,
    line_starts: OnceCell<Vec<usize>>,
    entries: RefCell<Vec<Entry>>,
    /// By [`Severity`].
    counts: [Cell<usize>; 2],
}

impl<'t> Report<'t> {
    pub fn new(text: &'t str) -> Self {
        Report { text, line_starts: OnceCell::new(), entries: RefCell::default(), counts: Default::default() }
    }

    pub fn add(&self, severity: Severity, offset: usize, node: Option<String>, message: String) {
        let count = &self.counts[severity as usize];
        count.update(|count| count + 1);
        // Our dependencies' messages quote the file as it is.
        let message = message.replace(char::is_control, " ");
        let message = match count.get() {
            ..MAX_FINDINGS => message,
            MAX_FINDINGS => format!("{message} (after {MAX_FINDINGS} findings, no more are listed)"),
            _ => return,
        };
        self.entries.borrow_mut().push(Entry { offset, severity, node, message });
    }

    /// Ends the reading with an error that concerns the whole file.
    pub fn refuse(self, offset: usize, message: String) -> Reading {
        self.add(Severity::Error, offset, None, message);
        self.finish(Vec::new())
    }

    pub fn finish(self, definitions: Vec<Definition>) -> Reading {
        let mut entries = self.entries.take();
        // What several nodes share is read, and found fault with, once for each.
        entries.sort();
        entries.dedup();
        let mut reading = Reading { definitions, errors: Vec::new(), warnings: Vec::new() };
        for Entry { offset, severity, node, message } in entries {
            let finding = Finding { line: self.line(offset), node, message, excerpt: self.excerpt(offset) };
            match severity {
                Severity::Error => reading.errors.push(finding),
                Severity::Warning => reading.warnings.push(finding),
            }
        }
        if !reading.errors.is_empty() {
            reading.definitions.clear();
        }
        reading
    }

    pub fn text_from(&self, offset: usize) -> &'t str {
        self.text.get(offset..).unwrap_or_default()
    }

    pub fn line(&self, offset: usize) -> u32 {
        u32::try_from(self.line_index(offset) + 1).unwrap_or(u32::MAX)
    }

    fn line_index(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= offset) - 1
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let bytes = self.text.as_bytes();
            let ends_line =
                |&at: &usize| bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'));
            std::iter::once(0).chain((0..bytes.len()).filter(ends_line).map(|at| at + 1)).collect()
        })
    }

    /// Looks at no more than it shows, since a whole file may be one line.
    fn excerpt(&self, offset: usize) -> Option<String> {
        let index = self.line_index(offset);
        let start = self.line_starts()[index];
        let end = self.line_starts().get(index + 1).copied().unwrap_or(self.text.len());
        let lead = if end - start > EXCERPT_BYTES { offset.saturating_sub(EXCERPT_LEAD_BYTES) } else { 0 };
        let from = self.text.floor_char_boundary(lead.max(start));
        let to = self.text.floor_char_boundary(end.min(from + EXCERPT_BYTES));
        let shown = self.text[from..to].trim().replace(char::is_control, " ");
        let ellipsis = |cut: bool| if cut { "…" } else { "" };
        (!shown.is_empty()).then(|| format!("{}{shown}{}", ellipsis(from > start), ellipsis(to < end)))
    }
}

/// Text from a file as a message shows it: on one line, and not too long.
pub(crate) fn quoted(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(QUOTED_BYTES)];
    let ellipsis = if shown.len() < text.len() { "…" } else { "" };
    format!("`{}{ellipsis}`", shown.replace(char::is_control, " "))
}
