//! Checking streams out, and adding events to them.

use std::sync::Arc;

use perdure_journal::{
    DefinitionEvent, DefinitionId, Draft, Event, InstanceId, MessageEvent, MessageId, Position, Stream,
};

use crate::instance::Part;
use crate::run::{Agenda, Run};
use crate::{Definition, Error, Fault, Message, Refusal, Stamp, State, Template, Turn};

/// So many slots are found by going through them. Only the rest are in a map.
const FIRST_SLOTS: usize = 8;

/// A stream that the command has checked out.
pub(crate) struct Slot {
    pub stream: Stream,
    pub state: State,
    pub template: Option<Arc<Template>>,
    /// Whether it is among those that have something to do.
    pub is_awake: bool,
    /// Most turns need none.
    pub agenda: Option<Box<Agenda>>,
    /// Its place among the drafts.
    pub draft: usize,
    /// Of its new record, once it has an event.
    pub position: Option<Position>,
}

impl<'a> Turn<'a> {
    /// The slot of a stream that has records.
    pub(crate) fn find(&mut self, stream: Stream) -> Result<Option<usize>, Fault> {
        let among_first = self.slots.iter().take(FIRST_SLOTS).position(|slot| slot.stream == stream);
        if let Some(slot) = among_first.or_else(|| self.by_stream.get(&stream).copied()) {
            return Ok(Some(slot));
        }
        let Some(state) = self.view.check_out(stream)? else { return Ok(None) };
        let template = match &state {
            State::Instance(instance) => Some(self.view.template(instance.definition, instance.version)?),
            _ => None,
        };
        Ok(Some(self.add_slot(stream, state, template)))
    }

    /// The slot of a stream that a row or another stream names.
    pub(crate) fn open(&mut self, stream: Stream) -> Result<usize, Fault> {
        self.find(stream)?
            .ok_or_else(|| Fault::Damaged(format!("{stream} is referred to, but has no records")))
    }

    pub(crate) fn create(&mut self, stream: Stream, template: Option<Arc<Template>>) -> usize {
        self.add_slot(stream, State::blank(stream), template)
    }

    pub(crate) fn find_or_create(&mut self, stream: Stream) -> Result<usize, Fault> {
        Ok(self.find(stream)?.unwrap_or_else(|| self.create(stream, None)))
    }

    fn add_slot(&mut self, stream: Stream, state: State, template: Option<Arc<Template>>) -> usize {
        if self.slots.len() >= FIRST_SLOTS {
            self.by_stream.insert(stream, self.slots.len());
        }
        match self.drafts.get_mut(self.slots.len()) {
            Some(draft) => draft.clear(),
            None => self.drafts.push(Draft::default()),
        }
        self.slots.push(Slot {
            stream,
            state,
            template,
            is_awake: false,
            agenda: None,
            draft: self.slots.len(),
            position: None,
        });
        self.slots.len() - 1
    }

    pub(crate) fn run(&mut self, instance: InstanceId) -> Result<Run<'_, 'a>, Fault> {
        let slot = self.open(Stream::Instance(instance))?;
        Ok(Run::new(self, slot))
    }

    /// None if it never was, or has been pruned.
    pub(crate) fn find_run(&mut self, instance: InstanceId) -> Result<Option<Run<'_, 'a>>, Fault> {
        Ok(self.find(Stream::Instance(instance))?.map(|slot| Run::new(self, slot)))
    }

    pub(crate) fn existing(&mut self, instance: InstanceId) -> Result<Run<'_, 'a>, Error> {
        let last = self.counters.instance;
        Ok(self.find_run(instance)?.ok_or_else(|| Refusal::no_instance(instance, last))?)
    }

    pub(super) fn unfinished(&mut self, instance: InstanceId) -> Result<Run<'_, 'a>, Error> {
        let run = self.existing(instance)?;
        match run.instance().state {
            state if state.has_ended() => {
                Err(Refusal::conflict(format!("instance {instance} has ended: it is {}", state.name()))
                    .into())
            }
            _ => Ok(run),
        }
    }

    pub(crate) fn definition(&mut self, id: DefinitionId) -> Result<&Definition, Fault> {
        let slot = self.open(Stream::Definition(id))?;
        let State::Definition(definition) = &self.slots[slot].state else {
            unreachable!("streams keep their kind")
        };
        Ok(definition)
    }

    pub(crate) fn latest_template(&mut self, id: DefinitionId) -> Result<Arc<Template>, Fault> {
        let version = self.definition(id)?.latest();
        self.view.template(id, version)
    }

    pub(crate) fn message(&mut self, id: MessageId) -> Result<&Message, Fault> {
        let slot = self.open(Stream::Message(id))?;
        let State::Message(message) = &self.slots[slot].state else {
            unreachable!("streams keep their kind")
        };
        Ok(message)
    }

    pub(crate) fn emit_definition(&mut self, id: DefinitionId, event: DefinitionEvent) -> Result<(), Fault> {
        let slot = self.open(Stream::Definition(id))?;
        // A restatement begins its record.
        let restated = if self.drafts[slot].is_empty() { self.definition(id)?.restatement() } else { None };
        for event in restated.into_iter().chain([event]) {
            if let (State::Definition(definition), stamp) = self.record(slot, &event) {
                definition.apply(event, stamp);
            }
        }
        Ok(())
    }

    pub(crate) fn emit_message(&mut self, id: MessageId, event: MessageEvent) -> Result<(), Fault> {
        let slot = self.open(Stream::Message(id))?;
        if let (State::Message(message), stamp) = self.record(slot, &event) {
            message.apply(event, stamp);
        }
        Ok(())
    }

    /// Adds an event to the stream's new record. The caller applies it next.
    pub(crate) fn record(&mut self, slot: usize, event: &impl Event) -> (&mut State, Stamp) {
        self.touch(slot, Part::Own);
        let slot = &mut self.slots[slot];
        let position = *slot.position.get_or_insert_with(|| {
            self.next_position += 1;
            self.next_position - 1
        });
        self.drafts[slot.draft].push(event);
        (&mut slot.state, Stamp { position, command: self.first_position, time: self.time })
    }
}
