//! The steps that start runs.

use std::collections::HashMap;

use perdure_expr::Value;

use super::fields::{Field, listed};
use super::keys::SOURCES;
use super::slips;
use crate::report::quoted;
use crate::{Definition, Input, Kind, RunTrigger, Schedule, Source, TimerForm, schedule, yaml};

/// Keys that only some sources have.
const SETTINGS: [(&str, &[&str]); 4] = [
    ("match", &["event"]),
    ("timezone", &["schedule"]),
    ("catchUp", &["schedule", "every"]),
    ("dedupeKey", &["webhook"]),
];

pub(super) fn read(step: Field) -> RunTrigger {
    RunTrigger {
        source: source(step).unwrap_or(Source::Manual),
        enabled: step.flag("enabled", true),
        always_enabled: step.flag("alwaysEnabled", false),
    }
}

fn source(step: Field) -> Option<Source> {
    let is_on = |field: &Field| {
        !matches!(field.key, "manual" | "webhook") || field.read(yaml::Node::flag) != Some(false)
    };
    let given: Vec<_> = SOURCES.into_iter().filter_map(|key| step.get(key)).filter(is_on).collect();
    let [field] = given[..] else {
        let message = match given.len() {
            0 => "a trigger needs one of `manual: true`, `event`, `schedule`, `every` and `webhook: true`"
                .into(),
            _ => format!(
                "a trigger has one source, but this has {}; give each a step of its own",
                listed(given.iter().map(|field| field.key))
            ),
        };
        step.reader.error(step.node.offset, message);
        return None;
    };
    for (key, sources) in SETTINGS {
        if let Some(setting) = step.get(key).filter(|_| !sources.contains(&field.key)) {
            setting.error(format!(
                "it does not belong with `{}`, only with {}",
                field.key,
                listed(sources.iter().copied())
            ));
        }
    }
    let catch_up = step.flag("catchUp", true);
    Some(match field.key {
        "manual" => Source::Manual,
        "event" => {
            let allowed = |member: Field| {
                if member.node.one_or_more().is_empty() {
                    member.warn("the list is empty, so no event matches unless it has an empty list there");
                }
                member.items().for_each(slips::warn_of_flag_as_text);
                let mut values: Vec<Value> = member.items().filter_map(Field::value).collect();
                if let yaml::Shape::List(_) = member.node.shape {
                    values.push(values.clone().into());
                }
                (member.key.into(), values)
            };
            let matches = step.get("match").into_iter().flat_map(Field::members).map(allowed).collect();
            Source::Event { name: field.name()?.into(), matches }
        }
        "schedule" => Source::Schedule { cycle: cron(field, step.get("timezone"))?, catch_up },
        "every" => Source::Schedule { cycle: period(field)?, catch_up },
        _ => Source::Webhook { dedupe_key: step.get("dedupeKey").and_then(Field::name).map(String::from) },
    })
}

fn cron(schedule: Field, timezone: Option<Field>) -> Option<String> {
    let zone = timezone.and_then(|field| {
        let name = field.text()?;
        let unknown = |_| format!("{} is no known time zone; give one such as `Europe/Paris`", quoted(name));
        field.checked(schedule::zone(name).map(|_| name).map_err(unknown))
    });
    let pattern = schedule.text()?.trim();
    if pattern.contains('[') {
        schedule.error("give the zone as `timezone`");
        return None;
    }
    schedule.checked(Schedule::check_cron(pattern))?;
    Some(zone.map_or_else(|| pattern.into(), |zone| format!("{pattern} [{zone}]")))
}

fn period(every: Field) -> Option<String> {
    // As written, a period may be months, which have no length in milliseconds.
    let cycle = format!("R/{}", every.text()?.trim());
    if cycle.matches('/').count() == 1 && Schedule::parse(TimerForm::Cycle, &cycle).is_ok() {
        return Some(cycle);
    }
    let ms = every.positive_ms()?;
    let cycle = format!("R/PT{}.{:03}S", ms / 1000, ms % 1000).replace(".000", "");
    every.checked(Schedule::parse(TimerForm::Cycle, &cycle)).map(|_| cycle)
}

/// A schedule's payload has only its two times.
pub(super) fn warn_of_unfilled_inputs(steps: &[Field], definition: &Definition, inputs: &[Input]) {
    let is_unfilled = |input: &&Input| {
        input.required && input.default.is_none() && !matches!(&*input.name, "due" | "previous")
    };
    let Some(input) = inputs.iter().find(is_unfilled) else { return };
    for (step, node) in steps.iter().zip(&definition.nodes[1..]) {
        if let Kind::RunTrigger(RunTrigger { source: Source::Schedule { .. }, .. }) = node.kind {
            let name = quoted(&input.name);
            let message =
                format!("this schedule can start no run: the input {name} is required; give it a `default`");
            step.reader.warn(step.node.offset, message);
        }
    }
}

pub(super) fn check_repeats(steps: &[Field], definition: &Definition) {
    let mut firsts = HashMap::new();
    for (step, node) in steps.iter().zip(&definition.nodes[1..]) {
        let Kind::RunTrigger(trigger) = &node.kind else { continue };
        let (key, name) = match &trigger.source {
            Source::Event { name, .. } => ("event", name.as_str()),
            Source::Webhook { .. } => ("webhook", ""),
            Source::Manual => ("manual", ""),
            Source::Schedule { .. } => continue,
        };
        let Some(field) = step.get(key) else { continue };
        let first = *firsts.entry((key, name)).or_insert(node);
        if std::ptr::eq(first, node) {
            continue;
        }
        let first = quoted(&first.id);
        match key {
            "event" => field.error(format!(
                "{first} is a trigger for {} already; keep one, and list the values in its `match`",
                quoted(name)
            )),
            "webhook" => {
                field.error(format!("{first} is a webhook trigger already, and a pipeline has at most one"))
            }
            _ => field.warn(format!("{first} is a manual trigger already, and a start fires only one")),
        }
    }
}
