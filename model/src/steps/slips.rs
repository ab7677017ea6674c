//! Slips of typing that are sound YAML, but mean something other than was meant.

use super::fields::Field;
use super::keys;
use crate::report::quoted;
use crate::yaml::Shape;

const BLANKS: [char; 2] = [' ', '\t'];

/// What most likely lies behind an unknown key. `parent` is the key that its map stands under.
pub(super) fn of_unknown_key(key: &str, parent: &str) -> Option<&'static str> {
    let is_of_body = || keys::BODIES.iter().flat_map(|(_, with)| *with).any(|known| known.name == key);
    Some(match (key, parent) {
        _ if key.contains('\u{a0}') => "it holds a no-break space, so type its spaces again",
        _ if key.contains(':') => "put a space after the colon",
        ("needs" | "dependsOn" | "depends_on", "steps") => "list the steps that it waits for in `after`",
        (_, "steps") if is_of_body() => "a body's settings go under `with`",
        (_, "pipeline") if key.starts_with("x-") || key.starts_with('.') => {
            "put an anchor on the first step that uses it"
        }
        _ => return None,
    })
}

/// Warns wherever a `#` or a comma seems to have cut a text short.
pub(super) fn warn_of_cut_text(field: Field) {
    let source = field.reader.report.text_from(field.node.offset);
    let (kept, rest) = match &field.node.shape {
        Shape::List(_) => return field.items().for_each(warn_of_cut_text),
        Shape::Map(_) => return field.members().for_each(warn_of_cut_text),
        Shape::Scalar { plain: false, .. } => return,
        Shape::Scalar { text, .. } => (&**text, source.strip_prefix(&**text)),
        // An empty value has the place of its key.
        Shape::Null => match source.strip_prefix(field.key).map(|rest| rest.trim_start_matches(BLANKS)) {
            Some(rest) if rest.starts_with([',', '}']) && !field.key.contains(':') => {
                return field.warn(
                    "a comma before it makes this a key with no value; if it is part of a text, put that in quotes",
                );
            }
            rest => ("", rest.and_then(|rest| rest.strip_prefix(':'))),
        },
    };
    let Some(comment) = rest.and_then(|rest| rest.trim_start_matches(BLANKS).strip_prefix('#')) else {
        return;
    };
    let has_open_quote = kept.matches('"').count() % 2 == 1;
    if has_open_quote || comment.starts_with(|first: char| !first.is_whitespace() && first != '#') {
        field.warn("YAML drops the `#` and all after it as a comment; if that is text, put the whole value in quotes");
    }
}

/// A job's type may be any name, so only a `with` that fits shows that a built-in body was meant.
pub(super) fn warn_of_mistyped_body(body_key: Field, name: &str, with: Option<Field>) {
    let name = name.to_lowercase();
    let meant = keys::BODIES.iter().find(|(body, keys)| {
        let has = |key: &keys::Key| with.is_some_and(|with| with.entry(key.name).is_some());
        strsim::osa_distance(&name, body) <= 1 && keys.iter().filter(|key| key.required).all(has)
    });
    if let Some((body, _)) = meant {
        body_key.warn(format!(
            "this is no built-in body, so it makes a job for a handler; did you mean `{body}`?"
        ));
    }
}

/// The boolean that YAML 1.1 or Python would see in a bare word which is not spelled as JSON's.
fn loose_flag(field: Field) -> Option<bool> {
    let Shape::Scalar { text, plain: true } = &field.node.shape else { return None };
    field.node.flag().ok().filter(|flag| flag.to_string() != **text)
}

pub(super) fn warn_of_flag_as_text(field: Field) {
    if let (Some(flag), Ok(value)) = (loose_flag(field), field.node.value())
        && let Some(text) = value.as_text()
    {
        field.warn(format!(
            "{} is read as text; write `{flag}` for the boolean, or put it in quotes",
            quoted(text)
        ));
    }
}

/// Whether a step's expression seems to be a comparison.
pub(super) fn compares(step: Field) -> bool {
    let expression = step.get("with").and_then(|with| with.node.get("expression")?.text().ok());
    expression
        .is_some_and(|text| text.trim_start_matches('=').contains(['<', '>', '=']) && !text.contains("if "))
}

/// A comparison chooses the route `true` or `false`, and never `yes`.
pub(super) fn warn_of_flag_as_route(edge: Field) {
    if let Some(route) = edge.entry("route")
        && let Some(flag) = loose_flag(route)
    {
        route.warn(format!("a comparison chooses the route `true` or `false`; write `{flag}`"));
    }
}
