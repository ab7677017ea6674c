//! What can go wrong in reading JSON, parsing an expression and evaluating one.

use thiserror::Error;

/// An expression is not well formed.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("expected {expected}, found {found} at character {character}")]
pub struct SyntaxError {
    pub(crate) expected: Box<str>,
    pub(crate) found: Box<str>,
    pub(crate) character: usize,
    pub(crate) limit: bool,
}

impl SyntaxError {
    /// Where the fault is, counted in characters from 1.
    pub fn character(&self) -> usize {
        self.character
    }

    /// Whether the expression is nested too deeply, and not otherwise at fault.
    pub fn is_limit(&self) -> bool {
        self.limit
    }
}

/// A text is not JSON, or holds what a value cannot.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("expected {expected}, found {found} at line {line} column {column}")]
pub struct JsonError {
    pub(crate) expected: Box<str>,
    pub(crate) found: Box<str>,
    pub(crate) line: usize,
    pub(crate) column: usize,
    pub(crate) offset: usize,
    pub(crate) limit: bool,
}

impl JsonError {
    /// Where the fault is, in bytes.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Whether the text is nested too deeply, and not otherwise at fault.
    pub fn is_limit(&self) -> bool {
        self.limit
    }
}

/// An evaluation ended without a value.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("{message}")]
pub struct EvalError {
    message: Box<str>,
    limit: bool,
}

impl EvalError {
    pub(crate) fn fault(message: impl Into<Box<str>>) -> Self {
        Self { message: message.into(), limit: false }
    }

    pub(crate) fn limit(message: impl Into<Box<str>>) -> Self {
        Self { message: message.into(), limit: true }
    }

    pub(crate) fn too_deep(max_depth: usize) -> Self {
        Self::limit(format!("expected a value nested at most {max_depth} deep, found a deeper one"))
    }

    /// Tells a limit (steps, depth, size) from a fault of the expression.
    pub fn is_limit(&self) -> bool {
        self.limit
    }
}

/// The start of a text in backticks, short enough for a message.
pub(crate) fn excerpt(text: &str) -> String {
    const SHOWN_CHARACTERS: usize = 60;
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => format!("`{}…`", &text[..end]),
        None => format!("`{text}`"),
    }
}

/// The word or sign that a parser stopped at, for a message.
pub(crate) fn next_token(rest: &str) -> String {
    let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
    match rest.chars().next() {
        None => "the end".into(),
        Some(first) if first.is_control() => format!("`{}`", first.escape_default()),
        Some(first) => excerpt(&rest[..word.max(first.len_utf8())]),
    }
}
