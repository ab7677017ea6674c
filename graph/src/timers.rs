//! Timers: arming them, and what happens when one falls due.

use perdure_journal::{
    Awaits, DefinitionEvent, Due, InstanceEvent, Occurrence, StoreEvent, Stream, Text, Time,
};
use perdure_model::{self as model, Schedule, TimerForm};

use crate::index::{Alarm, query};
use crate::nodes::job;
use crate::turn::Errand;
use crate::{Fault, Turn};

/// A timer's first occurrence and, for a cycle, the text that gives the later ones. None if it will never fire.
pub(crate) fn first_occurrence(
    form: TimerForm,
    text: &str,
    time: Time,
) -> Result<Option<(Occurrence, Option<Text>)>, String> {
    let schedule = Schedule::parse(form, text)?;
    let cycle = (form == TimerForm::Cycle).then(|| schedule.text_to_keep(text, now(time)).into());
    Ok(schedule.first(now(time)).map(|first| (stored(first), cycle)))
}

/// What follows `fired`, for a timer that has the text of a cycle.
///
/// The text has been read before, but perhaps on a system with a zone that this one lacks. The timer then stays armed.
pub(crate) fn next_occurrence(
    cycle: Option<&Text>,
    fired: Occurrence,
    time: Time,
) -> Result<Option<Occurrence>, Fault> {
    let Some(cycle) = cycle else { return Ok(None) };
    let due = match fired.due {
        Due::Wall(at) => model::Due::Wall(at),
        Due::Elapsed(at) => model::Due::Elapsed(at),
    };
    let schedule = Schedule::parse_kept(cycle)
        .map_err(|cause| Fault::Io(format!("this system refuses a stored cycle: {cause}")))?;
    Ok(schedule.next(model::Occurrence { due, left: fired.left }, now(time)).map(stored))
}

fn now(time: Time) -> model::Now {
    model::Now { wall_ms: time.wall_ms, elapsed_ms: time.elapsed_ms }
}

fn stored(occurrence: model::Occurrence) -> Occurrence {
    let due = match occurrence.due {
        model::Due::Wall(at) => Due::Wall(at),
        model::Due::Elapsed(at) => Due::Elapsed(at),
    };
    Occurrence { due, left: occurrence.left }
}

impl Turn<'_> {
    /// The caller has just seen the alarm's row, and that it is due.
    pub(crate) fn fire_alarm(&mut self, stream: Stream, alarm: Alarm, missed: bool) -> Result<(), Fault> {
        match (stream, alarm) {
            (Stream::Message(message), _) => self.expire(message),
            (Stream::Instance(instance), Alarm::Waiter(waiter)) => {
                self.run(instance)?.fire(waiter, Vec::new(), None)
            }
            (Stream::Instance(instance), Alarm::Job(token)) => {
                job::deadline_passed(&mut self.run(instance)?, token);
                Ok(())
            }
            (Stream::Definition(definition), Alarm::Waiter(starter)) => {
                self.fire_timer_starter(definition, starter, missed)
            }
            (Stream::Definition(definition), _) => {
                self.errands.push_back(Errand::Admit { definition, after: 0 });
                self.emit_definition(definition, DefinitionEvent::AdmissionSet { due_ms: None })
            }
            _ => unreachable!("{stream} has no alarm {alarm:?}"),
        }
    }

    /// Lets every cycle that follows the wall clock go on from its new time. Dates stay as they are.
    pub(crate) fn correct_clock(&mut self, from_wall_ms: i64) -> Result<(), Fault> {
        self.emit_store(StoreEvent::ClockCorrected { from_wall_ms })?;
        let time = self.time;
        let afresh = |awaits: Awaits, cycle: &Option<Text>| {
            let (next, _) = first_occurrence(TimerForm::Cycle, cycle.as_ref()?, time).ok()??;
            (awaits != Awaits::Timer(next)).then_some(next)
        };
        for timer in query::timers(self.index(), true, &[], usize::MAX)? {
            match (timer.stream, timer.alarm) {
                (Stream::Instance(instance), Alarm::Waiter(waiter)) => {
                    let mut run = self.run(instance)?;
                    let armed = &run.instance().waiters[&waiter];
                    if let Some(next) = afresh(armed.awaits, &armed.name) {
                        run.emit(InstanceEvent::WaiterRearmed { waiter, next });
                    }
                }
                (Stream::Definition(definition), Alarm::Waiter(starter)) => {
                    let armed = &self.definition(definition)?.starters[&starter];
                    if let Some(next) = afresh(armed.awaits, &armed.name) {
                        self.emit_definition(definition, DefinitionEvent::StarterRearmed { starter, next })?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}
