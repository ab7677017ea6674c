//! One process: numbers its nodes, reads each, and then joins them up.

use std::collections::HashMap;

use super::file::File;
use super::vocabulary::Role;
use super::{calls, human, loops, mappings, settings};
use crate::definition::{Definition, Flow, Kind, Message, MessageIx, Node, NodeIx, ROOT, Scope};
use crate::report::quoted;
use crate::xml::Element;

pub(super) struct Process<'f, 'd> {
    pub file: &'f File<'d>,
    /// False for a sketch, in a file that marks nothing executable. A sketch may leave details open.
    executable: bool,
    pub nodes: Vec<Node>,
    pub flows: Vec<Flow>,
    pub messages: Vec<Message>,
    /// The element of each node.
    elements: Vec<Element<'d>>,
    /// By [`Element::index`].
    node_places: HashMap<usize, NodeIx>,
    /// By [`Element::index`].
    pub message_places: HashMap<usize, MessageIx>,
    /// The link events, with their definitions.
    pub links: Vec<(NodeIx, Element<'d>)>,
}

impl<'f, 'd> Process<'f, 'd> {
    pub fn read(file: &'f File<'d>, element: Element<'d>, executable: bool) -> Definition {
        let mut process = Process {
            file,
            executable,
            nodes: Vec::new(),
            flows: Vec::new(),
            messages: Vec::new(),
            elements: Vec::new(),
            node_places: HashMap::new(),
            message_places: HashMap::new(),
            links: Vec::new(),
        };
        let flows = process.outline(element.mark_used());
        for (flow, scope) in flows {
            process.read_flow(flow, scope);
        }
        // A scope comes before what lies in it, so each node finds its scope already read.
        for node in process.places() {
            process.order_flows(node);
            process.read_node(node);
        }
        process.join_links();
        process.join_compensation();
        process.check_flow_lists();
        process.check_flow_ends();
        process.check_gateways();
        process.fill_scopes();
        process.check_catchers();

        let Process { nodes, flows, messages, .. } = process;
        let root = &nodes[ROOT as usize];
        let (id, name) = (root.id.clone(), root.name.clone());
        Definition { id, name, nodes, flows, messages, pipeline: None, is_approval_flow: false }
    }

    /// Numbers the nodes in the order of the file, and gives the flows with their scopes.
    fn outline(&mut self, process: Element<'d>) -> Vec<(Element<'d>, NodeIx)> {
        let mut flows = Vec::new();
        process.walk(|element| {
            let Some(scope) = element.parent().and_then(|parent| self.place_of(parent)) else {
                self.add_node(element, ROOT);
                return true;
            };
            let role = Role::of(element);
            match role {
                Role::Flow => flows.push((element, scope)),
                Role::Unknown => {
                    let name = quoted(element.written_name());
                    self.file.warn(element, format!("{name} is ignored: it is no node or flow of BPMN 2.0"));
                }
                Role::Detail => {}
                _ => self.add_node(element, scope),
            }
            role == Role::Subprocess
        });
        flows
    }

    fn add_node(&mut self, element: Element<'d>, scope: NodeIx) {
        self.node_places.insert(element.index(), self.nodes.len() as NodeIx);
        self.elements.push(element);
        let id = self.file.copy_id(self.file.required(element, "id").unwrap_or_default());
        let name = element.attribute("name").map(String::from);
        self.nodes.push(Node { name, scope, ..Node::new(id, element.name(), Kind::Pass) });
    }

    fn read_node(&mut self, place: NodeIx) {
        let (file, element) = (self.file, self.element(place));
        let role = Role::of(element);
        settings::warn_of_misplaced(file, element);
        self.node_mut(place).decision_handler = settings::decision_handler(file, element);
        if role.is_activity() || role == Role::Event {
            let node = self.node_mut(place);
            (node.inputs, node.outputs) = mappings::read(file, element);
        }
        if role.is_activity() {
            let repeat = loops::read(file, element);
            let node = self.node_mut(place);
            node.repeat = repeat;
            node.start_quantity = file.whole_number(element, "startQuantity", 1).unwrap_or(1);
            node.completion_quantity = file.whole_number(element, "completionQuantity", 1).unwrap_or(1);
        }
        self.node_mut(place).kind = match role {
            Role::Event => self.read_event(place),
            Role::Gateway => self.read_gateway(place),
            Role::Task => self.read_task(place),
            Role::Choreography => {
                let name = element.name();
                file.error(
                    element,
                    format!("a choreography (`{name}`) cannot be run; use send and receive tasks"),
                );
                Kind::Pass
            }
            _ => self.read_scope(place),
        };
    }

    fn read_task(&mut self, place: NodeIx) -> Kind {
        let (file, element) = (self.file, self.element(place));
        match element.name() {
            "serviceTask" | "businessRuleTask" => self.read_job(place),
            "scriptTask" => self.read_script(place),
            "sendTask" => self.read_send_task(place),
            "receiveTask" => self.read_receive_task(place),
            "userTask" => Kind::Human(human::read(file, element)),
            "callActivity" => Kind::Call(calls::read(file, element, self.node_mut(place))),
            _ => Kind::Pass,
        }
    }

    /// Reports a detail that is left open: an error in an executable process, but in a sketch a warning
    /// that says what happens `instead`.
    pub fn incomplete(&self, at: Element<'d>, lack: &str, instead: &str) {
        if self.executable {
            self.file.error(at, lack);
        } else {
            self.file.warn(at, format!("{lack}; until then {instead}"));
        }
    }

    pub fn places(&self) -> std::ops::Range<NodeIx> {
        0..self.nodes.len() as NodeIx
    }

    pub fn place_of(&self, element: Element<'d>) -> Option<NodeIx> {
        self.node_places.get(&element.index()).copied()
    }

    pub fn element(&self, place: NodeIx) -> Element<'d> {
        self.elements[place as usize]
    }

    pub fn node(&self, place: NodeIx) -> &Node {
        &self.nodes[place as usize]
    }

    pub fn node_mut(&mut self, place: NodeIx) -> &mut Node {
        &mut self.nodes[place as usize]
    }

    pub fn as_scope(&self, place: NodeIx) -> Option<&Scope> {
        match &self.node(place).kind {
            Kind::Scope(scope) => Some(scope),
            _ => None,
        }
    }

    pub fn is_event_subprocess(&self, place: NodeIx) -> bool {
        self.as_scope(place).is_some_and(|scope| scope.triggered)
    }
}
