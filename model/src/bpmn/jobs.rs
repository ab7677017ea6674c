//! Jobs, and the scripts that need none.

use perdure_expr::Expression;

use super::file::File;
use super::process::Process;
use super::settings;
use super::values::{as_count, is_marked, is_own_script, literal};
use crate::definition::{Job, Kind, NodeIx};
use crate::report::quoted;
use crate::schedule::parse_duration_ms;
use crate::xml::Element;
use crate::xml::Namespace::{self, Activiti, Zeebe};

impl Process<'_, '_> {
    /// A task that is a job even if it names no type.
    pub fn read_job(&self, place: NodeIx) -> Kind {
        let (file, task) = (self.file, self.element(place));
        let job_type = named_type(file, task, task)
            .or_else(|| Some(literal(&format!("script:{}", task.attribute("scriptFormat")?))))
            .or_else(|| decision_type(file, task))
            .unwrap_or_else(|| literal(&self.node(place).id));
        Kind::Job(job(file, task, task, job_type))
    }

    pub fn read_script(&self, place: NodeIx) -> Kind {
        let (file, task) = (self.file, self.element(place));
        if named_type(file, task, task).is_some() {
            return self.read_job(place);
        }
        let (holder, text, result) = if let Some(script) = task.extension(Zeebe, "script")
            && let Some(text) = file.essential(script, "expression")
        {
            (script, text, script.attribute("resultVariable"))
        } else if let Some(script) = task.child("script")
            && let Some(text) = script.text()
            && is_own_script(task.attribute("scriptFormat"), text)
        {
            (script, text, result_variable(task))
        } else {
            return self.read_job(place);
        };
        let result = result.map(|name| file.variable_name(task, name));
        Kind::Script { expression: file.formula(holder, "script", text), result }
    }
}

/// The job of a node that names a type. `holder` is the node itself, or its message event definition.
pub(super) fn read_named<'d>(file: &File<'d>, node: Element<'d>, holder: Element<'d>) -> Option<Job> {
    named_type(file, node, holder).map(|job_type| job(file, node, holder, job_type))
}

fn named_type<'d>(file: &File<'d>, node: Element<'d>, holder: Element<'d>) -> Option<Expression> {
    if let Some(definition) = node.extension(Zeebe, "taskDefinition")
        && let Some(job_type) = definition.attribute("type")
    {
        return Some(file.name(definition, "job type", job_type));
    }
    let attribute = |name| holder.attribute_in(Activiti, name).or_else(|| node.attribute_in(Activiti, name));
    if let Some(topic) = attribute("topic") {
        return Some(file.name(node, "job type", topic));
    }
    let text = attribute("class")
        .or_else(|| attribute("delegateExpression").map(delegate_name))
        .or_else(|| attribute("expression"))?;
    file.check_length(node, "job type", text);
    Some(literal(text))
}

fn delegate_name(expression: &str) -> &str {
    let inside = || expression.strip_prefix(['$', '#'])?.strip_prefix('{')?.strip_suffix('}');
    inside().map_or(expression, str::trim)
}

fn decision_type<'d>(file: &File<'d>, task: Element<'d>) -> Option<Expression> {
    let called = task.extension(Zeebe, "calledDecision").and_then(|called| called.attribute("decisionId"));
    let id = called.or_else(|| task.attribute_in(Activiti, "decisionRef"))?;
    let text = match id.strip_prefix('=') {
        Some(feel) => format!("=\"decision:\" + ({feel})"),
        None => format!("decision:{id}"),
    };
    Some(file.name(task, "job type", &text))
}

fn result_variable(holder: Element<'_>) -> Option<&str> {
    holder
        .attribute_in(Activiti, "resultVariable")
        .or_else(|| holder.attribute_in(Activiti, "resultVariableName"))
}

fn job<'d>(file: &File<'d>, node: Element<'d>, holder: Element<'d>, job_type: Expression) -> Job {
    if let Some(kind) = holder.attribute_in(Activiti, "type")
        && !kind.starts_with("external")
    {
        file.warn(
            holder,
            format!("the task type {} is not built in: a worker must take this job", quoted(kind)),
        );
    }
    let cycle = retry_cycle(file, node);
    Job {
        job_type,
        attempts: retries(file, node).or(cycle.map(|cycle| Expression::literal(cycle.attempts.into()))),
        backoff_ms: settings::retry_backoff_ms(file, node)
            .or(cycle.map(|cycle| cycle.backoff_ms))
            .unwrap_or(0),
        idempotent: settings::idempotent(file, node).unwrap_or(true),
        headers: headers(file, node, holder),
        result: None,
    }
}

fn retries<'d>(file: &File<'d>, node: Element<'d>) -> Option<Expression> {
    let definition = node.extension(Zeebe, "taskDefinition")?;
    let text = definition.attribute("retries")?;
    let attempts = file.expression(definition, "number of retries", text);
    match attempts.constant().map(as_count) {
        Some(Some(0)) => {
            file.warn(
                definition,
                "`retries` counts all attempts, so 0 is read as 1: one attempt, and no retry",
            );
            return Some(Expression::literal(1u64.into()));
        }
        Some(count) if count.is_none_or(|count| u32::try_from(count).is_err()) => {
            let found = quoted(text);
            file.error(definition, format!("`retries` must be a whole number of attempts, found {found}"));
        }
        _ => {}
    }
    Some(attempts)
}

#[derive(Clone, Copy)]
struct RetryCycle {
    attempts: u64,
    backoff_ms: u64,
}

/// `R5/PT1M` is five attempts a minute apart. A list of delays has one for each further attempt.
fn retry_cycle<'d>(file: &File<'d>, node: Element<'d>) -> Option<RetryCycle> {
    let element = node.extension(Activiti, "failedJobRetryTimeCycle")?;
    let text = element.text()?;
    let parse = || {
        if let Some((count, delay)) = text.strip_prefix('R').and_then(|cycle| cycle.split_once('/')) {
            let attempts = count.parse::<u32>().ok()?.max(1).into();
            return Some(RetryCycle { attempts, backoff_ms: parse_duration_ms(delay).ok()? });
        }
        let delays: Vec<u64> = text.split(',').map(parse_duration_ms).collect::<Result<_, _>>().ok()?;
        if delays.iter().any(|&delay| delay != delays[0]) {
            file.warn(element, "all delays but the first are ignored: each retry waits as long as the first");
        }
        Some(RetryCycle { attempts: delays.len() as u64 + 1, backoff_ms: delays[0] })
    };
    parse().or_else(|| {
        let found = quoted(text);
        file.warn(
            element,
            format!("the retry cycle {found} is ignored; write one such as R3/PT5M or PT1M,PT1M"),
        );
        None
    })
}

/// All that the model tells a worker: task headers, fields, and the script or result that it is asked for.
fn headers<'d>(file: &File<'d>, node: Element<'d>, holder: Element<'d>) -> Vec<(String, String)> {
    let mut headers = Vec::new();
    for header in node.extensions(Zeebe, "taskHeaders").flat_map(|list| list.all(Zeebe, "header")) {
        let value = header.verbatim(Namespace::None, "value").unwrap_or_default();
        headers.extend(header.attribute("key").map(|key| (key, value)));
    }
    for field in holder.extensions(Activiti, "field") {
        let inner = |name| field.first(Activiti, name).and_then(Element::text);
        let fixed = field.attribute("stringValue").or_else(|| inner("string"));
        let value = fixed.or_else(|| field.attribute("expression")).or_else(|| inner("expression"));
        if fixed.is_none() && value.is_some_and(is_marked) {
            file.warn(field, "the field's expression is not evaluated: the worker gets its text as a header");
        }
        headers.extend(file.essential(field, "name").map(|name| (name, value.unwrap_or_default())));
    }
    headers.extend(node.child("script").and_then(Element::text).map(|script| ("script", script)));
    headers.extend(node.attribute_in(Activiti, "resource").map(|resource| ("resource", resource)));
    let decision = node.extension(Zeebe, "calledDecision");
    if let Some(name) =
        decision.and_then(|called| called.attribute("resultVariable")).or(result_variable(holder))
    {
        let message = format!(
            "the engine does not set the result variable {}: the worker gets the header `resultVariable`, and \
             must return a variable of that name",
            quoted(name)
        );
        file.warn(node, message);
        headers.push(("resultVariable", name));
    }
    headers.into_iter().map(|(key, value)| (key.into(), value.into())).collect()
}
