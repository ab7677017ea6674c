//! What one event definition catches or throws.

use perdure_expr::Expression;

use super::process::Process;
use super::values::literal;
use super::vocabulary::EventType;
use super::{mappings, timers};
use crate::definition::{Catcher, NodeIx, ROOT, Thrown, Trigger};
use crate::report::quoted;
use crate::xml::Element;
use crate::xml::Namespace::Activiti;

impl<'d> Process<'_, 'd> {
    pub fn trigger(&mut self, place: NodeIx, kind: EventType, definition: Element<'d>) -> Option<Trigger> {
        Some(match kind {
            EventType::Message => Trigger::Message(self.awaited_message(place, definition)),
            EventType::Signal => Trigger::Signal(
                self.signal_name(definition)
                    .unwrap_or_else(|| self.own_id_as_name(place, definition, "signal")),
            ),
            EventType::Timer => {
                timers::read(self.file, definition).map(Trigger::Timer).unwrap_or_else(|| {
                    self.never(
                        definition,
                        "the timer is empty: give it a `timeDate`, `timeDuration` or `timeCycle`",
                    )
                })
            }
            EventType::Conditional => definition
                .child("condition")
                .and_then(|condition| self.file.formula_in(condition, "condition"))
                .map(Trigger::Condition)
                .unwrap_or_else(|| self.never(definition, "the event's condition is empty: give it one")),
            EventType::Error => Trigger::Error(self.catcher(definition, "error")),
            EventType::Escalation => Trigger::Escalation(self.catcher(definition, "escalation")),
            EventType::Compensation => Trigger::Compensation,
            EventType::Cancel => Trigger::Cancel,
            EventType::Link | EventType::Terminate => return None,
        })
    }

    pub fn thrown(&mut self, place: NodeIx, kind: EventType, definition: Element<'d>) -> Option<Thrown> {
        let thrown = match kind {
            EventType::Message => self.message(definition).map(Thrown::Message),
            EventType::Signal => {
                let payload = mappings::read_passed(self.file, definition, "in").named;
                self.node_mut(place).inputs.extend(payload);
                self.signal_name(definition).map(Thrown::Signal)
            }
            EventType::Error => Some(Thrown::Error(self.thrown_code(definition, "error"))),
            EventType::Escalation => Some(Thrown::Escalation(self.thrown_code(definition, "escalation"))),
            EventType::Compensation => Some(self.read_compensation_throw(place, definition)),
            EventType::Cancel => Some(self.cancel(place)),
            EventType::Terminate => Some(Thrown::Terminate),
            EventType::Timer | EventType::Conditional | EventType::Link => return None,
        };
        if thrown.is_none() && definition.attribute(&format!("{}Ref", kind.word())).is_none() {
            self.file.warn(self.element(place), format!("no {} is named, so none is thrown", kind.word()));
        }
        thrown
    }

    fn never(&self, definition: Element<'d>, lack: &str) -> Trigger {
        self.incomplete(definition, lack, "it never fires");
        Trigger::Condition(Expression::literal(false.into()))
    }

    fn cancel(&self, place: NodeIx) -> Thrown {
        let around = |&place: &NodeIx| (place != ROOT).then(|| self.node(place).scope);
        let is_transaction = |scope| self.as_scope(scope).is_some_and(|scope| scope.transaction);
        if !std::iter::successors(Some(place), around).any(is_transaction) {
            let message = "a cancel end event must lie in a transaction; use an error or terminate end event";
            self.file.error(self.element(place), message);
        }
        Thrown::Cancel
    }

    fn signal_name(&self, definition: Element<'d>) -> Option<Expression> {
        let signal = self.file.reread(self.file.shared(definition, "signalRef", "signal")?)?;
        Some(self.name_or_id(signal))
    }

    /// What a message or signal is known by.
    pub fn name_or_id(&self, shared: Element<'d>) -> Expression {
        let kind = shared.name();
        match shared.attribute("name") {
            Some(name) => self.file.name(shared, &format!("{kind}'s name"), name),
            None => {
                self.file.warn(shared, format!("the {kind} has no name, so its id serves as one"));
                literal(shared.id().unwrap_or_default())
            }
        }
    }

    /// A node that names nothing to wait for can still be reached, by its own id.
    pub fn own_id_as_name(&self, place: NodeIx, holder: Element<'d>, kind: &str) -> Expression {
        let id = &self.node(place).id;
        if holder.attribute(&format!("{kind}Ref")).is_none() {
            let message = format!("no {kind} is named, so this waits for one called {}", quoted(id));
            self.file.warn(self.element(place), message);
        }
        literal(id)
    }

    /// `kind` is `error` or `escalation`, whose attributes are named alike.
    fn code(&self, definition: Element<'d>, kind: &str) -> Option<Expression> {
        let shared = self.file.reread(self.file.shared(definition, &format!("{kind}Ref"), kind)?)?;
        let code = shared.attribute(&format!("{kind}Code"));
        if code.is_none() {
            let message =
                format!("the {kind} has no code: caught, it takes all; thrown, only a catch-all takes it");
            self.file.warn(shared, message);
        }
        Some(self.file.name(shared, "code", code?))
    }

    fn thrown_code(&self, definition: Element<'d>, kind: &str) -> Expression {
        self.code(definition, kind).unwrap_or_else(|| literal(""))
    }

    fn catcher(&self, definition: Element<'d>, kind: &str) -> Catcher {
        let fixed = |code: Expression| match code.constant().and_then(|value| value.as_text()) {
            Some(text) => text.to_owned(),
            None => {
                let written = quoted(code.source());
                self.file.warn(
                    definition,
                    format!("a code to catch is not evaluated: this takes the text {written}"),
                );
                code.source().to_owned()
            }
        };
        let variable = |part: &str| {
            let name = definition.attribute_in(Activiti, &format!("{kind}{part}"))?;
            Some(self.file.variable_name(definition, name))
        };
        Catcher {
            code: self.code(definition, kind).map(fixed),
            code_variable: variable("CodeVariable").or_else(|| variable("VariableName")),
            message_variable: variable("MessageVariable"),
        }
    }
}
