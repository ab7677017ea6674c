//! Sequence flows: their ends, their order and their conditions.

use std::collections::{HashMap, HashSet};

use perdure_expr::Expression;

use super::process::Process;
use super::vocabulary::Role;
use crate::definition::{Flow, FlowIx, Kind, NodeIx};
use crate::report::quoted;
use crate::xml::Element;
use crate::xml::Namespace::Bpmn;

impl<'d> Process<'_, 'd> {
    pub fn read_flow(&mut self, element: Element<'d>, scope: NodeIx) {
        let ends = (self.flow_end(element, "sourceRef", scope), self.flow_end(element, "targetRef", scope));
        let (Some(source), Some(target)) = ends else {
            // For the errors in it, which come with all the others.
            element.child("conditionExpression").and_then(|text| self.file.formula_in(text, "condition"));
            return;
        };
        let place = self.flows.len() as FlowIx;
        let default = self.element(source).attribute("default").and_then(|flow| self.file.find(flow));
        let is_default = default.is_some_and(|default| default.index() == element.index());
        let id = match element.id() {
            Some(id) => id.into(),
            None => format!("{}->{}", self.node(source).id, self.node(target).id),
        };
        let condition = self.flow_condition(element, source, is_default);
        let name = element.attribute("name").map(String::from);
        self.flows.push(Flow { id, name, source, target, condition, route: None });
        self.node_mut(source).outgoing.push(place);
        self.node_mut(target).incoming.push(place);
        if is_default {
            self.node_mut(source).default_flow = Some(place);
        }
    }

    fn flow_end(&self, flow: Element<'d>, end: &str, scope: NodeIx) -> Option<NodeIx> {
        let reference = self.file.required(flow, end)?;
        let is_node = |element| Role::of(element).is_node();
        let element = self.file.resolve(flow, end, reference, "an activity, event or gateway", is_node)?;
        let place = self.place_of(element).filter(|&place| self.node(place).scope == scope);
        if place.is_none() {
            let message = format!(
                "a sequence flow cannot cross scopes, but this one lies in {} and {} does not; end it at the \
                 edge of the subprocess, or use a message",
                quoted(&self.node(scope).id),
                quoted(reference)
            );
            self.file.error(flow, message);
        }
        place
    }

    fn flow_condition(&self, flow: Element<'d>, source: NodeIx, is_default: bool) -> Option<Expression> {
        let condition = flow.child("conditionExpression")?;
        let untested = match self.element(source).name() {
            "parallelGateway" => "a parallel gateway tests none",
            "eventBasedGateway" => "an event-based gateway tests none",
            _ if is_default => "a default flow has none",
            _ if condition.text().is_none() => {
                self.incomplete(
                    condition,
                    "the condition is empty: write one, or remove it",
                    "it is ignored",
                );
                return None;
            }
            _ => return self.file.formula_in(condition, "condition"),
        };
        if condition.text().is_some() {
            self.file.warn(condition, format!("the condition is ignored: {untested}"));
        }
        None
    }

    /// Those in the node's `outgoing` list come first, in its order; the rest follow in the file's.
    pub fn order_flows(&mut self, place: NodeIx) {
        let (file, element) = (self.file, self.element(place));
        let mut ranks = HashMap::new();
        let listed = |entry: Element<'d>| file.find(entry.text()?)?.id();
        for (rank, id) in element.all(Bpmn, "outgoing").filter_map(listed).enumerate() {
            ranks.entry(id).or_insert(rank);
        }
        let Process { nodes, flows, .. } = self;
        let node = &mut nodes[place as usize];
        node.outgoing
            .sort_by_key(|&flow| ranks.get(&*flows[flow as usize].id).copied().unwrap_or(usize::MAX));
        if let Some(default) = element.attribute("default")
            && node.default_flow.is_none()
        {
            file.resolve(element, "default", default, "a sequence flow that leaves this node", |_| false);
        }
    }

    /// An entry of `incoming` or `outgoing` that names nothing shows that a flow has been lost. But some modelers list
    /// a boundary event's attachment in this way, at both its ends.
    pub fn check_flow_lists(&self) {
        let missing = |place, list| {
            let entries =
                self.element(place).all(Bpmn, list).filter_map(|entry| Some((entry, entry.text()?)));
            entries.filter(|(_, id)| self.file.find(id).is_none())
        };
        for place in self.places() {
            let boundaries = self.node(place).boundaries.iter();
            let attachments: HashSet<_> =
                boundaries.flat_map(|event| missing(*event, "incoming")).map(|(_, id)| id).collect();
            let outgoing = missing(place, "outgoing").filter(|(_, id)| !attachments.contains(id));
            for (entry, id) in missing(place, "incoming").chain(outgoing) {
                if (self.element(place).name(), entry.name()) == ("boundaryEvent", "incoming") {
                    self.file
                        .warn(entry, format!("{} is ignored: no flow enters a boundary event", quoted(id)));
                } else {
                    self.file.resolve(entry, entry.name(), id, "a sequence flow", |_| false);
                }
            }
        }
    }

    pub fn check_flow_ends(&self) {
        for place in self.places() {
            let (node, element) = (self.node(place), self.element(place));
            let (what, enters, leaves) = match (&node.kind, element.name()) {
                (_, "startEvent") => ("a start event", false, true),
                (_, "endEvent") => ("an end event", true, false),
                _ if self.catches_compensation(place) => ("a compensation boundary event", false, false),
                (_, "boundaryEvent") => ("a boundary event", false, true),
                (Kind::LinkCatch { .. }, _) => ("a link's catch event", false, true),
                (Kind::LinkThrow { .. }, _) => ("a link's throw event", true, false),
                _ if self.is_event_subprocess(place) => ("an event subprocess", false, false),
                _ if self.is_for_compensation(place) => ("a compensation activity", false, false),
                (_, "receiveTask") if self.instantiates(place) => {
                    ("an instantiating receive task", false, true)
                }
                _ => continue,
            };
            for (allowed, flows, side) in
                [(enters, &node.incoming, "incoming"), (leaves, &node.outgoing, "outgoing")]
            {
                for &flow in flows.iter().filter(|_| !allowed) {
                    let flow = quoted(&self.flows[flow as usize].id);
                    let message =
                        format!("{what} can have no {side} sequence flow, but has {flow}; remove the flow");
                    self.file.error(element, message);
                }
            }
        }
    }
}
