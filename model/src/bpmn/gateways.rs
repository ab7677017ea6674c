//! Gateways, and what may follow them.

use super::process::Process;
use crate::definition::{Kind, NodeIx};
use crate::report::quoted;

impl Process<'_, '_> {
    pub fn read_gateway(&self, place: NodeIx) -> Kind {
        let element = self.element(place);
        match element.name() {
            "exclusiveGateway" => Kind::Exclusive,
            "parallelGateway" => Kind::Parallel,
            "inclusiveGateway" => Kind::Inclusive,
            "complexGateway" => Kind::Complex {
                activation: element
                    .child("activationCondition")
                    .and_then(|condition| self.file.formula_in(condition, "activation condition")),
            },
            _ => self.read_event_gateway(place),
        }
    }

    fn read_event_gateway(&self, place: NodeIx) -> Kind {
        let (file, element) = (self.file, self.element(place));
        let parallel = match element.attribute("eventGatewayType") {
            Some(kind) if kind.eq_ignore_ascii_case("parallel") => true,
            Some(kind) if !kind.eq_ignore_ascii_case("exclusive") => {
                let found = quoted(kind);
                file.error(
                    element,
                    format!("`eventGatewayType` must be `Exclusive` or `Parallel`, found {found}"),
                );
                false
            }
            _ => false,
        };
        if parallel && !self.is_start(place) {
            let message = "a parallel event-based gateway must start its process: set `instantiate` and remove \
                           the incoming flows, or use a parallel gateway";
            file.error(element, message);
        } else if self.instantiates(place) && !self.is_start(place) {
            file.warn(element, "`instantiate` is ignored, since a flow leads to this gateway");
        }
        Kind::EventGateway { parallel }
    }

    pub fn check_gateways(&self) {
        for place in self.places() {
            match self.node(place).kind {
                Kind::EventGateway { .. } => self.check_arms(place),
                Kind::Exclusive if self.node(place).decision_handler.is_none() => self.check_choice(place),
                _ => {}
            }
        }
    }

    fn check_arms(&self, gateway: NodeIx) {
        let (file, element) = (self.file, self.element(gateway));
        if self.node(gateway).outgoing.is_empty() {
            file.error(element, "the event-based gateway has nothing to wait for; lead it to catch events");
        }
        for &flow in &self.node(gateway).outgoing {
            let arm = self.node(self.flows[flow as usize].target);
            let id = quoted(&arm.id);
            if !matches!(arm.kind, Kind::Catch(_)) {
                let message = format!(
                    "each arm of an event-based gateway must be a catch event or a receive task, but {id} \
                     (`{}`) waits for no event",
                    arm.element
                );
                file.error(element, message);
            } else if arm.repeat.is_some() || !arm.boundaries.is_empty() {
                let message = format!(
                    "a receive task after an event-based gateway can have no loop or boundary event, but {id} \
                     has; give the gateway another arm instead"
                );
                file.error(element, message);
            }
        }
    }

    fn check_choice(&self, gateway: NodeIx) {
        let node = self.node(gateway);
        let mut tried = node.outgoing.iter().filter(|&&flow| Some(flow) != node.default_flow);
        let open = tried.find(|&&flow| self.flows[flow as usize].condition.is_none());
        if let (Some(&open), Some(_)) = (open, tried.next()) {
            let open = quoted(&self.flows[open as usize].id);
            let message = format!(
                "the flow {open} has no condition, so those after it are never taken; give it one, or make it \
                 the default"
            );
            self.file.warn(self.element(gateway), message);
        }
    }
}
