//! The one hub that opens, fires and closes an instance's waiters.

use std::collections::BTreeMap;

use perdure_journal::{
    Awaits, IncidentKind, InstanceEvent, MessageId, NodeIx, Text, TokenId, Variables, WaiterId,
};
use perdure_model::{Catch, Message, Timer, Trigger};

use super::{Run, Site, StepResult, Stop, timer_text};
use crate::pipeline::body;
use crate::timers::{first_occurrence, next_occurrence};
use crate::{Fault, Waiter};

/// A waiter that has been worked out and is not open yet.
pub(crate) struct Arming {
    pub node: NodeIx,
    pub trigger: u32,
    pub awaits: Awaits,
    pub persistent: bool,
    pub name: Option<Text>,
    pub key: Option<Text>,
}

impl Run<'_, '_> {
    /// The waiters of a catching node. Errors, escalations and the like need none: a throw looks for its catcher.
    pub fn plan_waiters(&mut self, node: NodeIx, site: Site) -> StepResult<Vec<Arming>> {
        let template = self.template.clone();
        let Some(catch) = template.catch(node) else { return Ok(Vec::new()) };
        // A timer that has run out could never again be one of all.
        let fires_once =
            catch.needs_all && catch.triggers.iter().any(|trigger| matches!(trigger, Trigger::Timer(_)));
        let persistent = !catch.interrupting && !fires_once;
        let mut armings = Vec::new();
        for (trigger, awaited) in (0..).zip(&catch.triggers) {
            let (awaits, name, key) = match awaited {
                Trigger::Message(message) => {
                    let (name, key) = self.name_and_key(template.model.message(*message), site)?;
                    (Awaits::Message, Some(name), key)
                }
                Trigger::Signal(name) => {
                    (Awaits::Signal, Some(self.name(name, site, "a signal's name")?), None)
                }
                Trigger::Timer(timer) => match self.plan_timer(timer, site)? {
                    Some((awaits, cycle)) => (awaits, cycle, None),
                    None => continue,
                },
                Trigger::Condition(condition) => {
                    self.condition_holds(condition, site)?;
                    (Awaits::Condition, None, None)
                }
                Trigger::Error(_) | Trigger::Escalation(_) | Trigger::Cancel | Trigger::Compensation => {
                    continue;
                }
            };
            armings.push(Arming { node, trigger, awaits, persistent, name, key });
        }
        Ok(armings)
    }

    /// Of a message that a node catches or throws.
    pub fn name_and_key(&mut self, message: &Message, site: Site) -> StepResult<(Text, Option<Text>)> {
        let name = self.name(&message.name, site, "a message's name")?;
        let key =
            message.subscription.as_ref().map(|key| self.key(key, site, "a message's key")).transpose()?;
        Ok((name, key.filter(|key| !key.is_empty()).or_else(|| self.instance().key.clone())))
    }

    fn plan_timer(&mut self, timer: &Timer, site: Site) -> StepResult<Option<(Awaits, Option<Text>)>> {
        let text =
            self.evaluate_as(&timer.text, site, ("a timer", "a date, a duration or a cycle"), timer_text)?;
        let text = self.within_limit("a timer", text)?;
        let first = first_occurrence(timer.form, &text, self.turn.schedule_time).map_err(|cause| {
            Stop::Incident(IncidentKind::Expression, format!("the timer cannot be set: {cause}"))
        })?;
        Ok(first.map(|(first, cycle)| (Awaits::Timer(first), cycle)))
    }

    pub fn open_waiters(&mut self, token: TokenId, armings: Vec<Arming>) {
        for Arming { node, trigger, awaits, persistent, name, key } in armings {
            self.emit(InstanceEvent::WaiterOpened { token, node, trigger, awaits, persistent, name, key });
        }
    }

    pub fn close_waiters(&mut self, token: TokenId) {
        self.close_where(token, |_| true);
    }

    /// Closes all but those of its boundary events. A gate's time limits outlast the job that finds its actors.
    pub fn close_inner_waiters(&mut self, id: TokenId) {
        let token = self.token(id);
        if !token.waiters.is_empty() && !token.is_asking() {
            self.close_where(id, |catch| catch.attached_to.is_none());
        }
    }

    fn close_where(&mut self, token: TokenId, closes: impl Fn(&Catch) -> bool) {
        for waiter in self.token(token).waiters.clone() {
            if self.template.catch(self.instance().waiters[&waiter].node).is_none_or(&closes) {
                self.emit(InstanceEvent::WaiterClosed { waiter });
            }
        }
    }

    /// Every node that waits for the message reacts once, with its oldest token.
    pub fn deliver(
        &mut self,
        name: &Text,
        key: Option<&Text>,
        variables: &Variables,
        held: Option<MessageId>,
    ) -> Result<(), Fault> {
        let instance = self.instance();
        let mut oldest = BTreeMap::<NodeIx, WaiterId>::new();
        for key in [None].into_iter().chain(key.cloned().map(Some)) {
            let mut from = 0;
            while let Some((node, waiter)) = instance.next_message_waiter(name, &key, from) {
                oldest.entry(node).and_modify(|other| *other = waiter.min(*other)).or_insert(waiter);
                from = node + 1;
            }
        }
        self.fire_all(oldest.into_values().collect(), variables, held)
    }

    /// Outermost scope first, a boundary event before its activity, and none that is cancelled on the way.
    pub fn fire_all(
        &mut self,
        mut waiters: Vec<WaiterId>,
        variables: &Variables,
        held: Option<MessageId>,
    ) -> Result<(), Fault> {
        waiters.retain(|waiter| self.instance().waiters.contains_key(waiter));
        waiters.sort_by_cached_key(|id| {
            let Waiter { token, node, .. } = self.instance().waiters[id];
            let depth = self.instance().chain(token).count();
            let is_boundary = self.template.catch(node).is_some_and(|catch| catch.attached_to.is_some());
            match self.template.scope(self.token(token).node) {
                _ if is_boundary => (depth, 1, *id),
                // An event subprocess lies inside its owner, and comes before all else there.
                Some(_) => (depth + 1, 0, *id),
                None => (depth, 2, *id),
            }
        });
        for waiter in waiters {
            if self.instance().waiters.contains_key(&waiter) {
                self.fire(waiter, variables.clone(), held)?;
            }
        }
        Ok(())
    }

    pub fn fire(
        &mut self,
        id: WaiterId,
        mut variables: Variables,
        message: Option<MessageId>,
    ) -> Result<(), Fault> {
        let Waiter { token, node, trigger, awaits, persistent, ref name, .. } = self.instance().waiters[&id];
        let next = match awaits {
            Awaits::Timer(fired) if persistent => {
                Some(next_occurrence(name.as_ref(), fired, self.turn.time)?)
            }
            _ => None,
        };
        let siblings = self.instance().siblings_of(id);
        if self.template.catch(node).is_some_and(|catch| catch.needs_all) {
            let others = siblings.iter().filter(|other| **other != id);
            let Some(brought) =
                others.map(|other| self.instance().waiters[other].primed.clone()).collect::<Option<Vec<_>>>()
            else {
                self.emit(InstanceEvent::WaiterPrimed { waiter: id, message, variables });
                return Ok(());
            };
            variables = [brought.concat(), variables].concat();
        }
        self.emit(InstanceEvent::WaiterFired { waiter: id, message });
        match next {
            Some(Some(next)) => self.emit(InstanceEvent::WaiterRearmed { waiter: id, next }),
            Some(None) => self.emit(InstanceEvent::WaiterClosed { waiter: id }),
            None if persistent => {}
            None => siblings.into_iter().for_each(|waiter| self.emit(InstanceEvent::WaiterClosed { waiter })),
        }
        match self.instance().progress {
            Some(_) => body::react(self, token, trigger, awaits, &variables),
            None => self.react(token, node, variables),
        }
    }
}
