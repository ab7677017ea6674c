//! Guards on how many instances a definition has and how fast they start, and the messages that wait for room.

use std::fmt;

use perdure_journal::{Awaits, DefinitionEvent, DefinitionId, InstanceState, MessageId, Rate, Text};

use crate::index::{prefix, query};
use crate::limits::STEPS_PER_TURN;
use crate::turn::Errand;
use crate::{Fault, Refusal, Turn};

/// The guard that leaves no room.
pub(crate) enum Guard {
    Active(u64),
    Rate {
        rate: Rate,
        room_at_ms: i64,
    },
    /// In bytes.
    StoreSize(u64),
}

impl fmt::Display for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StoreSize(most) => write!(
                f,
                "the store has reached its limit of {most} bytes (max_size); prune it, or raise that"
            ),
            Self::Active(most) => write!(f, "it has reached its max_active of {most} unfinished instances"),
            Self::Rate { rate, .. } => {
                write!(f, "it has reached its max_rate of {} starts in {} ms", rate.starts, rate.period_ms)
            }
        }
    }
}

impl Turn<'_> {
    pub(crate) fn lack_of_room(&mut self, id: DefinitionId) -> Result<Option<Guard>, Fault> {
        let now_ms = self.time.elapsed_ms;
        let definition = self.definition(id)?;
        let (options, recent) = (definition.options(), &definition.recent_starts);
        if let Some(rate) = options.max_rate
            && let Some(oldest) = (recent.len() as u64).checked_sub(rate.starts)
            && let room_at_ms = recent[oldest as usize].saturating_add_unsigned(rate.period_ms)
            && room_at_ms > now_ms
        {
            return Ok(Some(Guard::Rate { rate, room_at_ms }));
        }
        let Some(most) = options.max_active else { return Ok(None) };
        let mut unfinished = 0;
        for state in InstanceState::UNFINISHED {
            unfinished += self.count(&prefix::instances(id, state))?;
        }
        Ok((unfinished >= most).then_some(Guard::Active(most)))
    }

    /// For new work. What running instances call or throw is part of finishing them.
    pub(crate) fn check_space(&self) -> Result<(), Refusal> {
        self.view.exceeded_size().map_or(Ok(()), |most| {
            Err(Refusal::no_room(format!("no new work is taken: {}", Guard::StoreSize(most))))
        })
    }

    pub(crate) fn lack_of_room_or_space(&mut self, id: DefinitionId) -> Result<Option<Guard>, Fault> {
        self.view
            .exceeded_size()
            .map_or_else(|| self.lack_of_room(id), |most| Ok(Some(Guard::StoreSize(most))))
    }

    /// Has the messages that wait for room looked at, once the instances of this turn have come to rest.
    pub(crate) fn plan_admission(&mut self, id: DefinitionId) {
        if !self
            .errands
            .iter()
            .any(|errand| matches!(errand, Errand::Admit { definition, .. } if *definition == id))
        {
            self.errands.push_back(Errand::Admit { definition: id, after: 0 });
        }
    }

    /// For a message that comes into line. A queued one comes back, perhaps behind where admission has got to.
    pub(crate) fn plan_admission_of(&mut self, id: DefinitionId, message: MessageId) {
        self.plan_admission(id);
        for errand in &mut self.errands {
            if let Errand::Admit { definition, after } = errand
                && *definition == id
            {
                *after = (message - 1).min(*after);
            }
        }
    }

    /// Resolves the oldest message that waits for room, if there is room. One at a time, so that each instance
    /// has opened its waiters before the next message is resolved.
    pub(crate) fn admit(&mut self, definition: DefinitionId, after: MessageId) -> Result<(), Fault> {
        let Some(message) = query::next_id(self.index(), &prefix::guarded(definition), after)? else {
            return Ok(());
        };
        let stored = self.definition(definition)?;
        // A disabled definition keeps them until it is enabled.
        if stored.deployed && !stored.enabled {
            return Ok(());
        }
        let (set_ms, options) = (stored.admission_ms, stored.options());
        let has_guard = options.max_active.is_some() || options.max_rate.is_some();
        let claim = self.message(message)?.claims.get(&definition);
        let key = claim.filter(|_| has_guard).and_then(|claim| claim.key.clone());
        // An instance that the turn's end cut short would be joined by messages that it should never have met.
        let reserve = if key.is_some() { STEPS_PER_TURN / 2 } else { 0 };
        let due_ms = if self.steps_left <= reserve {
            Some(self.time.elapsed_ms)
        } else if self.resolve_held(message, definition, true)? {
            self.steps_left = self.steps_left.saturating_sub(1);
            self.errands.extend(key.map(|key| Errand::Overtake { definition, key, after: message }));
            self.errands.push_back(Errand::Admit { definition, after: message });
            return Ok(());
        } else {
            match self.lack_of_room(definition)? {
                Some(Guard::Rate { room_at_ms, .. }) => Some(room_at_ms),
                _ => None,
            }
        };
        if due_ms == set_ms {
            Ok(())
        } else {
            self.emit_definition(definition, DefinitionEvent::AdmissionSet { due_ms })
        }
    }

    /// Resolves the next message in line that has the key of an unfinished instance. It needs no room, and if it
    /// stayed in line it would start a second instance that it would not have started without the guard.
    pub(crate) fn overtake(
        &mut self,
        definition: DefinitionId,
        key: Text,
        after: MessageId,
    ) -> Result<(), Fault> {
        if query::unfinished_with_key(self.index(), definition, &key)?.is_none() {
            return Ok(());
        }
        let starters = self.definition(definition)?.starters.values();
        let names: Vec<_> = starters
            .filter(|starter| starter.awaits == Awaits::Message)
            .filter_map(|starter| starter.name.clone())
            .collect();
        let mut in_line = Vec::new();
        for name in names {
            in_line.extend(query::next_id(
                self.index(),
                &prefix::held(definition, &name, Some(&key)),
                after,
            )?);
        }
        if let Some(message) = in_line.into_iter().min() {
            self.resolve_held(message, definition, false)?;
            self.errands.push_front(Errand::Overtake { definition, key, after: message });
        }
        Ok(())
    }

    /// What follows for a definition when one of its instances has ended.
    pub(crate) fn instance_left(&mut self, id: DefinitionId, version: u32) -> Result<(), Fault> {
        let definition = self.definition(id)?;
        let is_current = definition.deployed && version == definition.latest();
        let may_hold = !is_current && !definition.version(version).catches.is_empty();
        if definition.options().max_active.is_some() {
            self.plan_admission(id);
        }
        if may_hold && !self.versions_at_work(id)?.contains(&version) {
            self.release_uncaught(id)?;
        }
        Ok(())
    }

    /// The versions that have unfinished instances.
    pub(crate) fn versions_at_work(&mut self, id: DefinitionId) -> Result<Vec<u32>, Fault> {
        let mut versions = Vec::new();
        for state in InstanceState::UNFINISHED {
            versions.extend(
                query::groups(self.index(), &prefix::instances(id, state), 1)?
                    .iter()
                    .map(|group| group.last() as u32),
            );
        }
        Ok(versions)
    }
}
