//! The reader of pipelines.

mod bodies;
mod edges;
mod fields;
mod keys;
mod schema;
mod slips;
mod step;
mod triggers;

use fields::{Field, MISTYPED, Reader, nearest};
use perdure_expr::Value;
pub use schema::pipeline_schema;

use crate::report::Report;
use crate::{Definition, Input, InputKind, Kind, Node, Pipeline, ReadLimits, Scope, yaml};

const DEFAULT_SUSPENDED_TIMEOUT_MS: u64 = 24 * 3_600_000;

/// A mistyped `pipeline` counts, so that it is reported as such.
pub(crate) fn is_pipeline(root: &yaml::Node) -> bool {
    root.map()
        .is_ok_and(|entries| entries.iter().any(|entry| nearest(&entry.key, ["pipeline"]).1 >= MISTYPED))
}

/// The definition is whole only if no error is reported.
pub(crate) fn read(root: &yaml::Node, report: &Report<'_>, limits: ReadLimits) -> Definition {
    let file = Field { reader: Reader { report, limits, step: None }, key: "pipeline", node: root };
    file.with_keys("a pipeline", &[keys::PIPELINE]);
    let id = file.get("pipeline").and_then(Field::name).unwrap_or_default();
    let mut pipeline = Pipeline {
        inputs: file.get("inputs").into_iter().flat_map(Field::members).filter_map(input).collect(),
        enabled: file.flag("enabled", true),
        suspended_timeout_ms: (file.get("suspendedStepTimeout").and_then(Field::positive_ms))
            .unwrap_or(DEFAULT_SUSPENDED_TIMEOUT_MS),
        lines: vec![report.line(root.offset)],
    };
    let mut definition = Definition {
        id: id.into(),
        name: None,
        nodes: vec![Node::new(id.into(), "pipeline", Kind::Scope(Scope::default()))],
        flows: Vec::new(),
        messages: Vec::new(),
        pipeline: None,
        is_approval_flow: false,
    };
    let mut steps = Vec::new();
    if let Some(list) = file.get("steps") {
        match list.read(yaml::Node::list) {
            Some([]) => list.error("a pipeline needs at least one step"),
            Some(_) => steps.extend(list.items().filter_map(|item| step::add(item, &mut definition))),
            None => {}
        }
    }
    pipeline.lines.extend(steps.iter().map(|step| report.line(step.node.offset)));
    triggers::warn_of_unfilled_inputs(&steps, &definition, &pipeline.inputs);
    definition.pipeline = Some(pipeline);
    triggers::check_repeats(&steps, &definition);
    edges::link(&steps, &mut definition);
    definition
}

fn input(field: Field) -> Option<Input> {
    use InputKind::{Boolean, Json, Number, Text};
    let name = field.checked_name(field.key)?;
    if name == "trigger" {
        field.error("the state keeps the trigger's payload under this name; choose another");
    }
    if field.node.map().is_err() {
        field.error(field.node.expected("a map such as `{type: text}`").message);
        return None;
    }
    field.with_keys(&format!("the input `{name}`"), &[keys::INPUT]);
    let kind = field.get("type")?.choice(keys::INPUT_TYPES, [Text, Number, Boolean, Json])?;
    // The declared type settles what `1.10` and `no` mean.
    let typed = |field: Field| match kind {
        Text => field.text().map(Value::from),
        Boolean => field.read(yaml::Node::flag).map(Value::from),
        Json => field.value(),
        Number => field.read(|node| {
            let value = node.value()?;
            kind.check(&value).map(|()| value).map_err(|_| node.expected("a number, without quotes"))
        }),
    };
    let options: Vec<_> = field.get("options").into_iter().flat_map(Field::items).filter_map(typed).collect();
    let default = field.get("default").and_then(|default| {
        let value = typed(default)?;
        if !options.is_empty() && !options.contains(&value) {
            default.error(format!("it is not among the `options` of the input `{name}`"));
        }
        Some(value)
    });
    Some(Input { name: name.into(), kind, required: field.flag("required", false), default, options })
}
