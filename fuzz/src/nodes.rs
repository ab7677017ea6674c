//! Uses what a definition's nodes hold as the engine would: expressions, templates and timers.

use perdure_expr::{Expression, Value, Variables};
use perdure_model::{
    Assignee, Body, Definition, Items, Kind, Repeat, RunTrigger, Source, Step, Template, Thrown, TimerForm,
    Trigger, parse_duration_ms,
};

use crate::expressions::{VARIABLES, check_evaluation, check_stored};
use crate::{NESTING, schedules};

const RENDERED_BYTES: usize = 1 << 14;

/// Has every name, so that no template fails for want of one.
struct AnyName;

impl Variables for AnyName {
    fn get(&self, name: &str) -> Option<Value> {
        let place = name.bytes().map(usize::from).sum::<usize>() % VARIABLES.len();
        VARIABLES.get(name).or(VARIABLES.values().nth(place)).cloned()
    }
}

pub(crate) fn check(definition: &Definition) {
    evaluate(definition.flows.iter().flat_map(|flow| &flow.condition));
    for message in &definition.messages {
        evaluate([&message.name].into_iter().chain(&message.subscription).chain(&message.properties));
    }
    for node in &definition.nodes {
        evaluate(node.inputs.iter().chain(&node.outputs).map(|mapping| &mapping.source));
        node.repeat.iter().for_each(check_repeat);
        check_kind(&node.kind, definition);
    }
    if let Some(pipeline) = &definition.pipeline {
        drop(pipeline.inputs_from(&AnyName));
        for input in &pipeline.inputs {
            assert!(input.default.iter().all(|value| value.is_null() || input.kind.check(value).is_ok()));
        }
    }
}

fn evaluate<'a>(expressions: impl IntoIterator<Item = &'a Expression>) {
    expressions.into_iter().for_each(check_evaluation);
}

fn check_repeat(repeat: &Repeat) {
    match repeat {
        Repeat::Standard(standard) => evaluate(&standard.condition),
        Repeat::MultiInstance(multi) => {
            let (Items::Collection(items) | Items::Cardinality(items)) = &multi.items;
            let output = multi.output.iter().map(|output| &output.element);
            evaluate(output.chain([items]).chain(&multi.completion));
        }
    }
}

fn check_kind(kind: &Kind, definition: &Definition) {
    match kind {
        Kind::Catch(catch) => catch.triggers.iter().for_each(|trigger| check_trigger(trigger, definition)),
        Kind::Throw(results) => results.iter().for_each(|thrown| check_thrown(thrown, definition)),
        Kind::Job(job) => evaluate(job.attempts.iter().chain([&job.job_type])),
        Kind::Script { expression, .. } => evaluate([expression]),
        Kind::Human(human) => evaluate(human.users.iter().chain(&human.groups).filter_map(|entry| {
            if let Assignee::Computed(expression) = entry { Some(expression) } else { None }
        })),
        Kind::Call(call) => {
            evaluate(call.arguments.iter().map(|mapping| &mapping.source).chain([&call.target]))
        }
        Kind::Complex { activation } => evaluate(activation),
        Kind::RunTrigger(RunTrigger { source: Source::Schedule { cycle, .. }, .. }) => {
            schedules::check(TimerForm::Cycle, cycle);
        }
        Kind::Step(step) => check_step(step),
        _ => {}
    }
}

fn check_trigger(trigger: &Trigger, definition: &Definition) {
    match trigger {
        Trigger::Message(message) => assert!((*message as usize) < definition.messages.len()),
        Trigger::Signal(expression) | Trigger::Condition(expression) => evaluate([expression]),
        Trigger::Timer(timer) => match timer.text.constant().and_then(Value::as_text) {
            Some(text) => schedules::check(timer.form, text),
            None => evaluate([&timer.text]),
        },
        _ => {}
    }
}

fn check_thrown(thrown: &Thrown, definition: &Definition) {
    match thrown {
        Thrown::Message(message) => assert!((*message as usize) < definition.messages.len()),
        Thrown::Signal(name) | Thrown::Error(name) | Thrown::Escalation(name) => evaluate([name]),
        Thrown::Compensation { activity: Some(node) } => assert!((*node as usize) < definition.nodes.len()),
        _ => {}
    }
}

fn check_step(step: &Step) {
    assert!(step.retry.delay_ms(1) <= step.retry.delay_ms(step.retry.max_attempts));
    match &step.body {
        Some(Body::Set(values)) => render([values]),
        Some(Body::Condition(condition)) => evaluate([condition]),
        Some(Body::Delay(duration)) => match duration.constant().and_then(Value::as_text) {
            Some(text) => assert!(parse_duration_ms(text).is_ok()),
            None => render([duration]),
        },
        Some(Body::Wait { message, key }) => render(key.iter().chain([message])),
        Some(Body::Gate { assignee, candidate_groups }) => render(assignee.iter().chain(candidate_groups)),
        Some(Body::Call { id, inputs }) => render(inputs.iter().chain([id])),
        Some(Body::Job { with, .. }) => render(with),
        None => {}
    }
}

fn render<'a>(templates: impl IntoIterator<Item = &'a Template>) {
    for value in templates.into_iter().flat_map(|template| template.render(&AnyName, RENDERED_BYTES)) {
        if let Ok(json) = value.to_stored_json(NESTING, usize::MAX) {
            check_stored(&value, &json);
        }
    }
}
