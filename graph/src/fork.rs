//! Forking: a new instance out of another's past.

use perdure_journal::{
    Answer, Awaits, Cause, DefinitionEvent, Due, IncidentKind, InstanceEvent, InstanceId, InstanceState,
    Occurrence, Position, Stream, TokenId,
};

use crate::nodes::job;
use crate::run::Run;
use crate::{Effect, Error, Fault, NodeState, Past, Phase, Refusal, State, Tally, Turn};

impl Turn<'_> {
    pub(crate) fn fork(&mut self, source: InstanceId, at: Position) -> Result<Answer, Error> {
        let run = self.existing(source)?;
        let (definition, template) = (run.instance().definition, run.template.clone());
        let source_key = run.instance().key.clone();
        if run.instance().erased_at.is_some() {
            return Err(Refusal::conflict(format!(
                "instance {source} cannot be forked: its data was erased"
            ))
            .into());
        }
        self.check_space()?;
        let past = self.view.past(source, at)?;
        let past = past
            .ok_or_else(|| Refusal::not_found(format!("instance {source} had not begun at position {at}")))?;
        let Past { mut events, position, time } = past;
        let last_turn = events
            .iter()
            .rfind(|event| matches!(event, InstanceEvent::Ended { .. } | InstanceEvent::RunReopened {}));
        if let Some(InstanceEvent::Ended { .. }) = last_turn {
            let message = format!(
                "instance {source} had ended by position {at}; fork it at an earlier one of its history"
            );
            return Err(Refusal::conflict(message).into());
        }
        if let Some(guard) = self.lack_of_room(definition)? {
            return Err(Refusal::no_room(format!("instance {source} cannot be forked now: {guard}")).into());
        }
        if let Some(InstanceEvent::Started { nonce, cause, key, .. }) = events.first_mut() {
            (*nonce, *cause, *key) = (self.random.bytes(), Cause::Fork { instance: source, position }, None);
        }

        self.counters.instance += 1;
        let id = self.counters.instance;
        let slot = self.create(Stream::Instance(id), Some(template.clone()));
        for event in events.into_iter().chain([InstanceEvent::Forked { source, source_key }]) {
            if let (State::Instance(instance), stamp) = self.record(slot, &event) {
                instance.apply(event, stamp, &template.table);
            }
        }
        self.touch_as_new(slot);
        let since_ms = self.time.elapsed_ms - time.elapsed_ms;
        let mut run = Run::new(self, slot);
        assert_eq!(run.instance().state, InstanceState::Suspended);
        run.turn.effects.push(Effect::Tally(Tally::Started(run.instance().definition)));
        for token in run.instance().tokens.keys().copied().collect::<Vec<_>>() {
            make_its_own(&mut run, token)?;
        }
        postpone_timers(&mut run, since_ms);
        if self.definition(definition)?.options().max_rate.is_some() {
            self.emit_definition(definition, DefinitionEvent::StartCounted {})?;
        }
        Ok(Answer::Started(id))
    }
}

/// Jobs, tasks and children belong to the source.
fn make_its_own(run: &mut Run, token: TokenId) -> Result<(), Fault> {
    if run.instance().keeps_failures() {
        job::raise_kept_failure(run, token)?;
    }
    match run.token(token).state.clone() {
        NodeState::Job(_) if matches!(run.token(token).phase, Phase::Failing { .. }) => {}
        NodeState::Job(open) => job::open_anew(run, token, &open),
        NodeState::Task(open) if run.token(token).phase == Phase::Active => {
            let (task, bars_initiator) = (run.turn.next_work(), open.bars_initiator);
            run.emit(InstanceEvent::TaskCreated {
                token,
                task,
                bars_initiator,
                form: open.form,
                actors: open.actors.clone(),
            });
            if open.claimed_from.is_some() {
                run.emit(InstanceEvent::TaskReassigned {
                    token,
                    actors: open.actors,
                    claimed_from: open.claimed_from,
                });
            }
        }
        NodeState::Call { child: Some(child) } => {
            run.emit(InstanceEvent::ChildEnded { token, state: InstanceState::Cancelled });
            run.close_inner_waiters(token);
            let message =
                format!("the called instance {child} stays with the fork's source; a retry calls anew");
            run.raise_incident(token, IncidentKind::Call, &message);
        }
        _ => {}
    }
    Ok(())
}

/// A duration has as long left as it had then. Dates stay.
fn postpone_timers(run: &mut Run, by_ms: i64) {
    for (waiter, awaits) in
        run.instance().waiters.iter().map(|(id, waiter)| (*id, waiter.awaits)).collect::<Vec<_>>()
    {
        if let Awaits::Timer(Occurrence { due: Due::Elapsed(at), left }) = awaits {
            let next = Occurrence { due: Due::Elapsed(at.saturating_add(by_ms)), left };
            run.emit(InstanceEvent::WaiterRearmed { waiter, next });
        }
    }
}
