//! What the standard's elements are to the reader.

use crate::xml::Namespace::Bpmn;
use crate::xml::{Element, Namespace};

/// The part that an element plays directly inside a process or subprocess.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Event,
    Task,
    Subprocess,
    Gateway,
    Flow,
    /// It stands where a node does, and cannot be run.
    Choreography,
    /// It has no behaviour, or is read as part of what holds it.
    Detail,
    Unknown,
}

impl Role {
    pub fn of(element: Element<'_>) -> Role {
        if element.namespace() != Bpmn {
            return Role::Detail;
        }
        match element.name() {
            "startEvent" | "endEvent" | "boundaryEvent" => Role::Event,
            "intermediateCatchEvent" | "intermediateThrowEvent" => Role::Event,
            "task" | "manualTask" | "userTask" | "serviceTask" | "scriptTask" => Role::Task,
            "sendTask" | "receiveTask" | "businessRuleTask" | "callActivity" => Role::Task,
            "subProcess" | "transaction" | "adHocSubProcess" => Role::Subprocess,
            "exclusiveGateway" | "parallelGateway" | "inclusiveGateway" => Role::Gateway,
            "complexGateway" | "eventBasedGateway" => Role::Gateway,
            "sequenceFlow" => Role::Flow,
            "choreographyTask" | "subChoreography" | "callChoreography" => Role::Choreography,
            name if DETAILS.contains(&name) => Role::Detail,
            _ => Role::Unknown,
        }
    }

    pub fn is_activity(self) -> bool {
        matches!(self, Role::Task | Role::Subprocess)
    }

    pub fn is_node(self) -> bool {
        self.is_activity() || matches!(self, Role::Event | Role::Gateway | Role::Choreography)
    }
}

#[rustfmt::skip]
const DETAILS: &[&str] = &[
    "documentation", "extensionElements", "auditing", "monitoring", "categoryValueRef", "incoming", "outgoing",
    "laneSet", "textAnnotation", "association", "group", "supports", "supportedInterfaceRef",
    "property", "dataObject", "dataObjectReference", "dataStoreReference", "ioSpecification", "ioBinding",
    "dataInputAssociation", "dataOutputAssociation", "correlationSubscription",
    "resourceRole", "performer", "humanPerformer", "potentialOwner",
    "standardLoopCharacteristics", "multiInstanceLoopCharacteristics", "completionCondition",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum EventType {
    Message,
    Timer,
    Signal,
    Conditional,
    Error,
    Escalation,
    Compensation,
    Cancel,
    Link,
    Terminate,
}

impl EventType {
    pub fn of(definition: Element<'_>) -> Option<EventType> {
        if definition.namespace() != Bpmn {
            return None;
        }
        Some(match definition.name().strip_suffix("EventDefinition")? {
            "message" => EventType::Message,
            "timer" => EventType::Timer,
            "signal" => EventType::Signal,
            "conditional" => EventType::Conditional,
            "error" => EventType::Error,
            "escalation" => EventType::Escalation,
            "compensate" => EventType::Compensation,
            "cancel" => EventType::Cancel,
            "link" => EventType::Link,
            "terminate" => EventType::Terminate,
            _ => return None,
        })
    }

    pub fn word(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// Where an event stands, which decides what it may catch or throw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Position {
    ProcessStart,
    SubprocessStart,
    EventSubprocessStart,
    Catch,
    Boundary,
    Throw,
    End,
}

impl Position {
    pub fn allows(self) -> &'static [EventType] {
        use EventType::*;
        match self {
            Position::ProcessStart => &[Message, Timer, Signal, Conditional],
            Position::SubprocessStart => &[],
            Position::EventSubprocessStart => {
                &[Message, Timer, Signal, Conditional, Error, Escalation, Compensation]
            }
            Position::Catch => &[Message, Timer, Signal, Conditional, Link],
            Position::Boundary => {
                &[Message, Timer, Signal, Conditional, Error, Escalation, Compensation, Cancel]
            }
            Position::Throw => &[Message, Signal, Escalation, Compensation, Link],
            Position::End => &[Message, Signal, Error, Escalation, Compensation, Cancel, Terminate],
        }
    }

    pub fn needs_trigger(self) -> bool {
        matches!(self, Position::EventSubprocessStart | Position::Catch | Position::Boundary)
    }

    pub fn phrase(self) -> &'static str {
        match self {
            Position::ProcessStart => "the start event of a process",
            Position::SubprocessStart => "the start event of an embedded subprocess",
            Position::EventSubprocessStart => "the start event of an event subprocess",
            Position::Catch => "an intermediate catch event",
            Position::Boundary => "a boundary event",
            Position::Throw => "an intermediate throw event",
            Position::End => "an end event",
        }
    }
}

/// The ways in which BPMN and its extensions hang things on an element.
impl<'d> Element<'d> {
    pub(super) fn id(self) -> Option<&'d str> {
        self.attribute("id")
    }

    pub(super) fn child(self, name: &str) -> Option<Element<'d>> {
        self.first(Bpmn, name)
    }

    pub(super) fn extensions(self, namespace: Namespace, name: &str) -> impl Iterator<Item = Element<'d>> {
        self.all(Bpmn, "extensionElements").flat_map(move |holder| holder.all(namespace, name))
    }

    pub(super) fn extension(self, namespace: Namespace, name: &str) -> Option<Element<'d>> {
        self.extensions(namespace, name).next()
    }
}
