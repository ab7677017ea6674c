//! What deciding sees: the overlay, and the states and templates that are cached over it.

use std::sync::Arc;

use foldhash::HashMap;
use perdure_graph::index::{Key, Place, query};
use perdure_graph::{Fault, Horizon, Index, Instance, Offer, Past, State, Template, View};
use perdure_journal::{DefinitionId, InstanceId, Link, Position, Pruned, StoreState, Stream, Text, WorkId};
use perdure_recovery::Growth;
use perdure_recovery::{Loaded, Removal, deployment, erase, fault_of, load, past, prune, replay_whole};
use perdure_store::Snapshot;

use crate::Dispatch;
use crate::cache::Cache;
use crate::overlay::Overlay;

const QUICKLY_REPLAYED_BYTES: u64 = 4096;

pub(crate) struct Staged {
    pub overlay: Overlay,
    pub dispatch: Dispatch,
    states: Cache<Stream, Cached>,
    templates: Templates,
    /// Each start asks for one.
    definition_ids: HashMap<Text, DefinitionId>,
    /// By the current command.
    checked_out: Vec<Stream>,
    added_templates: Vec<(DefinitionId, u32)>,
    /// The states that are cached only until the commit.
    passing: Vec<Stream>,
    /// What the current command erases or prunes.
    removal: Removal,
    pub exceeded_size: Option<u64>,
}

struct Cached {
    /// None while it is checked out.
    state: Option<State>,
    last: Link,
    growth: Growth,
}

struct Templates(Cache<(DefinitionId, u32), Arc<Template>>);

impl Templates {
    fn get(
        &mut self,
        overlay: &Overlay,
        definition: DefinitionId,
        version: u32,
    ) -> Result<Arc<Template>, Fault> {
        if let Some(template) = self.0.get(&(definition, version)) {
            return Ok(template.clone());
        }
        let template = Arc::new(Template::read(deployment(overlay, definition, version)?)?);
        self.0.put((definition, version), template.clone(), template.weight);
        Ok(template)
    }
}

impl Staged {
    pub fn new(snapshot: Snapshot, cache_bytes: usize) -> Self {
        Self {
            overlay: Overlay::over(snapshot),
            dispatch: Dispatch::default(),
            states: Cache::new(cache_bytes / 2),
            templates: Templates(Cache::new(cache_bytes / 2)),
            definition_ids: HashMap::default(),
            checked_out: Vec::new(),
            added_templates: Vec::new(),
            passing: Vec::new(),
            removal: Removal::default(),
            exceeded_size: None,
        }
    }

    /// Where a stream that the current command holds had come to. None if the command has made it.
    pub fn end_of(&mut self, stream: Stream) -> Option<(Link, Growth)> {
        self.states.get(&stream).map(|cached| (cached.last, cached.growth))
    }

    pub fn check_in(&mut self, stream: Stream, state: State, last: Link, growth: Growth) {
        if !state.is_worth_caching() {
            if growth.bytes() < QUICKLY_REPLAYED_BYTES {
                return self.states.remove(&stream);
            }
            self.passing.push(stream);
        }
        let bytes = state.overhead_bytes() + growth.bytes() as usize;
        self.states.put(stream, Cached { state: Some(state), last, growth }, bytes);
    }

    /// See [`Offer::without_a_turn`]. None too if the instance is not cached.
    pub fn offer_without_a_turn(&mut self, place: Place) -> Option<Offer> {
        let Some(State::Instance(instance)) = &self.states.get(&Stream::Instance(place.instance))?.state
        else {
            return None;
        };
        Offer::without_a_turn(
            instance,
            self.templates.0.get(&(instance.definition, instance.version))?,
            place,
        )
    }

    /// None if it is not cached.
    pub fn peek(&self, instance: InstanceId) -> Option<&Instance> {
        match &self.states.peek(&Stream::Instance(instance))?.state {
            Some(State::Instance(instance)) => Some(instance),
            _ => None,
        }
    }

    pub fn keep_command(&mut self) {
        self.overlay.keep_command();
        if !self.removal.records.is_empty() || !self.removal.rows.is_empty() {
            let Removal { records, rows, streams } = std::mem::take(&mut self.removal);
            self.overlay.remove(records, rows);
            streams.iter().for_each(|stream| self.states.remove(stream));
        }
        self.checked_out.clear();
        self.added_templates.clear();
    }

    /// What it has checked out is replayed when it is next wanted.
    pub fn undo_command(&mut self) {
        self.overlay.undo_command();
        self.definition_ids.clear();
        self.removal = Removal::default();
        self.checked_out.drain(..).for_each(|stream| self.states.remove(&stream));
        self.added_templates.drain(..).for_each(|version| self.templates.0.remove(&version));
    }

    pub fn committed(&mut self, snapshot: Option<Snapshot>) {
        self.overlay.rest_on(snapshot);
        self.dispatch.committed();
        self.passing.drain(..).for_each(|stream| self.states.remove(&stream));
        self.states.shed();
        self.templates.0.shed();
    }

    pub fn failed(&mut self) {
        self.overlay = Overlay::default();
        self.dispatch.failed();
        self.states.clear();
        self.definition_ids.clear();
        self.templates.0.clear();
    }

    pub fn compare_with_replay(&mut self) -> Result<(), Fault> {
        let Self { overlay, states, templates, .. } = self;
        for (stream, Cached { state: live, .. }) in states.iter() {
            let mut table_of = |id, version| Ok(templates.get(overlay, id, version)?.table.clone());
            let replayed = replay_whole(overlay, *stream, &mut table_of)?;
            if live.as_ref() != Some(&replayed) {
                return Err(Fault::Damaged(format!("{stream} is {live:#?}, but replays as {replayed:#?}")));
            }
        }
        Ok(())
    }
}

impl Index for Staged {
    fn scan(&self, prefix: &[u8], from: &[u8], limit: usize) -> Result<Vec<Key>, Fault> {
        self.overlay.scan(prefix, from, limit)
    }
}

impl View for Staged {
    fn check_out(&mut self, stream: Stream) -> Result<Option<State>, Fault> {
        self.checked_out.push(stream);
        if let Some(cached) = self.states.get(&stream) {
            return Ok(Some(cached.state.take().expect("a command checks out a stream once")));
        }
        let Self { overlay, states, templates, .. } = self;
        let mut table_of = |id, version| Ok(templates.get(overlay, id, version)?.table.clone());
        Ok(load(overlay, stream, &mut table_of)?.map(|Loaded { state, last, growth }| {
            states.put(stream, Cached { state: None, last, growth }, 0);
            state
        }))
    }

    fn definition_id(&mut self, name: &str) -> Result<Option<DefinitionId>, Fault> {
        if let Some(id) = self.definition_ids.get(name) {
            return Ok(Some(*id));
        }
        Ok(query::definition(&self.overlay, name)?
            .inspect(|id| _ = self.definition_ids.insert(name.into(), *id)))
    }

    fn template(&mut self, definition: DefinitionId, version: u32) -> Result<Arc<Template>, Fault> {
        self.templates.get(&self.overlay, definition, version)
    }

    fn add_template(&mut self, definition: DefinitionId, version: u32, template: Arc<Template>) {
        self.added_templates.push((definition, version));
        let bytes = template.weight;
        self.templates.0.put((definition, version), template, bytes);
    }

    fn stage(&mut self, key: Key, present: bool) {
        self.overlay.stage(key, present);
    }

    fn count(&mut self, prefix: &[u8]) -> Result<u64, Fault> {
        self.overlay.count(prefix)
    }

    fn past(&self, instance: InstanceId, position: Position) -> Result<Option<Past>, Fault> {
        past(&self.overlay, instance, position)
    }

    fn erase(&mut self, stream: Stream) -> Result<State, Fault> {
        let Self { overlay, templates, removal, .. } = self;
        erase(
            overlay,
            stream,
            &mut |id, version| Ok(templates.get(overlay, id, version)?.table.clone()),
            removal,
        )
    }

    fn prune(&mut self, store: &mut StoreState, horizon: Horizon) -> Result<Pruned, Fault> {
        let Self { overlay, templates, removal, .. } = self;
        // A named listener misses nothing.
        let listeners = overlay.snapshot()?.listeners().map_err(fault_of)?;
        let slowest =
            listeners.into_iter().filter(|(_, heard)| *heard < horizon.up_to).min_by_key(|(_, heard)| *heard);
        let up_to = slowest.as_ref().map_or(horizon.up_to, |(_, heard)| *heard);
        let mut table_of = |id, version| Ok(templates.get(overlay, id, version)?.table.clone());
        let pruned = prune(overlay, store, Horizon { up_to, ..horizon }, &mut table_of, removal)?;
        let held_by = slowest.filter(|_| pruned.reached >= up_to).map(|(name, _)| name.into());
        Ok(Pruned { held_by, up_to: horizon.up_to, ..pruned })
    }

    fn exceeded_size(&self) -> Option<u64> {
        self.exceeded_size
    }

    fn is_running(&self, job: WorkId) -> bool {
        self.dispatch.is_running(job)
    }
}
