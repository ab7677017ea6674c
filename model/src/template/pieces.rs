//! Finds the placeholders in a text, and their values in the state.

use std::fmt;

use perdure_expr::{Value, Variables};

use crate::report::quoted;

const BLANKS: [char; 2] = [' ', '\t'];

#[derive(Debug)]
pub(crate) enum Piece {
    Literal(String),
    Placeholder(Path),
}

/// Names with dots between them. It shows as the placeholder that it stands in.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Path(Box<str>);

fn is_name(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}

impl Path {
    pub fn parse(text: &str) -> Option<Path> {
        text.split('.').all(|name| !name.is_empty() && name.chars().all(is_name)).then(|| Path(text.into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// A number picks an item of a list, counted from 0.
    pub fn find(&self, variables: &dyn Variables) -> Result<Value, String> {
        let mut names = self.0.split('.');
        let first = names.next().unwrap_or_default();
        let root = variables
            .get(first)
            .ok_or_else(|| format!("{self} has no value: the state has no {}", quoted(first)))?;
        let (mut value, mut end) = (&root, first.len());
        for name in names {
            let member = match value {
                Value::List(items) => name.parse().ok().and_then(|index: usize| items.get(index)),
                _ => value.as_object().and_then(|object| object.get(name)),
            };
            value = member.ok_or_else(|| {
                let (holder, kind) = (quoted(&self.0[..end]), value.type_name());
                format!("{self} has no value: {holder} is {kind}, with no {}", quoted(name))
            })?;
            end += 1 + name.len();
        }
        Ok(value.clone())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&quoted(&format!("{{{{ {} }}}}", self.0)))
    }
}

/// Braces that no name follows, such as Docker's `{{.Id}}`, are text; so is `{{ "{{" }}`, which gives `{{`.
pub(crate) fn pieces(text: &str) -> Result<Vec<Piece>, String> {
    fn after_close(text: &str) -> Option<&str> {
        text.trim_start_matches(BLANKS).strip_prefix("}}")
    }
    let (mut pieces, mut literal, mut rest) = (Vec::new(), String::new(), text);
    while let Some(open) = rest.find("{{") {
        literal.push_str(&rest[..open]);
        let inner = rest[open + 2..].trim_start_matches(BLANKS);
        if let Some(after) = inner.strip_prefix("\"{{\"").or(inner.strip_prefix("'{{'")).and_then(after_close)
        {
            literal.push_str("{{");
            rest = after;
        } else if inner.starts_with(|first| is_name(first) && first != '-') {
            let after = inner.trim_start_matches(|character| is_name(character) || character == '.');
            let Some((path, after)) =
                Path::parse(&inner[..inner.len() - after.len()]).zip(after_close(after))
            else {
                let found = quoted(rest[open..].split_inclusive("}}").next().unwrap_or_default());
                return Err(format!(
                    "{found} is no placeholder, which holds just a name, as in `{{{{ a.b }}}}`; compute values in a \
                     `condition` step, or write `{{{{ '{{{{' }}}}` for the braces themselves"
                ));
            };
            pieces.extend((!literal.is_empty()).then(|| Piece::Literal(std::mem::take(&mut literal))));
            pieces.push(Piece::Placeholder(path));
            rest = after;
        } else {
            literal.push('{');
            rest = &rest[open + 1..];
        }
    }
    literal.push_str(rest);
    pieces.extend((!literal.is_empty()).then_some(Piece::Literal(literal)));
    Ok(pieces)
}

pub(crate) fn has_placeholder(text: &str) -> bool {
    pieces(text).is_ok_and(|pieces| pieces.iter().any(|piece| matches!(piece, Piece::Placeholder(_))))
}
