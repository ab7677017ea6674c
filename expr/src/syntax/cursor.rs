//! A place in the text, for both parsers. It always rests at the start of a token.

use super::Parsed;
use crate::SyntaxError;
use crate::error::next_token;
use crate::limits::MAX_PARSER_RECURSION;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Language {
    Feel,
    El,
}

/// Copy it to look ahead.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a str,
    pub at: usize,
    pub language: Language,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, at: usize, language: Language) -> Self {
        let mut cursor = Cursor { text, at, language };
        cursor.advance(0);
        cursor
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// Moves past a token of that length, and past the white space and comments after it.
    pub fn advance(&mut self, bytes: usize) {
        let mut rest = self.rest()[bytes..].trim_start();
        while let Some(after) = after_comment(rest).filter(|_| self.language == Language::Feel) {
            rest = after.trim_start();
        }
        self.at = self.text.len() - rest.len();
    }

    /// Whether a sign comes next, or a whole word.
    pub fn sees(&self, token: &str) -> bool {
        self.rest()
            .strip_prefix(token)
            .is_some_and(|after| !(token.ends_with(is_name_part) && after.starts_with(is_name_part)))
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let seen = self.sees(token);
        if seen {
            self.advance(token.len());
        }
        seen
    }

    /// Eats all the words of a phrase, or none.
    pub fn eat_phrase(&mut self, phrase: &str) -> bool {
        let mut ahead = *self;
        let seen = phrase.split(' ').all(|word| ahead.eat(word));
        if seen {
            *self = ahead;
        }
        seen
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// After a member of a list: whether a comma announces another, or else the list is closed.
    pub fn more_until(&mut self, close: &str) -> Parsed<bool> {
        if self.eat(",") {
            Ok(true)
        } else if self.eat(close) {
            Ok(false)
        } else {
            Err(self.expected(&format!("`,` or `{close}`")))
        }
    }

    pub fn peek_word(&self) -> Option<&'a str> {
        let rest = self.rest();
        let word = &rest[..rest.find(|c| !is_name_part(c)).unwrap_or(rest.len())];
        word.starts_with(|c: char| !c.is_ascii_digit()).then_some(word)
    }

    pub fn word(&mut self) -> Option<&'a str> {
        self.peek_word().inspect(|word| self.advance(word.len()))
    }

    pub fn expected(&self, expected: &str) -> Box<SyntaxError> {
        self.error(expected, &next_token(self.rest()))
    }

    pub fn error(&self, expected: &str, found: &str) -> Box<SyntaxError> {
        let character = self.text[..self.at].chars().count() + 1;
        Box::new(SyntaxError { expected: expected.into(), found: found.into(), character, limit: false })
    }
}

fn after_comment(text: &str) -> Option<&str> {
    match text.strip_prefix("//") {
        Some(comment) => Some(comment.split_once('\n').map_or("", |(_, after)| after)),
        None => Some(text.strip_prefix("/*")?.split_once("*/")?.1),
    }
}

/// Letters and digits of any script, and pictographs. Not typographic quotes or signs such as `≥`.
pub(super) fn is_name_part(c: char) -> bool {
    c.is_alphanumeric()
        || matches!(c, '_' | '$' | '\u{300}'..='\u{1FFF}' | '\u{200C}' | '\u{200D}' | '\u{10000}'..)
}

/// How deep a parser is: in levels that the author can see, and in its own recursion.
pub(super) struct Depth {
    levels: usize,
    max_levels: usize,
    recursion: usize,
}

impl Depth {
    pub fn new(max_levels: usize) -> Self {
        Depth { levels: 0, max_levels, recursion: 0 }
    }

    /// Goes into brackets or a construct (one level), or into the operand of an operator (none).
    pub fn enter(&mut self, levels: usize, cursor: &Cursor<'_>) -> Parsed<()> {
        self.levels += levels;
        self.recursion += 1;
        let expected = if self.levels > self.max_levels {
            format!("nesting at most {} deep", self.max_levels)
        } else if self.recursion > MAX_PARSER_RECURSION {
            format!("brackets and operators nested at most {MAX_PARSER_RECURSION} deep")
        } else {
            return Ok(());
        };
        let mut error = cursor.error(&expected, "one level more");
        error.limit = true;
        Err(error)
    }

    pub fn leave(&mut self, levels: usize) {
        self.levels -= levels;
        self.recursion -= 1;
    }
}
