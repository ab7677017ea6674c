//! Scopes, and the ways into them.

use std::collections::HashSet;

use super::process::Process;
use crate::definition::{Kind, NodeIx, ROOT, Scope, Trigger};
use crate::report::quoted;

impl Process<'_, '_> {
    pub fn read_scope(&self, place: NodeIx) -> Kind {
        let (file, element) = (self.file, self.element(place));
        if element.name() == "adHocSubProcess" {
            let message = "an ad-hoc subprocess (`adHocSubProcess`) cannot be run; use an embedded subprocess \
                           with flows";
            file.error(element, message);
        }
        let triggered = place != ROOT && file.flag(element, "triggeredByEvent", false);
        if triggered && self.node(place).repeat.is_some() {
            file.error(element, "an event subprocess cannot loop; put a looping subprocess inside it");
        }
        Kind::Scope(Scope { transaction: element.name() == "transaction", triggered, ..Scope::default() })
    }

    pub fn instantiates(&self, place: NodeIx) -> bool {
        let element = self.element(place);
        matches!(element.name(), "receiveTask" | "eventBasedGateway")
            && self.file.flag(element, "instantiate", false)
    }

    pub fn is_start(&self, place: NodeIx) -> bool {
        let node = self.node(place);
        node.element == "startEvent"
            || (node.scope == ROOT && node.incoming.is_empty() && self.instantiates(place))
    }

    pub fn fill_scopes(&mut self) {
        let handlers: HashSet<NodeIx> =
            self.nodes.iter().filter_map(|node| node.compensation_handler).collect();
        let mut sourceless = Vec::new();
        for place in self.places().skip(1) {
            let scope = self.node(place).scope;
            if handlers.contains(&place) {
                continue;
            } else if self.is_start(place) {
                self.add_start(scope, place);
            } else if self.is_event_subprocess(place) {
                self.change_scope(scope, |scope| scope.event_subprocesses.push(place));
            } else if self.is_sourceless(place) {
                sourceless.push(place);
            } else if self.is_for_compensation(place) {
                self.file
                    .warn(self.element(place), "no compensation boundary event leads here, so it never runs");
            }
            if scope != ROOT && self.instantiates(place) {
                let message =
                    "only a node directly in the process can start an instance; remove `instantiate`";
                self.file.error(self.element(place), message);
            }
        }
        for place in sourceless {
            let scope = self.node(place).scope;
            if self.as_scope(scope).is_some_and(|scope| scope.starts.is_empty()) {
                self.change_scope(scope, |scope| scope.entry.push(place));
            } else {
                self.file.warn(self.element(place), "nothing leads to this node, so it never runs");
            }
        }
        for place in self.places() {
            if self.as_scope(place).is_some_and(|scope| scope.triggered && scope.starts.is_empty()) {
                let message = "an event subprocess needs a start event with a trigger, and this has none";
                self.file.error(self.element(place), message);
            }
        }
    }

    fn is_sourceless(&self, place: NodeIx) -> bool {
        let node = self.node(place);
        node.incoming.is_empty()
            && node.element != "boundaryEvent"
            && !matches!(node.kind, Kind::LinkCatch { .. })
            && !self.is_for_compensation(place)
    }

    fn add_start(&mut self, scope: NodeIx, start: NodeIx) {
        self.change_scope(scope, |scope| scope.starts.push(start));
        match &self.node(start).kind {
            Kind::Pass => match self.as_scope(scope).and_then(|scope| scope.entry.first()) {
                None => self.change_scope(scope, |scope| scope.entry.push(start)),
                Some(&first) => {
                    let first = quoted(&self.node(first).id);
                    let message =
                        format!("the scope is entered at its first none start event, {first}, not here");
                    self.file.warn(self.element(start), message);
                }
            },
            Kind::EventGateway { .. } => {
                for &flow in &self.node(start).outgoing {
                    self.check_starter(self.flows[flow as usize].target);
                }
            }
            _ if scope == ROOT => self.check_starter(start),
            _ => {}
        }
    }

    /// A starter waits with no instance behind it, and so with no variables.
    fn check_starter(&self, place: NodeIx) {
        let (file, element) = (self.file, self.element(place));
        let Kind::Catch(catch) = &self.node(place).kind else { return };
        for trigger in &catch.triggers {
            let (what, expression) = match trigger {
                Trigger::Message(message) => ("message's name", &self.messages[*message as usize].name),
                Trigger::Signal(name) => ("signal's name", name),
                Trigger::Timer(timer) => ("timer", &timer.text),
                _ => continue,
            };
            if file.needs_variables(expression) {
                let source = quoted(expression.source());
                let fault = format!("the {what} {source} needs variables, and before a start there are none");
                match trigger {
                    Trigger::Timer(_) => {
                        file.warn(element, format!("{fault}; it starts no instance by itself"))
                    }
                    _ => file.error(element, format!("{fault}; use a fixed name")),
                }
            }
        }
    }

    fn change_scope(&mut self, place: NodeIx, change: impl FnOnce(&mut Scope)) {
        if let Kind::Scope(scope) = &mut self.node_mut(place).kind {
            change(scope);
        }
    }
}
