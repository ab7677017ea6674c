//! Finds events that compete for one error, escalation or message.

use std::collections::HashMap;

use super::process::Process;
use crate::definition::{Catch, Kind, NodeIx, ROOT, Trigger};
use crate::report::quoted;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Caught<'p> {
    Error(Option<&'p str>),
    Escalation(Option<&'p str>),
    Message(&'p str),
    Cancel,
}

/// The events that are tried in one step of the search for a catcher.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    BoundariesOf(NodeIx),
    EventSubprocessesOf(NodeIx),
    Starters,
}

impl Process<'_, '_> {
    pub fn check_catchers(&self) {
        let claims: Vec<_> = self.places().flat_map(|place| self.claims(place)).collect();
        let mut firsts = HashMap::new();
        for &(step, caught, place) in &claims {
            let first = *firsts.entry((step, caught)).or_insert(place);
            if first != place {
                self.report_rivals(step, caught, first, place);
            }
        }
        for &(step, caught, boundary) in &claims {
            let (Step::BoundariesOf(activity), Caught::Error(_)) = (step, caught) else { continue };
            let rival = |scope| firsts.get(&(Step::EventSubprocessesOf(scope), caught));
            let (start, winner) = match (rival(activity), rival(self.node(activity).scope)) {
                (Some(&inside), _) => (inside, "the event subprocess"),
                (None, Some(&beside)) if caught != Caught::Error(None) => (beside, "this boundary event"),
                _ => continue,
            };
            let subprocess = quoted(&self.node(self.node(start).scope).id);
            let message = format!(
                "the event subprocess {subprocess} also catches {}; {winner} is nearer, and comes first",
                caught.phrase()
            );
            self.file.warn(self.element(boundary), message);
        }
    }

    fn claims(&self, place: NodeIx) -> Vec<(Step, Caught<'_>, NodeIx)> {
        let node = self.node(place);
        let Kind::Catch(Catch { triggers, attached_to, .. }) = &node.kind else { return Vec::new() };
        let step = match attached_to {
            Some(activity) => Step::BoundariesOf(*activity),
            None if !self.is_start(place) => return Vec::new(),
            None if node.scope == ROOT => Step::Starters,
            None => Step::EventSubprocessesOf(self.node(node.scope).scope),
        };
        let caught = triggers.iter().filter_map(|trigger| match trigger {
            Trigger::Error(catcher) => Some(Caught::Error(catcher.code.as_deref())),
            Trigger::Escalation(catcher) => Some(Caught::Escalation(catcher.code.as_deref())),
            Trigger::Cancel => Some(Caught::Cancel),
            Trigger::Message(message) if attached_to.is_none() => {
                let name = &self.messages[*message as usize].name;
                Some(Caught::Message(
                    name.constant().and_then(|name| name.as_text()).unwrap_or(name.source()),
                ))
            }
            _ => None,
        });
        caught.map(|caught| (step, caught, place)).collect()
    }

    fn report_rivals(&self, step: Step, caught: Caught<'_>, first: NodeIx, second: NodeIx) {
        let rivals = match step {
            Step::BoundariesOf(_) => "two boundary events on one activity",
            Step::EventSubprocessesOf(_) => "two event subprocesses in one scope",
            Step::Starters => "two start nodes",
        };
        let [first_id, second_id] = [first, second].map(|place| quoted(&self.node(place).id));
        let clash = format!("{rivals} catch {}, at {first_id} and {second_id}", caught.phrase());
        if step == Step::Starters || matches!(caught, Caught::Escalation(_)) {
            self.file.warn(self.element(second), format!("{clash}; only one of them takes it"));
        } else {
            self.file.error(self.element(second), format!("{clash}; keep one"));
        }
    }
}

impl Caught<'_> {
    fn phrase(self) -> String {
        match self {
            Caught::Error(Some(code)) => format!("the error code {}", quoted(code)),
            Caught::Error(None) => "all errors".into(),
            Caught::Escalation(Some(code)) => format!("the escalation code {}", quoted(code)),
            Caught::Escalation(None) => "all escalations".into(),
            Caught::Message(name) => format!("the message {}", quoted(name)),
            Caught::Cancel => "its cancellation".into(),
        }
    }
}
