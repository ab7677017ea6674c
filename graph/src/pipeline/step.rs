//! A step from its beginning to its output, once or for each item.

use perdure_expr::Value;
use perdure_journal::{Cause, InstanceEvent, StepStatus, Text, TokenId, Variables};
use perdure_model::{Kind, Step, StepKind};

use super::{body, failure, progress, reducer, scheduler};
use crate::nodes::multi_instance;
use crate::run::{Run, StepResult, key_text};
use crate::{Fault, ROOT_TOKEN, Role, Template, Usage};

/// The names under which a body's answer is its token's result.
const OUTPUT: &str = "output";
const ROUTE: &str = "route";

pub(crate) fn step_at<'t>(template: &'t Template, run: &Run, token: TokenId) -> Option<&'t Step> {
    match &template.node(run.token(token).node).kind {
        Kind::Step(step) => Some(step),
        _ => None,
    }
}

/// A body's answer as a result. `output` is JSON text.
pub(crate) fn result(output: Option<Text>, route: Option<Text>) -> Variables {
    let route = route.map(|route| (ROUTE.into(), Value::Text(route).to_json().into()));
    output.map(|output| (OUTPUT.into(), output)).into_iter().chain(route).collect()
}

/// The result whose output is an object of these variables.
pub(crate) fn result_of(variables: &Variables) -> Variables {
    result(Some(object_of(variables)), None)
}

/// As JSON text.
pub(crate) fn object_of(variables: &Variables) -> Text {
    let member = |(name, json): &(Text, Text)| format!("{}:{json}", Value::Text(name.clone()).to_json());
    format!("{{{}}}", variables.iter().map(member).collect::<Vec<_>>().join(",")).into()
}

pub(crate) fn enter(run: &mut Run, token: TokenId, step: &Step) -> StepResult {
    match &step.kind {
        StepKind::ForEach { items, concurrency, .. } if run.token(token).role == Role::Plain => {
            let items = multi_instance::items_of(run, items, token)?;
            let (count, at_once) = (items.len() as u64, Some(*concurrency));
            run.make_room(count.min(*concurrency), 1)?;
            run.emit(InstanceEvent::MultiInstanceBegan { token, count, at_once, items, output: None });
            Ok(())
        }
        _ => body::begin(run, token, step),
    }
}

/// The step of a `forEach`: it begins the next item, or has its output.
pub(crate) fn next_item(run: &mut Run, token: TokenId, step: &Step) {
    let StepKind::ForEach { item_key, .. } = &step.kind else { unreachable!("it has items") };
    let state = run.token(token).state.multi_instance();
    match state.next_item().cloned() {
        Some(item) => multi_instance::begin_iteration(run, token, vec![(item_key.as_str().into(), item)]),
        None => run.give_result(token, result(Some(state.collection_json(None)), None)),
    }
}

pub(crate) fn finish(run: &mut Run, token: TokenId, step: &Step) -> StepResult {
    let (node, answer) = (run.token(token).node, &run.token(token).result);
    let output = answer.json(OUTPUT).cloned();
    if let Role::Iteration(_) = run.token(token).role {
        run.emit(InstanceEvent::SlotFilled { token, value: output });
        run.complete(token, Vec::new());
        return Ok(());
    }
    let route = matches!(step.kind, StepKind::Router)
        .then(|| answer.value(ROUTE).or_else(|| answer.value(OUTPUT)))
        .flatten();
    let route = route
        .and_then(|route| key_text(&route).or_else(|| route.as_bool().map(|route| route.to_string().into())));
    if let (Some(key), Some(output)) = (&step.output_key, output) {
        let event = reducer::reduce(run, step.reducer, key, &output)?;
        run.emit(event);
    }
    if step.continue_on_fail {
        failure::withdraw_error(run, node);
    }
    run.complete(token, Vec::new());
    scheduler::settle(run, node, StepStatus::Completed, route.as_deref());
    if let StepKind::Terminal = step.kind {
        run.cancel_others(ROOT_TOKEN, None)?;
    }
    Ok(())
}

/// Adds what an attempt has cost to its step, and to the step that called its run, and so outwards.
pub(crate) fn spend(run: &mut Run, mut token: TokenId, usage: &Usage) -> Result<(), Fault> {
    let mut instance = run.instance().id;
    loop {
        let mut run = run.turn.run(instance)?;
        let node = run.token(token).node;
        if let Some(step) = run.instance().progress.as_ref().map(|progress| &progress.steps[&node]) {
            let cost = progress::add(step.cost.as_deref(), usage.cost.as_deref());
            run.emit(InstanceEvent::Spent { node, cost, tokens: step.tokens.saturating_add(usage.tokens) });
        }
        let Cause::Call { instance: caller, token: call, .. } = run.instance().cause else { return Ok(()) };
        (instance, token) = (caller, call);
    }
}
