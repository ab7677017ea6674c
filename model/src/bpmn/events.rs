//! Events: which definitions each may have where it stands, and what kind of node that makes it.

use super::jobs;
use super::process::Process;
use super::vocabulary::{EventType, Position, Role};
use crate::definition::{Catch, Kind, NodeIx, ROOT, Thrown};
use crate::report::quoted;
use crate::xml::Element;
use crate::xml::Namespace::Bpmn;

type Definitions<'d> = [(EventType, Element<'d>)];

impl<'d> Process<'_, 'd> {
    pub fn read_event(&mut self, place: NodeIx) -> Kind {
        let position = self.position(place);
        let mut definitions = self.event_definitions(self.element(place));
        self.check_position(place, position, &definitions);
        definitions.retain(|(kind, _)| position.allows().contains(kind));
        match (position, &definitions[..]) {
            (_, &[(EventType::Link, link)]) => {
                self.links.push((place, link));
                match position {
                    Position::Catch => Kind::LinkCatch { sources: Vec::new() },
                    _ => Kind::LinkThrow { target: place },
                }
            }
            (Position::Throw | Position::End, _) => self.read_throw(place, &definitions),
            _ => self.read_catch(place, position, &definitions),
        }
    }

    fn position(&self, place: NodeIx) -> Position {
        let scope = self.node(place).scope;
        match self.element(place).name() {
            "startEvent" if scope == ROOT => Position::ProcessStart,
            "startEvent" if self.is_event_subprocess(scope) => Position::EventSubprocessStart,
            "startEvent" => Position::SubprocessStart,
            "intermediateCatchEvent" => Position::Catch,
            "boundaryEvent" => Position::Boundary,
            "intermediateThrowEvent" => Position::Throw,
            _ => Position::End,
        }
    }

    fn event_definitions(&self, event: Element<'d>) -> Vec<(EventType, Element<'d>)> {
        let file = self.file;
        let is_shared = |target: Element<'d>| {
            EventType::of(target).is_some()
                && target.parent().is_some_and(|parent| parent.is(Bpmn, "definitions"))
        };
        let definition = |child: Element<'d>| {
            if child.is(Bpmn, "eventDefinitionRef") {
                let expected = "an event definition that lies directly in `definitions`";
                let reference = child.text().unwrap_or_default();
                let target = file.resolve(child, "eventDefinitionRef", reference, expected, is_shared)?;
                return EventType::of(target).zip(file.reread(target));
            }
            let kind = EventType::of(child);
            if kind.is_none() && child.namespace() == Bpmn && child.name().ends_with("Definition") {
                let found = quoted(child.written_name());
                file.error(child, format!("expected one of BPMN 2.0's event definitions, found {found}"));
            }
            Some((kind?, child))
        };
        event.children().filter_map(definition).collect()
    }

    fn check_position(&self, place: NodeIx, position: Position, definitions: &Definitions<'d>) {
        let (file, element, phrase) = (self.file, self.element(place), position.phrase());
        let choice = || match position.allows() {
            [] => "remove it, or make this an event subprocess".to_owned(),
            kinds => {
                format!("use one of: {}", kinds.iter().map(|kind| kind.word()).collect::<Vec<_>>().join(", "))
            }
        };
        if definitions.is_empty() && position.needs_trigger() {
            file.error(element, format!("{phrase} needs a trigger, and this has none; {}", choice()));
        }
        for &(kind, _) in definitions {
            let catches = !matches!(position, Position::Throw | Position::End);
            let solitary = kind == EventType::Link || (kind == EventType::Compensation && catches);
            if !position.allows().contains(&kind) {
                file.error(element, format!("{phrase} can have no {} definition; {}", kind.word(), choice()));
            } else if solitary && definitions.len() > 1 {
                let kind = kind.word();
                file.error(element, format!("a {kind} event can have no other definition; use two events"));
            }
        }
    }

    fn read_catch(&mut self, place: NodeIx, position: Position, definitions: &Definitions<'d>) -> Kind {
        let (file, element) = (self.file, self.element(place));
        let has = |wanted| definitions.iter().any(|&(kind, _)| kind == wanted);
        let attached_to = if position == Position::Boundary { self.attachment(place) } else { None };
        if let Some(activity) = attached_to {
            if has(EventType::Cancel) && self.element(activity).name() != "transaction" {
                let id = quoted(&self.node(activity).id);
                file.error(
                    element,
                    format!("a cancel boundary event must be on a transaction, and {id} is none"),
                );
            }
            if !has(EventType::Compensation) {
                self.node_mut(activity).boundaries.push(place);
            }
        }
        let asks_to_interrupt = match position {
            Position::Boundary => file.flag(element, "cancelActivity", true),
            Position::EventSubprocessStart => file.flag(element, "isInterrupting", true),
            _ => true,
        };
        let must_interrupt = has(EventType::Error) || has(EventType::Cancel);
        if must_interrupt && !asks_to_interrupt {
            if position == Position::Boundary {
                let message = "an error or cancel boundary event always interrupts; remove `cancelActivity`, \
                               or use an escalation";
                file.error(element, message);
            } else {
                file.warn(element, "`isInterrupting` is ignored: an error start event always interrupts");
            }
        }
        let triggers: Vec<_> = definitions
            .iter()
            .filter_map(|&(kind, definition)| self.trigger(place, kind, definition))
            .collect();
        if triggers.is_empty() {
            return Kind::Pass;
        }
        Kind::Catch(Catch {
            needs_all: file.flag(element, "parallelMultiple", false) && triggers.len() > 1,
            triggers,
            interrupting: asks_to_interrupt || must_interrupt,
            attached_to,
        })
    }

    fn attachment(&self, boundary: NodeIx) -> Option<NodeIx> {
        let (file, element) = (self.file, self.element(boundary));
        let beside = |activity: Element<'d>| {
            Role::of(activity).is_activity()
                && !file.flag(activity, "triggeredByEvent", false)
                && self.place_of(activity).is_some_and(|at| self.node(at).scope == self.node(boundary).scope)
        };
        let reference = file.required(element, "attachedToRef")?;
        let expected = "an activity in the same scope, other than an event subprocess";
        self.place_of(file.resolve(element, "attachedToRef", reference, expected, beside)?)
    }

    fn read_throw(&mut self, place: NodeIx, definitions: &Definitions<'d>) -> Kind {
        let (file, element) = (self.file, self.element(place));
        for &(_, message) in definitions.iter().filter(|(kind, _)| *kind == EventType::Message) {
            if let Some(job) = jobs::read_named(file, element, message) {
                if definitions.len() > 1 {
                    file.error(
                        element,
                        "an event that makes a job can have no other definition; use two events",
                    );
                }
                file.shared(message, "messageRef", "message");
                return Kind::Job(job);
            }
        }
        let mut results: Vec<_> = definitions
            .iter()
            .filter_map(|&(kind, definition)| self.thrown(place, kind, definition))
            .collect();
        // What ends the scope goes last, or the rest would never be thrown.
        results.sort_by_key(|thrown| matches!(thrown, Thrown::Error(_) | Thrown::Cancel | Thrown::Terminate));
        if results.is_empty() { Kind::Pass } else { Kind::Throw(results) }
    }
}
