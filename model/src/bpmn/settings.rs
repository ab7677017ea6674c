//! Perdure's own settings: each is an attribute, a task header or an extension property.

use super::file::File;
use crate::people::short_handler_name;
use crate::report::quoted;
use crate::schedule::parse_duration_ms;
use crate::xml::Element;
use crate::xml::Namespace::{Activiti, Perdure, Zeebe};

/// Each setting, and what it applies to.
pub(super) const ALL: [(&str, &str); 5] = [
    ("idempotent", "a node that makes a job"),
    ("retryBackoff", "a node that makes a job"),
    ("assignmentHandler", "a user task"),
    ("excludeInitiator", "a user task"),
    ("decisionHandler", "an exclusive or inclusive gateway"),
];

pub(super) fn is_known(name: &str) -> bool {
    ALL.iter().any(|&(setting, _)| setting == name)
}

pub(super) fn misplaced(name: &str) -> String {
    let place = ALL.iter().find(|&&(setting, _)| setting == name).map_or("", |&(_, place)| place);
    format!("`{name}` is ignored: it applies only to {place}")
}

pub(super) fn idempotent<'d>(file: &File<'d>, node: Element<'d>) -> Option<bool> {
    agreed(file, node, "idempotent", |at, text| file.boolean(at, "idempotent", text))
}

pub(super) fn retry_backoff_ms<'d>(file: &File<'d>, node: Element<'d>) -> Option<u64> {
    agreed(file, node, "retryBackoff", |at, text| {
        parse_duration_ms(text).map_err(|cause| file.error(at, format!("in `retryBackoff`, {cause}"))).ok()
    })
}

pub(super) fn exclude_initiator<'d>(file: &File<'d>, task: Element<'d>) -> Option<bool> {
    agreed(file, task, "excludeInitiator", |at, text| file.boolean(at, "excludeInitiator", text))
}

pub(super) fn assignment_handler<'d>(file: &File<'d>, task: Element<'d>) -> Option<String> {
    agreed(file, task, "assignmentHandler", |at, name| {
        file.check_length(at, "handler's name", name);
        Some(short_handler_name(name).into())
    })
}

pub(super) fn decision_handler<'d>(file: &File<'d>, node: Element<'d>) -> Option<String> {
    agreed(file, Some(node).filter(|&node| decides(node))?, "decisionHandler", |at, name| {
        file.check_length(at, "handler's name", name);
        Some(name.into())
    })
}

fn decides(node: Element<'_>) -> bool {
    matches!(node.name(), "exclusiveGateway" | "inclusiveGateway")
}

/// A job reads all its headers, so being unread does not show that one of these is out of place.
pub(super) fn warn_of_misplaced<'d>(file: &File<'d>, node: Element<'d>) {
    let is_human = node.name() == "userTask";
    for (name, applies) in
        [("assignmentHandler", is_human), ("excludeInitiator", is_human), ("decisionHandler", decides(node))]
    {
        if !applies {
            values(node, name).into_iter().for_each(|(at, _)| file.warn(at, misplaced(name)));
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
    let listed = entries.filter_map(|entry| {
        entry.parent()?.mark_used();
        Some((entry, entry.mark_used().attribute("value")?))
    });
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
