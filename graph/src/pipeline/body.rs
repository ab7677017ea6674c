//! The bodies: what a step does. All but the built-in ones are jobs.

use perdure_expr::{Object, Value};
use perdure_journal::{Awaits, Due, IncidentKind, InstanceEvent, Occurrence, Text, TokenId, Variables};
use perdure_model::{Body, Step, Template, parse_duration_ms};

use super::failure;
use super::step::{result, result_of, step_at};
use crate::nodes::{call, human, job};
use crate::run::{Arming, Run, Site, StepResult, Stop, key_text};
use crate::{Fault, Locals, ROOT_TOKEN};

/// The local variable in which a job finds its step's `with`.
pub const WITH: &str = "with";

pub(crate) const TIMED_OUT: &str = "it ran past its time limit";

/// What a step's waiter is for. It stands in the place of a trigger's number.
const BODY: u32 = 0;
const SUSPENSION_LIMIT: u32 = 1;
const TIME_LIMIT: u32 = 2;
const BACKOFF: u32 = 3;

pub(super) fn begin(run: &mut Run, token: TokenId, step: &Step) -> StepResult {
    match &step.body {
        None => run.give_result(token, Vec::new()),
        Some(Body::Set(value)) => {
            let value = render(run, token, value)?;
            run.give_result(token, result(Some(stored(run, &value)?), None));
        }
        Some(Body::Condition(expression)) => {
            let value = run.evaluate(expression, Site::at(token))?;
            run.give_result(token, result(Some(run.stored(&value, expression)?), None));
        }
        Some(Body::Delay(duration)) => {
            let span_ms = parse_duration_ms(&text(run, token, duration, "duration")?).map_err(failed)?;
            arm_timer(run, token, BODY, span_ms);
            run.emit(InstanceEvent::NodeEntered { token });
        }
        Some(Body::Wait { message, key }) => {
            let name = text(run, token, message, "message")?;
            let key = key.as_ref().map(|key| text(run, token, key, "key")).transpose()?;
            run.emit(InstanceEvent::NodeEntered { token });
            limit_time(run, token);
            await_message(run, token, name, key);
        }
        Some(Body::Gate { assignee, candidate_groups }) => {
            let values = |ids: &Option<Template>| ids.as_ref().map(|ids| render(run, token, ids)).transpose();
            let (actors, groups) = (values(assignee)?, values(candidate_groups)?);
            let assignment = human::assign::plan_gate(run, token, actors, groups)?;
            limit_time(run, token);
            human::begin(run, token, assignment);
            limit_suspension(run, token);
        }
        Some(Body::Call { id, inputs }) => {
            let name = text(run, token, id, "id")?;
            let inputs = inputs.as_ref().map(|inputs| render(run, token, inputs)).transpose()?;
            let mut variables = Locals::default();
            for (name, value) in inputs
                .as_ref()
                .map(|inputs| inputs.as_object().ok_or_else(|| failed("`inputs` must be a map".into())))
                .transpose()?
                .into_iter()
                .flatten()
            {
                variables.set(name.clone(), stored(run, value)?);
            }
            let planned = match call::plan(run, token, &name, variables) {
                // It may yet be deployed or enabled, or have room.
                Err(Stop::Incident(IncidentKind::Call, why))
                    if failure::call_again(run, token, step, &why) =>
                {
                    return Ok(());
                }
                planned => planned?,
            };
            limit_time(run, token);
            call::start(run, token, planned)?;
        }
        Some(Body::Job { job_type, with }) => {
            let with = with.as_ref().map(|with| render(run, token, with)).transpose()?;
            // A variable of the state must not pass for the `with` of a step that has none.
            let is_shadowing = run.token(ROOT_TOKEN).locals.json(WITH).is_some();
            if let Some(value) = with.or_else(|| is_shadowing.then(|| Object::default().into())) {
                run.emit(InstanceEvent::VariablesSet {
                    scope: token,
                    variables: vec![(WITH.into(), stored(run, &value)?)],
                });
            }
            let idempotent = step.idempotent
                && !run.template.options.non_idempotent.iter().any(|named| **named == **job_type);
            job::reach(run, token, step.retry.max_attempts, idempotent, None)?;
        }
    }
    Ok(())
}

fn failed(message: String) -> Stop {
    Stop::Incident(IncidentKind::Expression, message)
}

fn render(run: &Run, token: TokenId, template: &Template) -> StepResult<Value> {
    template.render(&run.visible(Site::at(token)), run.turn.limits.variables_bytes).map_err(failed)
}

fn stored(run: &Run, value: &Value) -> StepResult<Text> {
    let json = value.to_stored_json(run.turn.limits.nesting, run.turn.limits.variables_bytes);
    json.map(Text::from).map_err(|error| failed(error.to_string()))
}

fn text(run: &Run, token: TokenId, template: &Template, key: &str) -> StepResult<Text> {
    let value = render(run, token, template)?;
    let text = key_text(&value).filter(|text| !text.is_empty());
    let text = text.ok_or_else(|| {
        failed(format!("`{key}` must be text that is not empty, but is {}", value.type_name()))
    })?;
    run.within_limit(key, text)
}

/// Suspends a step until a message comes. With no key, the run's holds.
pub(crate) fn await_message(run: &mut Run, token: TokenId, name: Text, key: Option<Text>) {
    let key = key.filter(|key| !key.is_empty()).or_else(|| run.instance().key.clone());
    arm(run, token, BODY, Awaits::Message, Some(name), key);
    limit_suspension(run, token);
}

fn limit_suspension(run: &mut Run, token: TokenId) {
    let template = run.template.clone();
    if let (Some(pipeline), Some(Step { await_approval: false, .. })) =
        (&template.model.pipeline, step_at(&template, run, token))
    {
        arm_timer(run, token, SUSPENSION_LIMIT, pipeline.suspended_timeout_ms);
    }
}

pub(crate) fn time_limit_ms(run: &Run, token: TokenId) -> Option<u64> {
    step_at(&run.template, run, token)?.timeout_ms.filter(|_| !run.token(token).is_asking())
}

/// Starts the clock on an attempt, if its step has a time limit.
pub(crate) fn limit_time(run: &mut Run, token: TokenId) {
    if let Some(span_ms) = time_limit_ms(run, token) {
        arm_timer(run, token, TIME_LIMIT, span_ms);
    }
}

pub(super) fn back_off(run: &mut Run, token: TokenId, span_ms: u64) {
    arm_timer(run, token, BACKOFF, span_ms);
}

fn arm_timer(run: &mut Run, token: TokenId, purpose: u32, span_ms: u64) {
    let due = Due::Elapsed(run.turn.time.after(span_ms));
    arm(run, token, purpose, Awaits::Timer(Occurrence { due, left: Some(0) }), None, None);
}

fn arm(run: &mut Run, token: TokenId, trigger: u32, awaits: Awaits, name: Option<Text>, key: Option<Text>) {
    let node = run.token(token).node;
    run.open_waiters(token, vec![Arming { node, trigger, awaits, persistent: false, name, key }]);
}

/// One of a step's waiters has fired, and all are closed.
pub(crate) fn react(
    run: &mut Run,
    token: TokenId,
    purpose: u32,
    awaits: Awaits,
    variables: &Variables,
) -> Result<(), Fault> {
    let template = run.template.clone();
    let step = step_at(&template, run, token).expect("the token is at a step");
    match purpose {
        BODY if awaits == Awaits::Message => return run.pass(token, result_of(variables)),
        BODY => return run.pass(token, Vec::new()),
        SUSPENSION_LIMIT => {
            let message = "it was suspended for longer than the pipeline's suspendedStepTimeout".into();
            run.emit(InstanceEvent::StepFailed { token, fails_run: true, message });
        }
        TIME_LIMIT if matches!(step.body, Some(Body::Call { .. })) => {
            let may_repeat = step.idempotent && !call::has_unknown_outcome(run, token)?;
            run.cancel_child(token)?;
            match may_repeat {
                true => run.raise_incident(token, IncidentKind::Call, TIMED_OUT),
                false => failure::interrupt_call(run, token, TIMED_OUT),
            }
        }
        TIME_LIMIT if matches!(step.body, Some(Body::Wait { .. } | Body::Gate { .. })) => {
            run.emit(InstanceEvent::StepFailed { token, fails_run: false, message: TIMED_OUT.into() });
        }
        TIME_LIMIT => job::time_out(run, token),
        _ => {
            let outcome = begin(run, token, step);
            run.or_incident(token, outcome)?;
        }
    }
    Ok(())
}
