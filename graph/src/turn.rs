//! Deciding one command.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use perdure_journal::{
    Answer, Counters, DefinitionEvent, DefinitionId, Draft, Event, InstanceId, InstanceState, MessageEvent,
    MessageId, Nonce, Position, StoreEvent, Stream, Text, Time, Tip, WorkId,
};

use crate::definition::Entrance;
use crate::dirty::Dirty;
use crate::index::{Key, Row};
use crate::instance::{Part, Rows};
use crate::limits::STEPS_PER_TURN;
use crate::nodes::human::{self, copies};
use crate::nodes::job;
use crate::pipeline::failure;
use crate::run::{Agenda, Run};
use crate::{
    Command, Definition, Effect, Error, Fault, Hooks, Index, Limits, Message, Offer, ROOT_TOKEN, Random,
    Refusal, Request, Stamp, State, Template, View, Workbench, restore,
};

const FIRST_SLOTS: usize = 8;
const FEW_ROWS: usize = 8;

/// All that one command touches. It may be dropped at any point, if what it has staged is dropped too.
pub struct Turn<'a> {
    pub(crate) view: &'a mut dyn View,
    pub(crate) limits: &'a Limits,
    pub(crate) hooks: Option<&'a dyn Hooks>,
    pub(crate) random: &'a mut Random,
    pub(crate) secret: &'a [u8; 32],
    pub(crate) time: Time,
    /// What timers are armed from: the furthest that the wall clock has come, so that one set back fires nothing twice.
    pub(crate) schedule_time: Time,
    pub(crate) counters: Counters,
    pub(crate) actor: Option<Text>,
    pub(crate) effects: &'a mut Vec<Effect>,
    pub(crate) offers: Vec<Offer>,
    /// The streak of the token that acts now, or 0 if the cause came from outside.
    pub(crate) streak: u32,
    pub(crate) steps_left: u32,
    /// The instances that have something to do, by their slots.
    pub(crate) awake: &'a mut VecDeque<usize>,
    /// What is to be done once they have done it.
    pub(crate) errands: VecDeque<Errand>,
    pub(crate) slots: &'a mut Vec<Slot>,
    drafts: &'a mut Vec<Draft>,
    /// No held message up to these is left under each prefix, which spares going over the removed rows again.
    pub(crate) held_cursors: BTreeMap<Key, MessageId>,
    /// The instance that was last at work.
    pub(crate) suspect: Option<InstanceId>,
    /// Of the slots past the first few, which most commands never have.
    by_stream: BTreeMap<Stream, usize>,
    /// The rows that each changed part had when the index was last brought up to date.
    dirty: &'a mut Dirty,
    pub(crate) first_position: Position,
    next_position: Position,
    pub(crate) request: Option<Nonce>,
}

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

pub(crate) enum Errand {
    /// Lets a definition's starters take the messages that wait for room, from those above `after` on.
    Admit { definition: DefinitionId, after: MessageId },
    /// Takes out of that line the messages whose key now has an instance.
    Overtake { definition: DefinitionId, key: Text, after: MessageId },
    /// Resolves again the messages that were queued behind an instance that has ended.
    Dequeue { definition: DefinitionId, key: Text, after: MessageId },
    /// Resolves again the messages that were held for a halted instance's waiter, and that it has not taken.
    Unblock { definition: DefinitionId, name: Text, key: Text, after: MessageId },
}

/// The rest of a turn's outcome is on its [`Workbench`].
pub struct Decided {
    pub answer: Result<Answer, Refusal>,
    pub offers: Vec<Offer>,
    pub counters: Counters,
    /// The keyed hash of the request id.
    pub request: Option<Nonce>,
}

/// What all turns of one engine go by.
pub struct Setup {
    pub limits: Limits,
    pub hooks: Option<Arc<dyn Hooks>>,
    /// Keys the hashes that stand for request ids and message ids.
    pub secret: [u8; 32],
}

impl<'a> Turn<'a> {
    /// The command's records will follow `tip`.
    pub fn new(
        view: &'a mut dyn View,
        bench: &'a mut Workbench,
        Setup { limits, hooks, secret }: &'a Setup,
        random: &'a mut Random,
        time: Time,
        tip: &Tip,
    ) -> Self {
        bench.clear();
        let Workbench { slots, drafts, effects, awake, dirty } = bench;
        Self {
            view,
            limits,
            hooks: hooks.as_deref(),
            random,
            secret,
            time,
            schedule_time: Time { wall_ms: time.wall_ms.max(tip.furthest_wall_ms), ..time },
            counters: tip.counters,
            actor: None,
            effects,
            offers: Vec::new(),
            streak: 0,
            steps_left: STEPS_PER_TURN,
            awake,
            errands: VecDeque::new(),
            slots,
            drafts,
            held_cursors: BTreeMap::new(),
            suspect: None,
            by_stream: BTreeMap::new(),
            dirty,
            first_position: tip.position + 1,
            next_position: tip.position + 1,
            request: None,
        }
    }

    /// After a fault or a panic, this turn is good only for [`Self::suspects`].
    pub fn decide(&mut self, request: Request) -> Result<Decided, Fault> {
        let answer = match self.answer(request) {
            Ok(answer) => Ok(answer),
            Err(Error::Refused(refusal)) => Err(refusal),
            Err(Error::Fault(fault)) => return Err(fault),
        };
        self.update_index();
        for slot in self.slots.iter_mut() {
            if let State::Instance(instance) = &mut slot.state
                && let Some(root) = instance.tokens.get_mut(&ROOT_TOKEN)
            {
                root.locals.forget_short_parses();
            }
        }
        Ok(Decided {
            answer,
            offers: std::mem::take(&mut self.offers),

            counters: self.counters,
            request: self.request,
        })
    }

    /// The instances that may have made this turn fail, the likeliest first.
    pub fn suspects(&self) -> Vec<InstanceId> {
        let touched = self.slots.iter().filter_map(|slot| match slot.stream {
            Stream::Instance(id) => Some(id),
            _ => None,
        });
        self.suspect.into_iter().chain(touched).collect()
    }

    fn answer(&mut self, request: Request) -> Result<Answer, Error> {
        for (what, name) in request.names() {
            self.limits.check_name(what, name).map_err(Refusal::limit)?;
        }
        let Request { command, origin } = request;
        self.actor = origin.actor.map(|actor| Text::from(actor.name.trim())).filter(|name| !name.is_empty());
        match origin.request_id.filter(|id| !id.is_empty()) {
            None => self.execute(command),
            Some(id) => {
                let receipt = self.receipt_id(&["request", &id]);
                self.request = Some(receipt);
                self.execute_once(receipt, command)
            }
        }
    }

    pub(crate) fn execute(&mut self, command: Command) -> Result<Answer, Error> {
        let answer = self.act(command);
        if answer.is_ok() {
            self.work_off()?;
        }
        let is_refused = matches!(answer, Err(Error::Refused(_)));
        assert!(
            !is_refused || self.next_position == self.first_position,
            "a command is refused before its first event"
        );
        answer
    }

    fn act(&mut self, command: Command) -> Result<Answer, Error> {
        match command {
            Command::Deploy { source, file_name, definitions, options } => {
                return self.deploy(&source, file_name, definitions, options);
            }
            Command::Start { definition, key, at, variables } => {
                return self.start(&definition, None, key, Entrance::explicit(&at), variables);
            }
            Command::StartAsTrigger { definition, key, at, variables } => {
                let entrance = Entrance { at: at.as_deref(), may_be_any_trigger: true };
                return self.start(&definition, None, key, entrance, variables);
            }
            Command::StartVersion { version, definition, key, at, variables } => {
                return self.start(&definition, Some(version), key, Entrance::explicit(&at), variables);
            }
            Command::DeployTogether(files) => return self.deploy_together(files),
            Command::Publish(message) => return self.publish(message),
            Command::Webhook(command) => return self.webhook(*command),
            Command::Signal { name, variables } => {
                return Ok(Answer::Signalled(self.signal(&name, &variables)?));
            }
            Command::Lease { job_type, lease_ms, most, .. } => {
                return job::lease(self, &job_type, lease_ms, most);
            }
            Command::ExtendLease { job, worker, lease_ms } => {
                return job::extend(self, job, worker, lease_ms);
            }
            Command::Release { job, lease } => return job::release(self, job, lease),
            Command::Report { job, worker, result } => return job::report(self, job, worker, result),
            Command::SetAttempts { job, worker, left } => return job::set_attempts(self, job, worker, left),
            Command::Act(act) => return human::act(self, act),
            Command::Assign { task, to, may_replace, comment, as_operator } => {
                return human::assign_to(self, task, to, may_replace, comment, as_operator);
            }
            Command::Fork { instance, at } => return self.fork(instance, at),
            Command::Erase(instance) => return self.erase_instance(instance),
            Command::EraseKey(key) => return self.erase_key(&key),
            Command::Prune { older_than_ms, up_to, is_automatic } => {
                return Ok(self.prune(older_than_ms, up_to, is_automatic)?);
            }
            Command::CountDowntime { excess_ms } => {
                self.emit_store(StoreEvent::LongDowntime { excess_ms })?
            }
            Command::Restore(backup) => self.restore(backup)?,
            Command::InterruptRestored(place) => {
                restore::interrupt_open_job(&mut self.run(place.instance)?, place.token)
            }
            Command::Withdraw(instance) => human::withdraw(&mut self.unfinished(instance)?)?,
            Command::Copy { instance, to } => copies::send_by_hand(&mut self.existing(instance)?, to)?,
            Command::ReadCopy(instance) => copies::mark_read(&mut self.existing(instance)?)?,
            Command::Move { instance, from, to } => self.unfinished(instance)?.move_token(&from, &to)?,
            Command::CompareHooks { may_bypass } => self.compare_hooks(may_bypass)?,
            Command::Undeploy(name) => self.undeploy(&name)?,
            Command::Disable(name) => self.set_enabled(&name, false)?,
            Command::Enable(name) => self.set_enabled(&name, true)?,
            Command::SetVariables { instance, variables } => {
                self.unfinished(instance)?.set_variables(variables)
            }
            Command::SwitchTrigger { definition, trigger, enabled } => {
                self.switch_trigger(&definition, trigger, enabled)?
            }
            Command::Retry(instance)
                if self.existing(instance)?.instance().state == InstanceState::Failed =>
            {
                failure::reopen(&mut self.run(instance)?)?
            }
            Command::Retry(instance) => self.unfinished(instance)?.retry()?,
            Command::Resolve { instance, incident } => self.existing(instance)?.resolve(incident)?,
            Command::SetVariablesAt { instance, token, is_local, variables } => {
                self.existing(instance)?.set_variables_at(token, is_local, variables)?
            }
            Command::Cancel(instance) => self.unfinished(instance)?.cancel_instance()?,
            Command::Suspend(instance) => self.unfinished(instance)?.suspend()?,
            Command::Resume(instance) => self.unfinished(instance)?.resume()?,
            Command::HandOut(place) => job::hand_to_handler(self, place, false)?,
            Command::HandOutStep(place) => job::hand_to_handler(self, place, true)?,
            Command::Interrupt { instance, token, cause } => {
                job::abandon(&mut self.unfinished(instance)?, token, cause)
            }
            Command::Fire { stream, alarm, missed } => self.fire_alarm(stream, alarm, missed)?,
            Command::Continue(instance) => self.unfinished(instance)?.wake(),
            Command::CorrectClock { from_wall_ms } => self.correct_clock(from_wall_ms)?,
            Command::Halt { instance, cause } => self.unfinished(instance)?.halt(cause),
        }
        Ok(Answer::Done)
    }

    /// Does all that the command has set going: a queue, never recursion.
    fn work_off(&mut self) -> Result<(), Fault> {
        loop {
            if let Some(slot) = self.awake.pop_front() {
                Run::new(self, slot).advance()?;
            } else if let Some(errand) = self.errands.pop_front() {
                self.streak = 0;
                match errand {
                    Errand::Admit { definition, after } => self.admit(definition, after)?,
                    Errand::Overtake { definition, key, after } => self.overtake(definition, key, after)?,
                    Errand::Dequeue { definition, key, after } => self.dequeue(definition, key, after)?,
                    Errand::Unblock { definition, name, key, after } => {
                        self.unblock(definition, name, key, after)?
                    }
                }
            } else {
                return Ok(());
            }
        }
    }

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

    fn unfinished(&mut self, instance: InstanceId) -> Result<Run<'_, 'a>, Error> {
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

    /// To be called before a part's rows may change.
    pub(crate) fn touch(&mut self, slot: usize, part: Part) {
        self.dirty.note((slot, part), || rows_of(&self.slots[slot].state, part));
    }

    pub(crate) fn touch_all(&mut self, slot: usize) {
        match &self.slots[slot].state {
            State::Instance(instance) => {
                instance.parts().collect::<Vec<_>>().into_iter().for_each(|part| self.touch(slot, part))
            }
            _ => self.touch(slot, Part::Own),
        }
    }

    /// For an instance that has come by its tokens and waiters without their rows.
    pub(crate) fn touch_as_new(&mut self, slot: usize) {
        if let State::Instance(instance) = &self.slots[slot].state {
            instance.parts().for_each(|part| self.dirty.note((slot, part), Rows::new));
        }
    }

    /// The id of a new job or task.
    pub(crate) fn next_work(&mut self) -> WorkId {
        self.counters.work += 1;
        self.counters.work
    }

    /// The index, with this command's changes so far.
    pub(crate) fn index(&mut self) -> &dyn Index {
        self.update_index();
        self.view
    }

    pub(crate) fn count(&mut self, prefix: &[u8]) -> Result<u64, Fault> {
        self.update_index();
        self.view.count(prefix)
    }

    pub(crate) fn update_index(&mut self) {
        while let Some(((slot, part), before)) = self.dirty.pop() {
            let after = rows_of(&self.slots[slot].state, part);
            // Most parts have few rows. Of a part with many, the view nets out those that are removed and added again.
            let are_few = before.len() <= FEW_ROWS && after.len() <= FEW_ROWS;
            if !are_few && before == after {
                continue;
            }
            for row in before.iter().filter(|row| !(are_few && after.contains(row))) {
                self.view.stage(row.key(), false);
            }
            for row in after.iter().filter(|row| !(are_few && before.contains(row))) {
                self.view.stage(row.key(), true);
                if let Row::ReadyJob { job_type, place, .. } = row {
                    self.effects.push(Effect::JobReady { job_type: job_type.clone(), place: *place });
                }
            }
        }
    }
}

fn rows_of(state: &State, part: Part) -> Rows {
    match state {
        State::Instance(instance) => instance.rows(part),
        _ => state.rows().into(),
    }
}
