//! The reader of approval flows: the JSON that the jeeflow engines and the LogicFlow designer save.
//!
//! Like the other readers it reports an error, goes on with a stand-in, and leaves it to the report to
//! withhold the definition.

mod edges;
mod ignored;
mod json;
mod nodes;
mod part;

use std::collections::HashMap;

pub(crate) use json::Json;
use part::Part;

use crate::definition::{Definition, Kind, Node, NodeIx, ROOT, Scope};
use crate::reading::ReadLimits;
use crate::report::{Report, quoted};

pub(crate) fn is_flow(root: Json<'_>) -> bool {
    root.members().is_some_and(|members| {
        (members.contains_key("nodes") || members.contains_key("edges")) && !members.contains_key("pipeline")
    })
}

pub(crate) fn read(root: Json<'_>, report: &Report<'_>, limits: ReadLimits) -> Definition {
    let mut flow = Part::whole(root, report, limits);
    flow.id = flow.required_name("name", "the id of the definition");
    let id = flow.id.clone().unwrap_or_default();
    let name = flow.take("displayName").and_then(Json::text);
    let mut parts = flow.parts("nodes", "a node");
    let mut edges = flow.parts("edges", "an edge");
    ignored::report(&flow);

    let root = Node { name: name.clone(), ..Node::new(id.clone(), "flow", Kind::Pass) };
    let mut definition = Definition {
        id,
        name,
        nodes: std::iter::once(root).chain(parts.iter_mut().map(nodes::read)).collect(),
        flows: Vec::new(),
        messages: Vec::new(),
        pipeline: None,
        is_approval_flow: true,
    };
    let places = index(&parts);
    index(&edges);
    edges.iter_mut().for_each(|edge| edges::link(edge, &places, &mut definition));
    definition.nodes[ROOT as usize].kind = Kind::Scope(scope(&flow, &parts, &definition));
    definition
}

/// The place of each id, counted from 1 as nodes are. Reports those that are used twice.
fn index(parts: &[Part<'_>]) -> HashMap<String, NodeIx> {
    let mut places = HashMap::new();
    for (part, place) in parts.iter().zip(1..) {
        let Some(id) = &part.id else { continue };
        let first = *places.entry(id.clone()).or_insert(place);
        if first != place {
            let (id, line) = (quoted(id), parts[first as usize - 1].line());
            part.error(part.json, format!("the id {id} is already used on line {line}; give each its own"));
        }
    }
    places
}

fn scope(flow: &Part<'_>, parts: &[Part<'_>], definition: &Definition) -> Scope {
    let mut scope = Scope::default();
    for (part, place) in parts.iter().zip(1..) {
        let node = definition.node(place);
        if node.element == "start" {
            match scope.entry.first() {
                None => scope.entry.push(place),
                Some(&first) => {
                    let first = quoted(&definition.node(first).id);
                    part.warn(
                        part.json,
                        format!("the flow is entered at its first start, {first}, not here"),
                    );
                }
            }
            scope.starts.push(place);
        } else if node.incoming.is_empty() {
            part.warn(part.json, "nothing leads to this node, so it runs only if a task jumps to it");
        }
        if node.outgoing.is_empty() && node.element != "end" {
            part.warn(part.json, "no edge leaves this node, so its path ends here; lead it to an `end`");
        }
    }
    if scope.starts.is_empty() {
        flow.error(flow.json, "expected a node of type `start`, found none; add one");
    }
    scope
}
