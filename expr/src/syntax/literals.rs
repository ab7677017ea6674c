//! Numbers, strings and the three constants, which the languages write almost alike.

use super::Parsed;
use super::cursor::{Cursor, Language};
use crate::error::excerpt;
use crate::{Number, Value};

impl Cursor<'_> {
    pub fn literal(&mut self) -> Parsed<Option<Value>> {
        Ok(Some(match self.rest().as_bytes() {
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number()?.into(),
            [b'"', ..] => self.string()?.into(),
            [b'\'', ..] if self.language == Language::El => self.string()?.into(),
            _ if self.eat("true") => true.into(),
            _ if self.eat("false") => false.into(),
            _ if self.eat("null") => Value::Null,
            _ => return Ok(None),
        }))
    }

    fn number(&mut self) -> Parsed<Number> {
        let rest = self.rest();
        let after_digits = |from: usize| from + rest[from..].bytes().take_while(u8::is_ascii_digit).count();
        let mut end = after_digits(0);
        if let [b'.', b'0'..=b'9', ..] = rest.as_bytes()[end..] {
            end = after_digits(end + 1);
        }
        if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] =
            rest.as_bytes()[end..]
        {
            end = after_digits(end + 2);
        }
        let number = Number::parse(&rest[..end])
            .ok_or_else(|| self.error(&Number::capacity(), &excerpt(&rest[..end])))?;
        self.advance(end);
        Ok(number)
    }

    /// Reads from the quote that the cursor is at to its partner.
    pub fn string(&mut self) -> Parsed<String> {
        let (quote, mut rest) = self.rest().split_at(1);
        let mut text = String::new();
        while let Some(stop) = rest.find(['\\', '"', '\'']) {
            let (sign, after) = rest[stop..].split_at(1);
            text.push_str(&rest[..stop]);
            if sign == quote {
                self.advance(self.rest().len() - after.len());
                return Ok(text);
            }
            // An unknown escape keeps its backslash, so that patterns such as "\d" work.
            let escape = if sign == "\\" { unescape(after) } else { None };
            let (character, after) = escape.unwrap_or((char::from(sign.as_bytes()[0]), after));
            text.push(character);
            rest = after;
        }
        Err(self.error(&format!("a closing `{quote}`"), "a string without one"))
    }
}

/// The character that follows a backslash, and the text after it.
fn unescape(text: &str) -> Option<(char, &str)> {
    let (letter, rest) = text.split_at_checked(1)?;
    match letter {
        "n" => Some(('\n', rest)),
        "r" => Some(('\r', rest)),
        "t" => Some(('\t', rest)),
        "\\" | "\"" | "'" => Some((letter.chars().next()?, rest)),
        "U" => hex(rest, 6).and_then(|(code, rest)| Some((char::from_u32(code)?, rest))),
        "u" => {
            let (first, rest) = hex(rest, 4)?;
            if let Some(character) = char::from_u32(first) {
                return Some((character, rest));
            }
            let (second, rest) = hex(rest.strip_prefix("\\u")?, 4)?;
            Some((char::decode_utf16([first as u16, second as u16]).next()?.ok()?, rest))
        }
        _ => None,
    }
}

fn hex(text: &str, length: usize) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at_checked(length).filter(|_| !text.starts_with('+'))?;
    Some((u32::from_str_radix(digits, 16).ok()?, rest))
}
