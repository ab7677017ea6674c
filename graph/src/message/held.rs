//! The life of a kept message: taken, resolved again, released or expired.

use std::collections::BTreeSet;

use perdure_journal::{
    DefinitionId, InstanceEvent, InstanceId, MessageEvent, MessageId, Standing, Text, Variables,
};

use super::Claim;
use super::route::{Addressed, Route};
use crate::index::{Key, prefix, query};
use crate::turn::Errand;
use crate::{Effect, Fault, Locals, Tally, Turn};

impl Turn<'_> {
    /// Keeps a message for a definition whose route does not take it now.
    pub(super) fn keep_for(
        &mut self,
        id: MessageId,
        definition: DefinitionId,
        key: Option<Text>,
        route: Route,
    ) -> Result<(), Fault> {
        let message = self.message(id)?;
        let (name, has_expired, claim) =
            (message.name.clone(), message.expires_ms.is_none(), message.claims.get(&definition).cloned());
        let standing = match route {
            Route::Deliver(_) | Route::Start { .. } => return Ok(()),
            Route::Join(instance) => {
                if has_expired {
                    self.emit_message(id, MessageEvent::Renewed {})?;
                }
                self.run(instance)?.emit(InstanceEvent::MessageJoined { message: id, name });
                Standing::Joined
            }
            Route::Guard => Standing::Guarded,
            Route::Nowhere if has_expired || self.catching_version(definition, &name)?.is_none() => {
                return self.let_go(id, MessageEvent::Released { definition });
            }
            Route::Nowhere => Standing::Pending,
        };
        if claim == Some(Claim { standing, key: key.clone() }) {
            return Ok(());
        }
        if standing == Standing::Guarded {
            self.plan_admission_of(definition, id);
        }
        self.held_cursors.clear();
        self.emit_message(id, MessageEvent::Claimed { definition, standing, key })
    }

    /// A definition's claim, unless the message's time has run out and its timer is yet to say so.
    pub(crate) fn live_claim(
        &mut self,
        id: MessageId,
        definition: DefinitionId,
    ) -> Result<Option<Claim>, Fault> {
        let now_ms = self.time.elapsed_ms;
        let message = self.message(id)?;
        if message.is_kept && message.expires_ms.is_some_and(|at| at <= now_ms) {
            self.expire(id)?;
        }
        Ok(self.message(id)?.claims.get(&definition).cloned())
    }

    /// The first of the messages under a prefix.
    pub(crate) fn oldest_held(&mut self, prefix: Key) -> Result<Option<MessageId>, Fault> {
        let after = self.held_cursors.get(&prefix).copied().unwrap_or(0);
        let oldest = query::next_id(self.index(), &prefix, after)?;
        if let Some(oldest) = oldest {
            self.held_cursors.insert(prefix, oldest - 1);
        }
        Ok(oldest)
    }

    /// Gives its name and variables.
    pub(crate) fn take_held(
        &mut self,
        id: MessageId,
        definition: DefinitionId,
        instance: InstanceId,
    ) -> Result<(Text, Variables), Fault> {
        self.let_go(id, MessageEvent::Taken { definition, instance })?;
        let message = self.message(id)?;
        Ok((message.name.clone(), message.variables.clone()))
    }

    /// Resolves a kept message again for one definition. False if it must wait for room.
    pub(crate) fn resolve_held(
        &mut self,
        id: MessageId,
        definition: DefinitionId,
        first_in_line: bool,
    ) -> Result<bool, Fault> {
        let Some(Claim { key, .. }) = self.live_claim(id, definition)? else { return Ok(true) };
        let message = self.message(id)?;
        let (name, variables, streak) = (message.name.clone(), message.variables.clone(), message.streak);
        self.streak = streak;
        let addressed =
            Addressed { definition, name: &name, key: key.clone(), variables: &variables, held: Some(id) };
        let route = match self.route(&addressed, first_in_line)? {
            // What this turn has no steps left for waits in line for the next.
            Route::Start { .. } if self.steps_left == 0 => Route::Guard,
            route => route,
        };
        match self.hand_over(addressed, route)? {
            Some(instance) => self.let_go(id, MessageEvent::Taken { definition, instance })?,
            None => self.keep_for(id, definition, key, route)?,
        }
        Ok(route != Route::Guard)
    }

    pub(crate) fn expire(&mut self, id: MessageId) -> Result<(), Fault> {
        self.emit_message(id, MessageEvent::Expired {})?;
        for (definition, claim) in self.message(id)?.claims.clone() {
            match claim.standing {
                Standing::Pending => self.emit_message(id, MessageEvent::Released { definition })?,
                Standing::Joined => {
                    self.drop_joined(id, definition, claim.key.as_deref().unwrap_or_default(), true)?
                }
                Standing::Guarded => {}
            }
        }
        self.forget_if_done(id)
    }

    /// The instance with this key is ending: what has joined it is dropped or, if queued, resolved again.
    pub(crate) fn release_joined(&mut self, definition: DefinitionId, key: Text) -> Result<(), Fault> {
        for row in query::all(self.index(), &prefix::joined_until_end(definition, &key, false))? {
            self.drop_joined(row.last(), definition, &key, false)?;
        }
        if query::first(self.index(), &prefix::joined_until_end(definition, &key, true))?.is_some() {
            self.errands.push_back(Errand::Dequeue { definition, key, after: 0 });
        }
        Ok(())
    }

    /// Resolves queued messages in order until one has started the next instance, which the rest then have joined.
    pub(crate) fn dequeue(
        &mut self,
        definition: DefinitionId,
        key: Text,
        after: MessageId,
    ) -> Result<(), Fault> {
        if query::unfinished_with_key(self.index(), definition, &key)?.is_none()
            && let Some(message) =
                query::next_id(self.index(), &prefix::joined_until_end(definition, &key, true), after)?
        {
            self.resolve_held(message, definition, false)?;
            self.errands.push_back(Errand::Dequeue { definition, key, after: message });
        }
        Ok(())
    }

    /// Resolves held messages in order, for as long as something has a use for them.
    pub(crate) fn unblock(
        &mut self,
        definition: DefinitionId,
        name: Text,
        key: Text,
        after: MessageId,
    ) -> Result<(), Fault> {
        let held = prefix::held(definition, &name, Some(&key));
        let Some(message) = query::next_id(self.index(), &held, after)? else { return Ok(()) };
        let is_pending =
            |claim: Option<Claim>| claim.is_some_and(|claim| claim.standing == Standing::Pending);
        if is_pending(self.live_claim(message, definition)?) {
            self.resolve_held(message, definition, false)?;
            self.steps_left = self.steps_left.saturating_sub(1);
        }
        if !is_pending(self.live_claim(message, definition)?) {
            self.errands.push_back(Errand::Unblock { definition, name, key, after: message });
        }
        Ok(())
    }

    fn drop_joined(
        &mut self,
        id: MessageId,
        definition: DefinitionId,
        key: &str,
        expired: bool,
    ) -> Result<(), Fault> {
        if let Some(instance) = query::unfinished_with_key(self.index(), definition, key)? {
            let name = self.message(id)?.name.clone();
            self.run(instance)?.emit(InstanceEvent::MessageDropped { message: id, expired, name });
        }
        self.effects.push(Effect::Tally(Tally::MessageDropped));
        self.let_go(id, MessageEvent::Dropped { definition })
    }

    /// After a definition has changed: claims what it can catch now, puts in line what would start it, and
    /// releases the rest.
    pub(crate) fn review_held(&mut self, definition: DefinitionId) -> Result<(), Fault> {
        let latest = self.definition(definition)?.latest();
        self.review_held_for(definition, latest)
    }

    pub(crate) fn review_held_for(&mut self, definition: DefinitionId, version: u32) -> Result<(), Fault> {
        let stored = self.definition(definition)?;
        let names = if stored.deployed { stored.version(version).catches.clone() } else { Vec::new() };
        let mut messages = BTreeSet::new();
        for name in names {
            let prefix = if name.is_empty() { prefix::messages() } else { prefix::messages().text(&name) };
            messages.extend(query::all(self.index(), &prefix)?.iter().map(|row| row.last()));
        }
        for id in messages {
            let standing = self.live_claim(id, definition)?.map(|claim| claim.standing);
            let message = self.message(id)?;
            if message.expires_ms.is_none()
                || message.settled.contains(&definition)
                || standing.is_some_and(|standing| standing != Standing::Pending)
            {
                continue;
            }
            let (name, variables) = (message.name.clone(), Locals::from(message.variables.clone()));
            let key = match message.key.clone() {
                Some(key) => Some(key),
                None => self.derive_key(definition, version, &name, &variables)?,
            };
            let starts = self.definition(definition)?.message_starter(&name).is_some();
            self.keep_for(id, definition, key, if starts { Route::Guard } else { Route::Nowhere })?;
        }
        self.plan_admission(definition);
        self.release_uncaught(definition)
    }

    /// Lets go of the messages that a definition no longer has a node to catch.
    pub(crate) fn release_uncaught(&mut self, definition: DefinitionId) -> Result<(), Fault> {
        let names: BTreeSet<Text> = self
            .definition(definition)?
            .versions
            .iter()
            .flat_map(|version| version.catches.clone())
            .collect();
        for name in names {
            if self.catching_version(definition, &name)?.is_none() {
                for row in query::all(self.index(), &prefix::held(definition, &name, None))? {
                    self.let_go(row.last(), MessageEvent::Released { definition })?;
                }
            }
        }
        Ok(())
    }

    /// Ends one definition's claim.
    fn let_go(&mut self, id: MessageId, event: MessageEvent) -> Result<(), Fault> {
        self.emit_message(id, event)?;
        self.forget_if_done(id)
    }

    /// One that no definition has had stays until it expires, for those that may yet be deployed.
    pub(super) fn forget_if_done(&mut self, id: MessageId) -> Result<(), Fault> {
        let message = self.message(id)?;
        if !message.settled.is_empty() {
            let pending = message.claims.iter().filter(|(_, claim)| claim.standing == Standing::Pending);
            let (name, pending): (_, Vec<_>) =
                (message.name.clone(), pending.map(|(definition, _)| *definition).collect());
            for definition in pending {
                // It only might have caught it, by a name that is yet to be computed.
                if !self.definition(definition)?.versions.iter().any(|version| version.names(&name)) {
                    self.emit_message(id, MessageEvent::Released { definition })?;
                }
            }
        }
        let message = self.message(id)?;
        if message.is_kept
            && message.claims.is_empty()
            && (!message.settled.is_empty() || message.expires_ms.is_none())
        {
            if message.settled.is_empty() {
                self.effects.push(Effect::Tally(Tally::MessageDropped));
            }
            self.emit_message(id, MessageEvent::Gone {})?;
        }
        Ok(())
    }
}
