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

pub(crate) fn parse(text: &str, max_depth: usize) -> Result<Node, SyntaxError> {
    let parsed = match text.trim_start().strip_prefix('=') {
        Some(rest) => feel::parse(text, text.len() - rest.len(), max_depth),
        None => el::parse_template(text, max_depth),
    };
    parsed.map_err(|error| *error)
}

pub(crate) fn parse_condition(text: &str, max_depth: usize) -> Result<Node, SyntaxError> {
    if text.trim_start().starts_with('=') {
        return parse(text, max_depth);
    }
    // FEEL goes first: in well-formed FEEL a mark can only be part of a string or a comment.
    match feel::parse(text, 0, max_depth) {
        Err(_) if el::find_mark(text).is_some() => parse(text, max_depth),
        parsed => parsed.map_err(|error| *error),
    }
}
