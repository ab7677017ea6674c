//! Perdure's own settings: each is an attribute, a task header or an extension property.

use super::file::File;
use crate::report::quoted;
use crate::schedule::parse_duration_ms;
use crate::xml::Element;
use crate::xml::Namespace::{Activiti, Perdure, Zeebe};

pub(super) const OF_JOBS: [&str; 2] = ["idempotent", "retryBackoff"];
const UNBUILT: [&str; 3] = ["assignmentHandler", "decisionHandler", "excludeInitiator"];

pub(super) fn idempotent<'d>(file: &File<'d>, node: Element<'d>) -> Option<bool> {
    agreed(file, node, "idempotent", |at, text| file.boolean(at, "idempotent", text))
}

pub(super) fn retry_backoff_ms<'d>(file: &File<'d>, node: Element<'d>) -> Option<u64> {
    agreed(file, node, "retryBackoff", |at, text| {
        parse_duration_ms(text).map_err(|cause| file.error(at, format!("in `retryBackoff`, {cause}"))).ok()
    })
}

pub(super) fn refuse_unbuilt<'d>(file: &File<'d>, node: Element<'d>) {
    for name in UNBUILT {
        for (at, _) in values(node, name) {
            file.error(at, format!("the setting `{name}` is not supported yet; remove it"));
        }
    }
}

/// The setting's value, which must be the same wherever it is given.
fn agreed<'d, T: PartialEq>(
    file: &File<'d>,
    node: Element<'d>,
    name: &str,
    parse: impl Fn(Element<'d>, &str) -> Option<T>,
) -> Option<T> {
    let mut given =
        values(node, name).into_iter().filter_map(|(at, text)| Some((at, text, parse(at, text)?)));
    let (_, first_text, first) = given.next()?;
    for (at, text, _) in given.filter(|(.., value)| *value != first) {
        file.error(
            at,
            format!("`{name}` is set to both {} and {}; keep one", quoted(first_text), quoted(text)),
        );
    }
    Some(first)
}

/// Marks only the entries that it takes, so that a setting on the wrong kind of node gets its warning.
fn values<'d>(node: Element<'d>, name: &str) -> Vec<(Element<'d>, &'d str)> {
    let lists = node.child("extensionElements").into_iter().flat_map(Element::children);
    let entries = lists.flat_map(Element::children).filter(|&entry| is_entry_for(entry, name));
    let listed = entries.filter_map(|entry| Some((entry, entry.mark_used().attribute("value")?)));
    node.attribute_in(Perdure, name).map(|value| (node, value)).into_iter().chain(listed).collect()
}

/// Whatever its case: `Idempotent` that went unnoticed could run a payment twice.
pub(super) fn is_entry_for(entry: Element<'_>, setting: &str) -> bool {
    let key = match (entry.namespace(), entry.name()) {
        (Zeebe, "header") => "key",
        (Zeebe | Activiti, "property") => "name",
        _ => return false,
    };
    entry.attribute(key).is_some_and(|name| name.eq_ignore_ascii_case(setting))
}
