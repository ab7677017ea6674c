//! Warns of the properties that would act, but were not read. The rest are a designer's or a host's own notes.

use super::part::Part;
use crate::report::quoted;

const NO_INTERCEPTORS: &str = "a flow names no interceptors here; register them with the engine";
const NO_DEADLINES: &str = "approval flows have no deadlines or reminders; use a timer in BPMN";
const OF_TASKS: &str = "it applies only to a `task`";
const OF_CUSTOM: &str = "it applies only to a `custom` node";

const REASONS: &[(&str, &str)] = &[
    ("preInterceptors", NO_INTERCEPTORS),
    ("postInterceptors", NO_INTERCEPTORS),
    ("expireTime", NO_DEADLINES),
    ("reminderTime", NO_DEADLINES),
    ("reminderRepeat", NO_DEADLINES),
    ("autoExecute", "a task is done only by its actors"),
    ("callback", "callbacks are not run; register a listener"),
    ("instanceNoClass", "the engine numbers instances itself"),
    ("assignee", OF_TASKS),
    ("assignmentHandler", OF_TASKS),
    ("excludeInitiator", OF_TASKS),
    ("performType", OF_TASKS),
    ("countersignType", OF_TASKS),
    (
        "countersignCompletionCondition",
        "it applies only to a task whose `performType` makes it a countersign",
    ),
    ("handleClass", "it applies only to a `decision`"),
    ("clazz", OF_CUSTOM),
    ("methodName", OF_CUSTOM),
    ("expr", "it is tested only on an edge that leaves a `decision`"),
];

/// Shorter names are too often one letter from an unrelated word.
const SHORTEST_MISTYPED: usize = 8;

pub(super) fn report(part: &Part<'_>) {
    for (key, &value) in &part.members {
        let is_off = || value.text().is_some_and(|text| ["false", "N", "0"].contains(&&*text));
        let reason = match REASONS.iter().find(|(known, _)| known == key) {
            Some(_) if is_off() => continue,
            Some((_, reason)) => (*reason).into(),
            None if key.starts_with("PERMISSION_") => {
                "the engine keeps no permissions on a form's fields".into()
            }
            None => match REASONS.iter().find(|(known, _)| is_mistyped(key, known)) {
                Some((known, _)) => format!("it may be a misspelling of `{known}`"),
                None => continue,
            },
        };
        part.warn(value, format!("{} is ignored: {reason}", quoted(key)));
    }
}

pub(super) fn is_mistyped(key: &str, known: &str) -> bool {
    key.eq_ignore_ascii_case(known)
        || (known.len() >= SHORTEST_MISTYPED
            && key.len().abs_diff(known.len()) <= 1
            && strsim::osa_distance(key, known) == 1)
}
