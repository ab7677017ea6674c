//! The edges between steps, and what only the whole graph shows.

use std::collections::{HashMap, HashSet};

use super::fields::{Field, MISTYPED, nearest};
use super::{keys, slips};
use crate::report::quoted;
use crate::{Definition, Flow, FlowIx, Kind, NodeIx, ROOT, Scope};

/// How many ids may be compared in all, in search of those that were meant.
const SUGGESTION_BUDGET: usize = 100_000;
const SHOWN_OF_CYCLE: usize = 12;
/// Of a step's id within a flow's, which is only a label. One long id may have very many edges.
const LABEL_BYTES: usize = 100;

/// `steps` are the nodes after the root, in order.
pub(super) fn link(steps: &[Field], definition: &mut Definition) {
    add_flows(steps, definition);
    let places = || 1..definition.nodes.len() as NodeIx;
    let starts: Vec<_> =
        places().filter(|&place| matches!(definition.node(place).kind, Kind::RunTrigger(_))).collect();
    let entry =
        places().filter(|&place| starts.is_empty() && definition.node(place).incoming.is_empty()).collect();
    refuse_cycles(steps, definition);
    warn_of_unreached(steps, definition, &starts);
    definition.nodes[ROOT as usize].kind = Kind::Scope(Scope { starts, entry, ..Scope::default() });
}

fn add_flows(steps: &[Field], definition: &mut Definition) {
    let mut places = HashMap::new();
    for (place, step) in (1..).zip(steps) {
        let Some(id) = step.reader.step else { continue };
        let first: NodeIx = *places.entry(id).or_insert(place);
        if first != place {
            let line = steps[first as usize - 1].node.line;
            step.reader.error(
                step.node.offset,
                format!("the id {} is used on line {line} already; rename one", quoted(id)),
            );
        }
    }
    // Found once for each step, since a long one may have very many edges.
    let compares: Vec<_> = steps.iter().copied().map(slips::compares).collect();
    let mut budget = SUGGESTION_BUDGET;
    for (target, step) in (1..).zip(steps) {
        let (mut seen, mut routes) = (HashSet::new(), HashMap::new());
        let target_element = definition.node(target).element.clone();
        for edge in
            step.get("after").filter(|_| target_element != "trigger").into_iter().flat_map(Field::items)
        {
            let Some((id, route)) = ends(edge) else { continue };
            let Some(&source) = places.get(id) else {
                budget = budget.saturating_sub(steps.len());
                let others = steps.iter().take(budget).filter_map(|other| other.reader.step);
                let (near, likeness) = nearest(
                    id,
                    others.filter(|&other| other.len() <= LABEL_BYTES && Some(other) != step.reader.step),
                );
                let advice = if id.contains(',') {
                    "; put several ids in brackets, as in `[a, b]`".into()
                } else if likeness >= MISTYPED {
                    format!("; did you mean {}?", quoted(near))
                } else {
                    String::new()
                };
                edge.error(format!("no step has the id {}{advice}", quoted(id)));
                continue;
            };
            if compares[source as usize - 1] {
                slips::warn_of_flag_as_route(edge);
            }
            match (definition.node(source).element.as_str(), route) {
                ("terminal", _) => {
                    edge.warn(format!("this edge is never taken, since {} ends the run", quoted(id)))
                }
                // The kind is empty where it was refused.
                ("router" | "", _) | (_, None) => {}
                _ => edge.error(format!(
                    "{} is no router, so it has no routes; give it `kind: router`, or drop `route`",
                    quoted(id)
                )),
            }
            if let Some(route) = route
                && *routes.entry(source).or_insert(route) != route
                && !matches!(target_element.as_str(), "join" | "terminal")
            {
                edge.warn(format!(
                    "the step is always skipped: it needs two routes of {} at once; put a `join` between",
                    quoted(id)
                ));
            }
            if seen.insert((source, route)) {
                add_flow(definition, source, target, route);
            }
        }
    }
}

/// The id of the step that an edge comes from, and its route.
fn ends(edge: Field<'_>) -> Option<(&str, Option<&str>)> {
    if edge.node.map().is_err() {
        return Some((edge.name()?, None));
    }
    edge.with_keys("an edge", &[keys::EDGE]);
    // An empty `route:` must not pass for an edge that is always taken.
    let route = edge.entry("route").and_then(Field::name);
    Some((edge.get("step")?.name()?, route))
}

fn add_flow(definition: &mut Definition, source: NodeIx, target: NodeIx, route: Option<&str>) {
    let label = |place| {
        let id = &definition.node(place).id;
        &id[..id.floor_char_boundary(LABEL_BYTES)]
    };
    let id = match route {
        Some(route) => format!("{}[{route}]->{}", label(source), label(target)),
        None => format!("{}->{}", label(source), label(target)),
    };
    let flow = definition.flows.len() as FlowIx;
    definition.flows.push(Flow {
        id,
        name: route.map(String::from),
        source,
        target,
        condition: None,
        route: route.map(String::from),
    });
    definition.nodes[source as usize].outgoing.push(flow);
    definition.nodes[target as usize].incoming.push(flow);
}

/// Takes away every step that could run. Each that is left waits for another that is left, so a walk backwards from
/// it ends in a cycle.
fn refuse_cycles(steps: &[Field], definition: &Definition) {
    let mut waits_for: Vec<_> = definition.nodes.iter().map(|node| node.incoming.len()).collect();
    let mut ready: Vec<_> = (0..waits_for.len()).filter(|&place| waits_for[place] == 0).collect();
    while let Some(place) = ready.pop() {
        for &flow in &definition.nodes[place].outgoing {
            let target = definition.flow(flow).target as usize;
            waits_for[target] -= 1;
            ready.extend((waits_for[target] == 0).then_some(target));
        }
    }
    let mut walked = vec![false; waits_for.len()];
    for start in (0..waits_for.len()).filter(|&place| waits_for[place] > 0) {
        let (mut walk, mut place) = (Vec::new(), start);
        while !std::mem::replace(&mut walked[place], true) {
            walk.push(place);
            let mut sources =
                definition.nodes[place].incoming.iter().map(|&flow| definition.flow(flow).source as usize);
            place = sources.find(|&source| waits_for[source] > 0).unwrap_or(place);
        }
        let Some(first) = walk.iter().position(|&earlier| earlier == place) else { continue };
        let id = |&place: &usize| quoted(&definition.nodes[place].id);
        let mut shown: Vec<_> = walk[first..].iter().take(SHOWN_OF_CYCLE).map(id).collect();
        shown.extend((walk.len() - first > SHOWN_OF_CYCLE).then(|| "…".into()));
        shown.push(id(&place));
        let step = steps[place - 1];
        step.get("after")
            .unwrap_or(step)
            .error(format!("this is a cycle: {}; remove one of its edges", shown.join(" after ")));
    }
}

fn warn_of_unreached(steps: &[Field], definition: &Definition, starts: &[NodeIx]) {
    let (mut reached, mut next) = (vec![starts.is_empty(); definition.nodes.len()], starts.to_vec());
    while let Some(place) = next.pop() {
        if !std::mem::replace(&mut reached[place as usize], true) {
            next.extend(definition.node(place).outgoing.iter().map(|&flow| definition.flow(flow).target));
        }
    }
    for (step, _) in steps.iter().zip(&reached[1..]).filter(|(_, reached)| !**reached) {
        let message = "no trigger reaches this step, so it never runs; name one in its `after`";
        step.reader.warn(step.node.offset, message.into());
    }
}
