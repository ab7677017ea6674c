//! A multi-instance activity: one iteration for each item of a collection that is fixed on entry.

use std::collections::BTreeMap;

use perdure_expr::{Expression, Value};
use perdure_journal::{IncidentKind, InstanceEvent, Text, TokenId, Variables};
use perdure_model::{Items, MultiInstance, Node, Repeat};
use serde::{Deserialize, Serialize};

use crate::run::{Entry, Run, Site, StepResult, Stop, may_read};
use crate::variables::parse;
use crate::{Instance, Locals, NodeState, Role, pipeline};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Iterations {
    count: u64,
    begun: u64,
    at_once: Option<u64>,
    stopped: bool,
    /// Each iteration begins with this, so that many items are no runaway.
    streak: u32,
    items: Vec<Text>,
    /// The name of the output collection. Expressions see it as a local; jobs and children do not, since
    /// a copy for each would make the loop's cost quadratic.
    output: Option<Text>,
    slots: BTreeMap<u64, Text>,
}

impl Iterations {
    /// How many have begun, and how many there are.
    pub fn counts(&self) -> (u64, u64) {
        (self.begun, self.count)
    }

    pub(crate) fn streak(&self) -> u32 {
        self.streak
    }

    fn has_more(&self) -> bool {
        !self.stopped && self.begun < self.count
    }

    pub(super) fn can_add_to(&self, running: u64) -> bool {
        self.has_more() && self.at_once.is_none_or(|most| running < most)
    }

    pub(crate) fn next_item(&self) -> Option<&Text> {
        self.items.get(self.begun as usize)
    }

    pub(crate) fn next_iteration(&mut self) -> (u64, u32) {
        self.begun += 1;
        (self.begun - 1, self.streak)
    }

    pub(crate) fn stop(&mut self) {
        self.stopped = true;
    }

    pub(crate) fn collects(&self, name: &str) -> bool {
        self.output.as_deref() == Some(name)
    }

    pub(crate) fn collection(&self) -> Value {
        parse(&self.collection_json(None))
    }

    /// With one more slot filled, if given.
    pub(crate) fn collection_json(&self, filled: Option<(u64, &Text)>) -> Text {
        let slot =
            |index| filled.filter(|(at, _)| *at == index).map(|(_, json)| json).or(self.slots.get(&index));
        let slots: Vec<&str> = (0..self.count).map(|index| slot(index).map_or("null", |json| json)).collect();
        format!("[{}]", slots.join(",")).into()
    }
}

fn config(node: &Node) -> Option<&MultiInstance> {
    match &node.repeat {
        Some(Repeat::MultiInstance(each)) => Some(each),
        _ => None,
    }
}

pub(crate) fn enter(run: &mut Run, entry: Entry, each: &MultiInstance) -> StepResult {
    let (count, items) = match &each.items {
        Items::Cardinality(count) => (run.count(count, entry.site(), "a loop's cardinality", 0)?, Vec::new()),
        Items::Collection(collection) => {
            let items = items_of(run, collection, entry.token)?;
            (items.len() as u64, items)
        }
    };
    // A sequential loop is held to the same number, so that a wrong cardinality is refused at once.
    run.make_room(count, 1)?;
    if !each.sequential {
        foresee_room(run, entry.token, count)?;
    }
    run.count_iterations(count)?;
    let token = entry.commit(run);
    let output = each.output.as_ref().map(|output| output.collection.as_str().into());
    run.emit(InstanceEvent::MultiInstanceBegan {
        token,
        count,
        at_once: each.sequential.then_some(1),
        items,
        output,
    });
    Ok(())
}

/// Fails once parallel loops within each other have taken a fifth of the room, and are heading for ten times all of
/// it. Filling the rest would cost seconds and a gigabyte.
fn foresee_room(run: &Run, token: TokenId, count: u64) -> StepResult {
    let (instance, limit) = (run.instance(), run.turn.limits.live_tokens);
    let widths = instance.chain(token).filter(|(_, outer)| outer.role == Role::Loop);
    let foreseen = widths.map(|(_, outer)| outer.children.len() as u64).fold(count, u64::saturating_mul);
    if instance.tokens.len() as u64 > limit / 5 && foreseen / 10 > limit {
        let message = format!(
            "loops within each other are heading for {foreseen} tokens, past the limit of {limit} (live_tokens)"
        );
        return Err(Stop::Incident(IncidentKind::Limit, message));
    }
    Ok(())
}

/// Each as JSON text.
pub(crate) fn items_of(run: &mut Run, collection: &Expression, token: TokenId) -> StepResult<Vec<Text>> {
    let list = |value: &Value| value.as_list().is_some().then(|| value.clone());
    let list = run.evaluate_as(collection, Site::at(token), ("a loop's collection", "a list"), list)?;
    let items = list.as_list().unwrap_or_default();
    run.make_room(items.len() as u64, 1)?;
    run.stored(&list, collection)?;
    Ok(items.iter().map(|item| item.to_json().into()).collect())
}

/// Of any kind of loop, with the variables that it has to itself.
pub(crate) fn begin_iteration(run: &mut Run, token: TokenId, variables: Variables) {
    let scope = run.instance().next_token;
    run.emit(InstanceEvent::IterationBegan { token });
    run.emit(InstanceEvent::VariablesSet { scope, variables });
}

/// Begins the next iteration, or ends the loop.
pub(super) fn step(run: &mut Run, token: TokenId) -> StepResult {
    let template = run.template.clone();
    if let Some(step) = pipeline::step::step_at(&template, run, token) {
        pipeline::step::next_item(run, token, step);
        return Ok(());
    }
    let state = run.token(token).state.multi_instance();
    if state.has_more() {
        let variables = locals(config(run.node_of(token)).expect("it loops"), state);
        run.make_room(1, 1)?;
        begin_iteration(run, token, variables);
        return Ok(());
    }
    if let Some(name) = state.output.clone() {
        let (json, limit) = (state.collection_json(None), run.turn.limits.variables_bytes);
        if json.len() > limit {
            let message = format!(
                "the loop's output has {} bytes, past the limit of {limit} (variables_bytes)",
                json.len()
            );
            return Err(Stop::Incident(IncidentKind::Limit, message));
        }
        run.write_outputs(token, vec![(name, json)]);
    }
    run.leave(token)
}

/// Whether an output mapping's target is one of the variables that each iteration has to itself.
pub(crate) fn is_local(node: &Node, name: &str) -> bool {
    config(node).is_some_and(|each| {
        let element = each.output.as_ref().and_then(|output| output.element.root_name());
        [element, each.element.as_deref(), Some("loopCounter")].contains(&Some(name))
    })
}

/// What the next iteration has to itself.
fn locals(each: &MultiInstance, state: &Iterations) -> Variables {
    let mut locals = Locals::default();
    if let Some(name) = each.output.as_ref().and_then(|output| output.element.root_name()) {
        locals.set(name.into(), "null".into());
    }
    if let (Some(name), Some(item)) = (&each.element, state.next_item()) {
        locals.set(name.as_str().into(), item.clone());
    }
    locals.set("loopCounter".into(), (state.begun + u64::from(each.first_counter)).to_string().into());
    locals.to_variables()
}

/// Ends one iteration, of either kind of loop.
pub(crate) fn end_iteration(run: &mut Run, token: TokenId, node: &Node) -> StepResult {
    let (parent, role) = (run.token(token).scope, run.token(token).role);
    let (mut value, mut stops) = (None, false);
    if let (Some(each), Role::Iteration(index)) = (config(node), role) {
        if let Some(output) = &each.output {
            // In a list, as it will be stored: that is one level deeper.
            let element = run.evaluate(&output.element, Site::at(token))?;
            let listed = run.stored(&vec![element].into(), &output.element)?;
            value = Some(Text::from(&listed[1..listed.len() - 1]));
        }
        if let Some(condition) = &each.completion {
            let state = run.token(parent).state.multi_instance();
            let mut pending = counts(state, run.token(parent).children.len() as u64 - 1);
            if let (Some(name), Some(value)) = (&state.output, &value)
                && may_read(condition, name)
            {
                pending.set(name.clone(), state.collection_json(Some((index, value))));
            }
            stops = run.holds(condition, Site::with(token, &pending))?;
        }
    }
    if value.is_some() {
        run.emit(InstanceEvent::SlotFilled { token, value });
    }
    run.complete(token, Vec::new());
    if stops {
        run.emit(InstanceEvent::LoopStopped { token: parent });
        run.cancel_others(parent, None)?;
    }
    Ok(())
}

/// Under Camunda 8's names and Camunda 7's.
fn counts(state: &Iterations, active: u64) -> Locals {
    let counts = [
        ("Instances", state.count),
        ("ActiveInstances", active),
        ("CompletedInstances", state.begun - active),
        ("TerminatedInstances", 0),
    ];
    let named =
        |prefix| counts.map(|(name, count)| (format!("{prefix}{name}").into(), count.to_string().into()));
    [named("numberOf"), named("nrOf")].concat().into()
}

pub(crate) fn begin(
    instance: &mut Instance,
    token: TokenId,
    count: u64,
    at_once: Option<u64>,
    items: Vec<Text>,
    output: Option<Text>,
) {
    instance.token_mut(token).role = Role::Loop;
    let streak = instance.token(token).streak;
    let state = Iterations { count, at_once, streak, items, output, ..Iterations::default() };
    instance.activate(token, NodeState::MultiInstance(Box::new(state)));
}

pub(crate) fn fill_slot(instance: &mut Instance, token: TokenId, value: Option<Text>) {
    let (parent, role) = (instance.token(token).scope, instance.token(token).role);
    if let (Role::Iteration(index), Some(value)) = (role, value) {
        instance.token_mut(parent).state.multi_instance_mut().slots.insert(index, value);
    }
}
