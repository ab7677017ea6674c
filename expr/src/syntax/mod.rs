//! Text to tree. This file tells the languages apart.

mod cursor;
mod el;
mod feel;
mod feel_names;
mod feel_operands;
mod feel_types;
mod literals;

use crate::SyntaxError;
use crate::tree::Node;

type Parsed<T> = Result<T, Box<SyntaxError>>;

/// How `${…}` takes a name.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Names {
    /// A missing one is an error.
    Strict,
    /// A missing one is null, and `#name` is `name`.
    Lenient,
}

pub(crate) fn parse(text: &str, max_depth: usize, names: Names) -> Result<Node, SyntaxError> {
    let parsed = match text.trim_start().strip_prefix('=') {
        Some(rest) => feel::parse(text, text.len() - rest.len(), max_depth),
        None => el::parse_template(text, max_depth, names),
    };
    parsed.map_err(|error| *error)
}

pub(crate) fn parse_condition(text: &str, max_depth: usize) -> Result<Node, SyntaxError> {
    if text.trim_start().starts_with('=') {
        return parse(text, max_depth, Names::Strict);
    }
    // FEEL goes first: in well-formed FEEL a mark can only be part of a string or a comment.
    match feel::parse(text, 0, max_depth) {
        Err(_) if el::find_mark(text).is_some() => parse(text, max_depth, Names::Strict),
        parsed => parsed.map_err(|error| *error),
    }
}

pub(crate) fn parse_lenient_condition(text: &str, max_depth: usize) -> Result<Node, SyntaxError> {
    el::parse_lenient_condition(text, max_depth).map_err(|error| *error)
}
