//! Functions of text. Positions count characters, from 1.

use std::rc::Rc;

use super::invocation::OrNull;
use super::{Builtin, Invocation, Outcome, Pattern, builtin};
use crate::Value;

pub(super) const FUNCTIONS: &[Builtin] = &[
    builtin("substring", &["string, start position", "string, start position, length"], substring),
    builtin("substring before", &["string, match"], |call| part(call, |(before, _)| before)),
    builtin("substring after", &["string, match"], |call| part(call, |(_, after)| after)),
    builtin("string length", &["string"], |call| Ok(Value::count(call.text(0)?.chars().count()))),
    builtin("upper case", &["string"], |call| {
        call.text(0).and_then(|text| call.new_text(&text.to_uppercase()))
    }),
    builtin("lower case", &["string"], |call| {
        call.text(0).and_then(|text| call.new_text(&text.to_lowercase()))
    }),
    builtin("trim", &["string"], |call| call.text(0).and_then(|text| call.new_text(text.trim()))),
    builtin("is blank", &["string"], |call| Ok(call.text(0)?.trim_start().is_empty().into())),
    builtin("contains", &["string, match"], |call| Ok(call.text(0)?.contains(call.text(1)?).into())),
    builtin("starts with", &["string, match"], |call| {
        Ok(call.value(0).as_text().or_null()?.starts_with(call.text(1)?).into())
    }),
    builtin("ends with", &["string, match"], |call| {
        Ok(call.value(0).as_text().or_null()?.ends_with(call.text(1)?).into())
    }),
    builtin("string join", &["list", "list, delimiter", "list, delimiter, prefix, suffix"], join),
    builtin("matches", &["input, pattern", "input, pattern, flags"], matches),
    builtin("replace", &["input, pattern, replacement", "input, pattern, replacement, flags"], replace),
    builtin("split", &["string, delimiter"], split),
    builtin("extract", &["string, pattern"], extract),
];

/// Up to `count` characters, after the first `skip`.
pub(crate) fn slice_characters(text: &str, skip: usize, count: usize) -> &str {
    let offset =
        |text: &str, characters| text.char_indices().nth(characters).map_or(text.len(), |(at, _)| at);
    let rest = &text[offset(text, skip)..];
    &rest[..offset(rest, count)]
}

fn substring(call: &mut Invocation) -> Outcome {
    let (text, start) = (call.text(0)?, call.whole(1)?);
    let size = |whole: u64| usize::try_from(whole).unwrap_or(usize::MAX);
    let skip = match start {
        0.. => size(start.unsigned_abs()).saturating_sub(1),
        _ => text.chars().count().saturating_sub(size(start.unsigned_abs())),
    };
    let count = if call.has(2) { size(call.whole(2)?.try_into().ok().or_null()?) } else { usize::MAX };
    call.new_text(slice_characters(text, skip, count))
}

fn part(call: &mut Invocation, pick: for<'t> fn((&'t str, &'t str)) -> &'t str) -> Outcome {
    let parts = call.text(0)?.split_once(call.text(1)?);
    call.new_text(parts.map_or("", pick))
}

/// Nulls among the items are left out.
fn join(call: &mut Invocation) -> Outcome {
    let items = call.list(0)?;
    let delimiter = call.optional_text(1)?.unwrap_or_default();
    let mut joined = call.optional_text(2)?.unwrap_or_default().to_owned();
    call.charge(items.len())?;
    for (index, item) in items.iter().filter(|item| !item.is_null()).enumerate() {
        if index > 0 {
            call.meter().append(&mut joined, delimiter)?;
        }
        call.meter().append(&mut joined, item.as_text().or_null()?)?;
    }
    joined.push_str(call.optional_text(3)?.unwrap_or_default());
    Ok(joined.into())
}

/// The second argument, compiled with the flags at that index.
fn pattern(call: &mut Invocation, flags_index: usize) -> Outcome<Rc<Pattern>> {
    let (pattern, flags) = (call.text(1)?, call.optional_text(flags_index)?.unwrap_or_default());
    call.evaluator.patterns.get(pattern, flags, &mut call.evaluator.meter)?.or_null()
}

fn matches(call: &mut Invocation) -> Outcome {
    Ok(pattern(call, 2)?.is_match(call.text(0)?, call.meter())?.into())
}

fn replace(call: &mut Invocation) -> Outcome {
    Ok(pattern(call, 3)?.replace(call.text(0)?, call.text(2)?, call.meter())?.into())
}

fn split(call: &mut Invocation) -> Outcome {
    let parts = pattern(call, 2)?.split(call.text(0)?, call.meter())?;
    call.new_list(parts)
}

fn extract(call: &mut Invocation) -> Outcome {
    let found = pattern(call, 2)?.extract(call.text(0)?, call.meter())?;
    call.new_list(found)
}
