//! The scenario's one clock, set against the two of the history.
//!
//! The scenario's clock may stand a little off the history's, so each timer is followed to when it falls due there.

use std::collections::BTreeMap;

use perdure_graph::index::{Alarm, Row};
use perdure_journal::{Due, Stream, Time};

use super::yaml::{Line, duration};

/// Below this a gap is a matter of the machine's speed, and a timer is not late for any downtime.
const NOTICEABLE_MS: i64 = 1000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pace {
    /// Gaps of less than a second are left out, and a timer that was as little late fires on time.
    Rounded,
    /// Each step is at the millisecond of its record.
    Exact,
}

/// A waiter or starter by its number, or else the job of a token.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Timer {
    Waiter(u64),
    Job(u64),
}

#[derive(Clone, Copy)]
struct Armed {
    due: Due,
    /// From the history's elapsed time to the scenario's clock, as it was when the timer was set.
    offset_ms: i64,
    /// False while its instance is suspended.
    runs: bool,
}

impl Armed {
    fn due_ms(self) -> i64 {
        match self.due {
            Due::Wall(at) => at,
            Due::Elapsed(at) => at.saturating_add(self.offset_ms),
        }
    }
}

pub(super) struct Clock {
    pace: Pace,
    now_ms: i64,
    timers: BTreeMap<Stream, BTreeMap<Timer, Armed>>,
}

impl Clock {
    pub fn new(pace: Pace, now_ms: i64) -> Self {
        Self { pace, now_ms, timers: BTreeMap::new() }
    }

    /// Takes note of a stream's timers, after a record that was written at `time`.
    pub fn follow(&mut self, stream: Stream, rows: Vec<Row>, time: Time, is_halted: bool) {
        let mut old = self.timers.remove(&stream).unwrap_or_default();
        let mut timers = BTreeMap::new();
        for row in rows {
            let (timer, due) = match row {
                Row::Timer { due, alarm: Alarm::Waiter(waiter), .. } => (Timer::Waiter(waiter), due),
                Row::Timer { due, alarm: Alarm::Job(token), .. } => (Timer::Job(token), due),
                _ => continue,
            };
            // A cycle counts on from when it was first set.
            let earlier =
                old.remove(&timer).filter(|old| old.due == due || matches!(timer, Timer::Waiter(_)));
            let offset_ms = earlier.map_or(self.now_ms - time.elapsed_ms, |earlier| earlier.offset_ms);
            timers.insert(timer, Armed { due, offset_ms, runs: true });
        }
        if is_halted {
            timers.extend(old.into_iter().map(|(timer, armed)| (timer, Armed { runs: false, ..armed })));
        }
        if !timers.is_empty() {
            self.timers.insert(stream, timers);
        }
    }

    /// Goes to the time of a command from outside, but fires no timer that had not fired by then.
    pub fn go_to(&mut self, time: Time) -> Option<Line> {
        let running = self.timers.values().flat_map(BTreeMap::values).filter(|armed| armed.runs);
        let until_ms = running.map(|armed| armed.due_ms().saturating_sub(1)).fold(time.wall_ms, i64::min);
        let least_ms = if self.pace == Pace::Rounded { NOTICEABLE_MS } else { 1 };
        (until_ms - self.now_ms >= least_ms).then(|| Line::of("advance", "", &self.pass(until_ms)))
    }

    /// The step that fires a timer as late as it was. None if the step before has fired it.
    pub fn fire(&mut self, stream: Stream, timer: Timer, time: Time, downtime: Downtime) -> Option<Line> {
        let due_ms = self.timers.get(&stream)?.get(&timer)?.due_ms();
        if due_ms <= self.now_ms {
            return None;
        }
        let late_ms = time.wall_ms.saturating_sub(due_ms);
        let is_rounded = self.pace == Pace::Rounded;
        Some(match downtime {
            Downtime::Certain => self.restart(time.wall_ms.max(due_ms + 1)),
            _ if late_ms <= 0 || is_rounded && late_ms < NOTICEABLE_MS => {
                Line::of("advance", "", &self.pass(due_ms))
            }
            Downtime::Possible if is_rounded => self.restart(time.wall_ms),
            _ => Line::of("stall", "", &self.pass(time.wall_ms)),
        })
    }

    pub fn restart(&mut self, until_ms: i64) -> Line {
        let after = (until_ms > self.now_ms).then(|| self.pass(until_ms));
        Line::new("restart").with("after", after)
    }

    fn pass(&mut self, until_ms: i64) -> String {
        duration(until_ms.abs_diff(std::mem::replace(&mut self.now_ms, until_ms)))
    }
}

/// Whether the engine was down when a timer fell due. The journal seldom says.
#[derive(Clone, Copy)]
pub(super) enum Downtime {
    Certain,
    Possible,
    /// A handler was at work throughout.
    No,
}
