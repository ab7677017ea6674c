//! Rewrites a pattern from Java's dialect, which Camunda uses, to that of the regex crates.

use crate::EvalError;
use crate::error::excerpt;
use crate::meter::Evaluated;

/// Escapes that mean something else, or nothing, to the regex crates. In Java, these classes are ASCII.
const ESCAPES: &[(&str, &str)] = &[
    ("d", "[0-9]"),
    ("D", "[^0-9]"),
    ("w", "[0-9A-Za-z_]"),
    ("W", "[^0-9A-Za-z_]"),
    ("s", "[[:space:]]"),
    ("S", "[[:^space:]]"),
    ("h", r"[\t\p{Zs}]"),
    ("R", r"(?:\r\n|[\n-\r])"),
    ("b", r"(?-u:\b)"),
    ("B", r"(?-u:\B)"),
    ("Z", r"\z"),
    ("<", "<"),
    (">", ">"),
    ("p{Alpha}", "[[:alpha:]]"),
    ("p{Alnum}", "[[:alnum:]]"),
    ("p{Digit}", "[[:digit:]]"),
    ("p{XDigit}", "[[:xdigit:]]"),
    ("p{Lower}", "[[:lower:]]"),
    ("p{Upper}", "[[:upper:]]"),
    ("p{Punct}", "[[:punct:]]"),
    ("p{Space}", "[[:space:]]"),
    ("p{Blank}", "[[:blank:]]"),
    ("p{Print}", "[[:print:]]"),
    ("p{IsBasicLatin}", "[[:ascii:]]"),
];

/// The flag `q` makes the pattern plain text, and `x` drops white space outside classes.
pub(super) fn translate(pattern: &str, flags: &str) -> Evaluated<String> {
    let mut out = String::new();
    if flags.contains('q') {
        push_plain(&mut out, pattern);
        return Ok(out);
    }
    let drops_space = flags.contains('x');
    let (mut rest, mut open_classes, mut after_class_escape) = (pattern, 0_usize, false);
    while let Some(first) = rest.chars().next() {
        if open_classes == 0 && needs_backtracking(rest) {
            let found = excerpt(pattern);
            return Err(EvalError::fault(format!(
                "expected a pattern without look-around or back-references, found {found}"
            )));
        }
        rest = &rest[first.len_utf8()..];
        match first {
            '\\' => rest = push_escape(&mut out, rest),
            // In `[\w-.]` the hyphen makes no range.
            '-' if after_class_escape => out.push_str(r"\-"),
            _ if drops_space && open_classes == 0 && first.is_whitespace() => {}
            _ => out.push(first),
        }
        open_classes = (open_classes + usize::from(first == '[')).saturating_sub(usize::from(first == ']'));
        after_class_escape = first == '\\' && out.ends_with(']') && !out.ends_with(r"\]");
    }
    Ok(out)
}

/// What no search in linear time can do.
fn needs_backtracking(rest: &str) -> bool {
    matches!(
        rest.as_bytes(),
        [b'(', b'?', b'=' | b'!', ..] | [b'(', b'?', b'<', b'=' | b'!', ..] | [b'\\', b'1'..=b'9' | b'k', ..]
    )
}

/// Takes the text after a backslash, and gives back what follows the escape.
fn push_escape<'p>(out: &mut String, rest: &'p str) -> &'p str {
    if let Some((java, ours)) = ESCAPES.iter().find(|(java, _)| rest.starts_with(java)) {
        out.push_str(ours);
        &rest[java.len()..]
    } else if let Some(quoted) = rest.strip_prefix('Q') {
        let (plain, after) = quoted.split_once(r"\E").unwrap_or((quoted, ""));
        push_plain(out, plain);
        after
    } else {
        let (escaped, after) = rest.split_at(rest.chars().next().map_or(0, char::len_utf8));
        out.extend(["\\", escaped]);
        after
    }
}

fn push_plain(out: &mut String, plain: &str) {
    for character in plain.chars() {
        if character.is_ascii_punctuation() && !matches!(character, '<' | '>') {
            out.push('\\');
        }
        out.push(character);
    }
}
