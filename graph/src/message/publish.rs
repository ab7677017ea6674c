//! Publishing: each definition resolves the message by itself, and what is left of it is kept.

use perdure_journal::{Answer, DefinitionId, InstanceId, MessageEvent, Outcome, Stream, Text};

use super::route::{Addressed, Route};
use crate::index::prefix;
use crate::limits::DEFAULT_TTL_MS;
use crate::{Effect, Error, Fault, Locals, Publish, Refusal, Tally, Turn};

/// Where each definition sends a message. All of it is worked out before any of it is done.
struct Plan(Vec<(DefinitionId, Option<Text>, Route)>);

impl Plan {
    fn keeps(&self, message: &Publish) -> bool {
        let lives = message.ttl_ms != Some(0);
        let keeps = |(_, _, route): &(_, _, Route)| match route {
            Route::Deliver(_) | Route::Start { .. } => false,
            Route::Join(_) | Route::Guard => true,
            Route::Nowhere => lives,
        };
        self.0.iter().any(keeps) || self.0.is_empty() && lives
    }
}

impl Turn<'_> {
    pub(crate) fn publish(&mut self, mut message: Publish) -> Result<Answer, Error> {
        if message.name.is_empty() {
            return Err(Refusal::invalid("a message needs a name".into()).into());
        }
        message.key = message.key.filter(|key| !key.is_empty());
        let (plan, ttl_ms) = (self.plan(&message)?, message.ttl_ms.unwrap_or(DEFAULT_TTL_MS));
        let key =
            message.key.as_deref().or_else(|| plan.0.iter().find_map(|(_, derived, _)| derived.as_deref()));
        let receipt_for = |key: Option<&str>| {
            let id = message.id.as_deref().filter(|id| !id.is_empty())?;
            Some(self.receipt_id(&["message", &message.name, key.unwrap_or_default(), id]))
        };
        // It may have been seen before any definition could derive its key.
        let (id, underived) = (receipt_for(key), receipt_for(message.key.as_deref()));
        for id in id.into_iter().chain(underived.filter(|underived| Some(*underived) != id)) {
            if self.receipt(id)?.is_some() {
                return Ok(Answer::Published { outcome: Outcome::Duplicate, instances: Vec::new() });
            }
        }
        self.check_room(&message, &plan)?;
        if plan.keeps(&message) || plan.0.iter().any(|(_, _, route)| matches!(route, Route::Start { .. })) {
            self.check_space()?;
        }
        let answer = self.carry_out(message, plan, None)?;
        if let Some(id) = id.filter(|_| ttl_ms > 0) {
            self.issue_receipt(id, ttl_ms, Answer::Done)?;
        }
        Ok(answer)
    }

    pub(crate) fn check_publish(&mut self, message: &Publish) -> Result<(), Error> {
        let plan = self.plan(message)?;
        self.check_room(message, &plan)
    }

    /// Refuses a message that would be held when there is no room for it.
    fn check_room(&mut self, message: &Publish, plan: &Plan) -> Result<(), Error> {
        let limit = self.limits.held_messages;
        // No more can be held than ever were, which spares most stores the count.
        if plan.keeps(message) && self.counters.message >= limit && self.count(&prefix::messages())? >= limit
        {
            let text = format!(
                "`{}` would be held, and the store has reached its limit of {limit} (held_messages)",
                message.name
            );
            return Err(Refusal::no_room(text).into());
        }
        Ok(())
    }

    /// Publishes a thrown message, which has been checked.
    pub(crate) fn send(&mut self, message: Publish, thrower: InstanceId) -> Result<Answer, Fault> {
        let plan = self.plan(&message)?;
        self.carry_out(message, plan, Some(thrower))
    }

    fn plan(&mut self, message: &Publish) -> Result<Plan, Fault> {
        let Publish { name, key, variables, .. } = message;
        let locals = Locals::from(if key.is_none() { variables.clone() } else { Vec::new() });
        let (mut routes, mut naming) = (Vec::new(), Vec::new());
        for (definition, version) in self.catchers(name)? {
            let key = match key {
                Some(_) => key.clone(),
                None => self.derive_key(definition, version, name, &locals)?,
            };
            let addressed = Addressed { definition, name, key, variables, held: None };
            let route = self.route(&addressed, false)?;
            naming.extend(self.definition(definition)?.version(version).names(name).then_some(definition));
            routes.push((definition, addressed.key, route));
        }
        // A definition that does not name the message has no claim on one that another takes.
        if routes.iter().any(|(_, _, route)| *route != Route::Nowhere) {
            routes.retain(|(definition, _, route)| *route != Route::Nowhere || naming.contains(definition));
        }
        Ok(Plan(routes))
    }

    fn carry_out(
        &mut self,
        message: Publish,
        plan: Plan,
        thrower: Option<InstanceId>,
    ) -> Result<Answer, Fault> {
        let is_kept = plan.keeps(&message);
        let Publish { name, key, ttl_ms, queue, variables, .. } = message;
        let kept = is_kept.then_some(self.counters.message + 1);
        if let Some(id) = kept {
            self.counters.message = id;
            self.create(Stream::Message(id), None);
            let ttl_ms = ttl_ms.unwrap_or(DEFAULT_TTL_MS);
            self.emit_message(
                id,
                MessageEvent::Held {
                    ttl_ms,
                    queue,
                    streak: self.streak,
                    thrower,
                    name: name.clone(),
                    key,
                    variables: variables.clone(),
                },
            )?;
            // Before any delivery, since a waiter that one opens, or an instance that it ends, must find the claims.
            for (definition, key, route) in &plan.0 {
                self.keep_for(id, *definition, key.clone(), *route)?;
            }
        }
        let mut outcome = if is_kept { Outcome::Held } else { Outcome::Dropped };
        let mut instances = Vec::new();
        for (definition, key, route) in plan.0 {
            let taker = self.hand_over(
                Addressed { definition, name: &name, key, variables: &variables, held: None },
                route,
            )?;
            if let (Some(id), Some(instance)) = (kept, taker) {
                self.emit_message(id, MessageEvent::Taken { definition, instance })?;
            }
            let (reported, instance) = match route {
                Route::Start { .. } => (Outcome::Started, taker),
                Route::Deliver(_) => (Outcome::Delivered, taker),
                Route::Join(instance) => (Outcome::Joined, Some(instance)),
                Route::Guard | Route::Nowhere => continue,
            };
            outcome = outcome.min(reported);
            instances.extend(instance);
        }
        if let Some(id) = kept {
            self.forget_if_done(id)?;
        }
        if outcome == Outcome::Dropped {
            self.effects.push(Effect::Tally(Tally::MessageDropped));
        }
        Ok(Answer::Published { outcome, instances })
    }
}
