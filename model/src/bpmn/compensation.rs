//! Finds what undoes each activity.

use super::process::Process;
use super::vocabulary::Role;
use crate::definition::{Catch, Kind, NodeIx, ROOT, Thrown, Trigger};
use crate::report::quoted;
use crate::xml::Element;

impl<'d> Process<'_, 'd> {
    pub fn read_compensation_throw(&self, place: NodeIx, definition: Element<'d>) -> Thrown {
        let file = self.file;
        if !file.flag(definition, "waitForCompletion", true) {
            file.warn(definition, "`waitForCompletion` is ignored: the event always waits for the handlers");
        }
        let own = self.node(place).scope;
        let outer = if self.is_event_subprocess(own) { self.node(own).scope } else { own };
        let in_reach = |activity: Element<'d>| {
            Role::of(activity).is_activity()
                && self.place_of(activity).is_some_and(|at| [own, outer].contains(&self.node(at).scope))
        };
        let expected = "an activity in this scope, or in the one round this event subprocess";
        let activity = definition
            .attribute("activityRef")
            .and_then(|reference| file.resolve(definition, "activityRef", reference, expected, in_reach));
        Thrown::Compensation { activity: activity.and_then(|activity| self.place_of(activity)) }
    }

    pub fn catches_compensation(&self, place: NodeIx) -> bool {
        let Kind::Catch(catch) = &self.node(place).kind else { return false };
        matches!(catch.triggers[..], [Trigger::Compensation])
    }

    pub fn is_for_compensation(&self, place: NodeIx) -> bool {
        let element = self.element(place);
        Role::of(element).is_activity() && self.file.flag(element, "isForCompensation", false)
    }

    pub fn join_compensation(&mut self) {
        for place in self.places() {
            let element = self.element(place);
            if self.is_for_compensation(place) && self.file.associated(element).is_empty() {
                self.refuse_dangling(element);
            }
            if !self.catches_compensation(place) {
                continue;
            }
            let node = self.node(place);
            if let Kind::Catch(Catch { attached_to: Some(activity), .. }) = node.kind {
                self.join_boundary(place, activity);
            } else if node.element == "startEvent" {
                let (handler, undone) = (node.scope, self.node(node.scope).scope);
                if undone == ROOT {
                    let message = "this never runs: only a subprocess is compensated, not a whole process";
                    self.file.warn(self.element(handler), message);
                }
                self.set_handler(undone, handler, place);
            }
        }
    }

    fn join_boundary(&mut self, boundary: NodeIx, activity: NodeIx) {
        let (file, element) = (self.file, self.element(boundary));
        let mut ends = file.associated(element).iter().filter(|&&end| Role::of(end).is_activity()).peekable();
        if ends.peek().is_none() && !self.refuse_dangling(element) {
            file.warn(element, "the event is ignored: no association joins it to a compensation activity");
        }
        for &end in ends {
            let fits = |&handler: &NodeIx| {
                let node = self.node(handler);
                handler != activity
                    && node.scope == self.node(activity).scope
                    && node.incoming.is_empty()
                    && node.outgoing.is_empty()
                    && !self.is_event_subprocess(handler)
            };
            match self.place_of(end).filter(fits) {
                Some(handler) => self.set_handler(activity, handler, boundary),
                None => {
                    let message = format!(
                        "a compensation handler must be another activity in the same scope, with no sequence \
                         flows, and {} is not",
                        quoted(end.id().unwrap_or_default())
                    );
                    file.error(element, message);
                }
            }
        }
    }

    /// Other associations have no behaviour, but without this one a handler is lost. Says whether there is one.
    fn refuse_dangling(&self, element: Element<'d>) -> bool {
        let Some(id) = self.file.dangling_association(element) else { return false };
        self.file
            .error(element, format!("its association refers to {}, and no element has that id", quoted(id)));
        true
    }

    fn set_handler(&mut self, activity: NodeIx, handler: NodeIx, event: NodeIx) {
        let first = *self.node_mut(activity).compensation_handler.get_or_insert(handler);
        if first != handler {
            let [activity, first, second] =
                [activity, first, handler].map(|place| quoted(&self.node(place).id));
            let message = format!("{activity} has two compensation handlers, {first} and {second}; keep one");
            self.file.error(self.element(event), message);
        }
    }
}
