//! Edges: their ends, and the conditions of those that leave a decision.

use std::collections::HashMap;

use perdure_expr::Expression;

use super::ignored;
use super::part::Part;
use crate::definition::{Definition, Flow, FlowIx, Kind, NodeIx};
use crate::report::quoted;

pub(super) fn link(edge: &mut Part<'_>, places: &HashMap<String, NodeIx>, definition: &mut Definition) {
    let mut end = |key, barred: &str| {
        let at = edge.members.get(key).copied();
        let id = edge.required_name(key, "the id of a node")?;
        let place = places.get(&id).copied();
        match place {
            None => {
                edge.error(at?, format!("`{key}` must name a node, but {} is the id of none", quoted(&id)))
            }
            Some(place) if definition.node(place).element == barred => {
                let side = if barred == "end" { "leave an end" } else { "lead to a start" };
                edge.error(at?, format!("no edge can {side}, as {} is; remove the edge", quoted(&id)));
            }
            Some(_) => {}
        }
        place
    };
    let (source, target) = (end("sourceNodeId", "end"), end("targetNodeId", "start"));
    let name = edge.take("text").and_then(super::nodes::label);
    edge.turn_to_properties();
    let is_tested = source.is_none_or(|source| matches!(definition.node(source).kind, Kind::Exclusive));
    let expr = is_tested.then(|| edge.text("expr")).flatten();
    let mut condition = expr.map(|(at, text)| edge.condition(at, &text));
    ignored::report(edge);

    let (Some(source), Some(target)) = (source, target) else { return };
    let place = definition.flows.len() as FlowIx;
    let unnamed = || format!("{}->{}", definition.node(source).id, definition.node(target).id);
    let id = edge.id.clone().unwrap_or_else(unnamed);
    let node = &mut definition.nodes[source as usize];
    if is_tested && condition.is_none() && *node.default_flow.get_or_insert(place) != place {
        condition = Some(Expression::literal(false.into()));
        if node.decision_handler.is_none() {
            let message = "an earlier edge of this decision has no `expr` either, so this one is never taken; \
                           give it one";
            edge.warn(edge.json, message);
        }
    }
    node.outgoing.push(place);
    definition.nodes[target as usize].incoming.push(place);
    definition.flows.push(Flow { id, name, source, target, condition, route: None });
}
