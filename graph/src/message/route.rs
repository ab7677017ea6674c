//! Correlation: which definitions a message concerns, by what key each knows it, and where each sends it.

use std::collections::BTreeSet;

use perdure_expr::Value;
use perdure_journal::{Cause, DefinitionId, InstanceId, MessageId, NodeIx, Text, Variables};

use crate::index::{prefix, query};
use crate::run::{NewInstance, evaluate_alone, key_text};
use crate::{Fault, Locals, Turn};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    Deliver(InstanceId),
    Start {
        node: NodeIx,
        trigger: u32,
    },
    Join(InstanceId),
    /// It would start an instance, but must wait for room or for older messages that do.
    Guard,
    Nowhere,
}

/// A message as one definition sees it.
pub(super) struct Addressed<'m> {
    pub definition: DefinitionId,
    pub name: &'m Text,
    pub key: Option<Text>,
    pub variables: &'m Variables,
    pub held: Option<MessageId>,
}

impl Turn<'_> {
    /// Each definition that has a node to catch the message, with the newest version that does.
    pub(super) fn catchers(&mut self, name: &str) -> Result<Vec<(DefinitionId, u32)>, Fault> {
        let mut definitions = BTreeSet::new();
        for name in [name, ""] {
            definitions.extend(
                query::all(self.index(), &prefix::catchers(name))?
                    .iter()
                    .map(|row| row.last() as DefinitionId),
            );
        }
        let mut catchers = Vec::new();
        for definition in definitions {
            catchers.extend(self.catching_version(definition, name)?.map(|version| (definition, version)));
        }
        Ok(catchers)
    }

    /// The deployed latest version or else one with unfinished instances, if it has a node to catch the message.
    pub(super) fn catching_version(&mut self, id: DefinitionId, name: &str) -> Result<Option<u32>, Fault> {
        let definition = self.definition(id)?;
        if definition.deployed && definition.version(definition.latest()).may_catch(name) {
            return Ok(Some(definition.latest()));
        }
        let at_work = self.versions_at_work(id)?;
        let definition = self.definition(id)?;
        Ok(at_work.into_iter().filter(|version| definition.version(*version).may_catch(name)).max())
    }

    /// The key of a message that was published with none. If `version` finds none, those that still have instances
    /// try, the newest first.
    pub(super) fn derive_key(
        &mut self,
        definition: DefinitionId,
        version: u32,
        name: &str,
        variables: &Locals,
    ) -> Result<Option<Text>, Fault> {
        let mut key = self.key_in(definition, version, name, variables)?;
        if key.is_none() && self.definition(definition)?.latest() > 1 {
            let mut others: BTreeSet<_> = self.versions_at_work(definition)?.into_iter().collect();
            others.remove(&version);
            while let (None, Some(other)) = (&key, others.pop_last()) {
                key = self.key_in(definition, other, name, variables)?;
            }
        }
        Ok(key)
    }

    /// By correlation properties, else by a subscription.
    fn key_in(
        &mut self,
        definition: DefinitionId,
        version: u32,
        name: &str,
        variables: &Locals,
    ) -> Result<Option<Text>, Fault> {
        let template = self.view.template(definition, version)?;
        let mut messages =
            template.caught_messages().filter(|(caught, _)| caught.is_none_or(|caught| caught == name));
        let limit = self.limits.name_bytes;
        let is_key = |key: &Text| (1..=limit).contains(&key.len());
        Ok(messages.find_map(|(_, message)| {
            let mut part = |path| key_text(&evaluate_alone(self, path, variables)?);
            let by_properties = match &message.properties[..] {
                [] => None,
                [only] => part(only),
                paths => {
                    let parts =
                        paths.iter().map(|path| part(path).map(Value::Text)).collect::<Option<Vec<_>>>();
                    parts.map(|parts| Value::from(parts).to_json().into())
                }
            };
            by_properties.filter(is_key).or_else(|| part(message.subscription.as_ref()?).filter(is_key))
        }))
    }

    /// The first rule that applies. Only the message that is `first_in_line` may pass those that wait for room.
    pub(super) fn route(&mut self, message: &Addressed, first_in_line: bool) -> Result<Route, Fault> {
        let (definition, name, key) = (message.definition, message.name, message.key.as_deref());
        for key in key.map(Some).into_iter().chain([None]) {
            if let Some(row) = query::first(self.index(), &prefix::message_waiters(definition, name, key))? {
                let [instance, _waiter] = row.tail();
                return Ok(Route::Deliver(instance));
            }
            if let Some(key) = key
                && query::first(self.index(), &prefix::halted_waiters(definition, name, key))?.is_some()
            {
                return Ok(Route::Nowhere);
            }
        }
        let Some(starter) = self.definition(definition)?.message_starter(name) else {
            return Ok(Route::Nowhere);
        };
        let start = Route::Start { node: starter.node, trigger: starter.trigger };
        if let Some(key) = key
            && let Some(instance) = query::unfinished_with_key(self.index(), definition, key)?
        {
            return Ok(Route::Join(instance));
        }
        let is_behind = !first_in_line && query::first(self.index(), &prefix::guarded(definition))?.is_some();
        Ok(if is_behind || self.lack_of_room(definition)?.is_some() { Route::Guard } else { start })
    }

    /// Delivers a message or starts its instance, if that is its route. Gives the instance that took it.
    pub(super) fn hand_over(
        &mut self,
        message: Addressed,
        route: Route,
    ) -> Result<Option<InstanceId>, Fault> {
        let Addressed { definition, name, key, variables, held } = message;
        match route {
            Route::Deliver(instance) => {
                self.run(instance)?.deliver(name, key.as_ref(), variables, held).map(|()| Some(instance))
            }
            Route::Start { node, trigger } => {
                let cause = Cause::Starter { node, trigger, message: held };
                self.create_instance(NewInstance {
                    definition,
                    cause,
                    key,
                    at: Some(node),
                    variables: variables.clone(),
                })
                .map(Some)
            }
            Route::Join(_) | Route::Guard | Route::Nowhere => Ok(None),
        }
    }
}
