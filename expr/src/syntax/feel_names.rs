//! FEEL's names. A variable is one word or goes in backticks, so that `a - b` is never a name. Several words
//! make a name only if it is built in, is declared by the expression, or is being declared.

use super::Parsed;
use super::cursor::{Cursor, is_name_part};
use super::feel::Feel;
use crate::functions;
use crate::tree::{Name, TESTED};

/// Bounds the look ahead for a name of several words.
const MAX_WORDS: usize = 8;

const LONG_PROPERTIES: [&str; 3] = ["time offset", "start included", "end included"];

pub(super) fn follows_operand(word: &str) -> bool {
    matches!(word, "and" | "or" | "in" | "between" | "instance" | "then" | "else" | "return" | "satisfies")
}

/// Such words stay operators, even if a key is spelt like them: `{"a or b": a or b}`.
fn has_keyword(words: &str) -> bool {
    words.split(' ').any(follows_operand)
}

impl Feel<'_> {
    /// The name of a variable or a function.
    pub fn reference(&mut self) -> Parsed<Name> {
        if self.cursor.sees("`") {
            return self.backticked();
        }
        if self.cursor.eat(TESTED) {
            return Ok(TESTED.into());
        }
        if self.cursor.peek_word().is_none_or(follows_operand) {
            // `and(…)` and `or(…)` are functions too.
            let name = self.cursor.longest(|name, after| after.sees("(") && functions::find(name).is_some());
            return name.ok_or_else(|| self.cursor.expected("a value"));
        }
        let name = self.cursor.longest(|name, after| {
            !name.contains(' ')
                || (self.declared.contains(name) && !has_keyword(name))
                || (after.sees("(") && (!has_keyword(name) || functions::find(name).is_some()))
        });
        name.ok_or_else(|| self.cursor.expected("a value"))
    }

    pub fn property_name(&mut self) -> Parsed<Name> {
        if self.cursor.sees("`") {
            return self.backticked();
        }
        let name = self.cursor.longest(|name, _| {
            !name.contains(' ')
                || LONG_PROPERTIES.contains(&name)
                || (self.declared.contains(name) && !has_keyword(name))
        });
        name.ok_or_else(|| self.cursor.expected("a name"))
    }

    /// The name of a parameter or a loop variable.
    pub fn declaration(&mut self) -> Parsed<Name> {
        let name = if self.cursor.sees("`") {
            self.backticked()?
        } else {
            let name = self.cursor.longest(|name, _| !has_keyword(name));
            name.ok_or_else(|| self.cursor.expected("a name"))?
        };
        self.declared.insert(name.clone());
        Ok(name)
    }

    /// The name of an argument with its colon, if one comes next.
    pub fn label(&mut self) -> Option<Name> {
        let before = self.cursor;
        let name = match self.cursor.sees("`") {
            true => self.cursor.backticked(),
            false => self.cursor.longest(|_, after| after.sees(":")),
        };
        if name.is_some() && self.cursor.eat(":") {
            return name;
        }
        self.cursor = before;
        None
    }

    /// The key of a context entry with its colon.
    pub fn key(&mut self) -> Parsed<Name> {
        let rest = self.cursor.rest();
        let key: Name = if self.cursor.sees("\"") {
            self.cursor.string()?.into()
        } else if self.cursor.sees("`") {
            self.backticked()?
        } else if self.cursor.peek_word().is_some() {
            let end = rest.find(|c| !is_name_part(c) && !" ./-'’+*?".contains(c)).unwrap_or(rest.len());
            let key = rest[..end].split("/*").next().unwrap_or_default().trim_end();
            self.cursor.advance(key.len());
            key.into()
        } else {
            return Err(self.cursor.expected("a key"));
        };
        self.cursor.expect(":")?;
        self.declared.insert(key.clone());
        Ok(key)
    }

    fn backticked(&mut self) -> Parsed<Name> {
        self.cursor.backticked().ok_or_else(|| self.cursor.error("a closing backtick", "a name without one"))
    }
}

impl Cursor<'_> {
    fn backticked(&mut self) -> Option<Name> {
        let (name, _) = self.rest().strip_prefix('`')?.split_once('`')?;
        self.advance(name.len() + 2);
        Some(name.into())
    }

    /// Takes the longest run of words that is accepted, given what comes after it.
    fn longest(&mut self, accept: impl Fn(&str, &Self) -> bool) -> Option<Name> {
        let (mut ahead, mut words, mut longest) = (*self, String::new(), None);
        for _ in 0..MAX_WORDS {
            let Some(word) = ahead.word() else { break };
            words.push_str(word);
            if accept(&words, &ahead) {
                (longest, *self) = (Some(words.len()), ahead);
            }
            words.push(' ');
        }
        longest.map(|length| words[..length].into())
    }
}
