//! Elapsed time, out of readings of the host's two clocks.

use perdure_journal::{Time, Tip};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clock {
    /// Since 1970, in UTC.
    pub wall_ms: i64,
    /// From any origin that lasts as long as the machine.
    pub monotonic_ms: i64,
}

pub(crate) struct Timekeeper {
    elapsed_ms: i64,
    monotonic_ms: i64,
    /// The last trusted time on record, until a trusted wall clock tells how long ago that was.
    down_since: Option<Time>,
    /// The elapsed time at which the downtime had been counted.
    up_since_ms: i64,
    /// The downtime that has been counted, until that is asked for.
    downtime_ms: i64,
}

impl Timekeeper {
    pub fn new(tip: &Tip, clock: Clock) -> Self {
        Self {
            elapsed_ms: tip.time.elapsed_ms,
            monotonic_ms: clock.monotonic_ms,
            down_since: tip.trusted,
            up_since_ms: tip.time.elapsed_ms,
            downtime_ms: 0,
        }
    }

    pub fn up_since_ms(&self) -> i64 {
        self.up_since_ms
    }

    pub fn take_downtime_ms(&mut self) -> i64 {
        std::mem::take(&mut self.downtime_ms)
    }

    /// The elapsed time, but for a downtime that is yet to be counted.
    fn run_until(&self, clock: Clock) -> i64 {
        self.elapsed_ms.saturating_add(clock.monotonic_ms.saturating_sub(self.monotonic_ms).max(0))
    }

    pub fn time(&self, clock: Clock) -> Time {
        let mut time = Time { wall_ms: clock.wall_ms, elapsed_ms: self.run_until(clock) };
        if let Some(since) = self.down_since.filter(|_| time.is_trusted()) {
            time.elapsed_ms =
                time.elapsed_ms.max(since.elapsed_ms.saturating_add(time.wall_ms - since.wall_ms));
        }
        time
    }

    /// As `time`, but for good: the downtime is counted once, and no later reading gives less.
    pub fn observe(&mut self, clock: Clock) -> Time {
        let time = self.time(clock);
        self.downtime_ms += time.elapsed_ms - self.run_until(clock);
        (self.elapsed_ms, self.monotonic_ms) = (time.elapsed_ms, self.monotonic_ms.max(clock.monotonic_ms));
        if self.down_since.take_if(|_| time.is_trusted()).is_some() {
            self.up_since_ms = time.elapsed_ms;
        }
        time
    }
}
