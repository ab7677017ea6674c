//! Between the standard library's times and the journal's milliseconds.

use std::panic::catch_unwind;
use std::pin::pin;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::task::{Context, Waker};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use perdure_journal::{Due, Time};
use perdure_machine::Clock;

/// By so much the two clocks may seem to part, through rounding alone.
const JITTER_MS: i64 = 3;

/// Reads both clocks, the monotonic one from `began`.
pub(crate) fn clocks(began: Instant) -> Clock {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    static LOCKSTEP: Mutex<Lockstep> = Mutex::new(Lockstep { gap_ms: 0 });
    let origin = *ORIGIN;
    let ms_at = |instant: Instant| i64::try_from((instant - origin).as_millis()).unwrap_or(i64::MAX);
    let mut lockstep = LOCKSTEP.lock().unwrap_or_else(PoisonError::into_inner);
    let clock = lockstep.read(|| (ms_at(Instant::now()), wall_ms(SystemTime::now()), ms_at(Instant::now())));
    Clock { monotonic_ms: clock.monotonic_ms - ms_at(began), ..clock }
}

/// Makes the clocks tick together until the wall clock is set. Read one after the other and rounded each by itself, they
/// would have a timer of 50 ms fire after 49 by the wall clock.
struct Lockstep {
    /// How far the wall clock is ahead.
    gap_ms: i64,
}

impl Lockstep {
    /// `sample` reads the wall clock between two readings of the monotonic one.
    fn read(&mut self, mut sample: impl FnMut() -> (i64, i64, i64)) -> Clock {
        let (mut before, mut wall_ms, mut after) = sample();
        if !(before - JITTER_MS..=after + JITTER_MS).contains(&wall_ms.saturating_sub(self.gap_ms)) {
            // A sample in which the thread was put off says too little of the gap.
            for _ in 0..3 {
                if after - before > 1 {
                    (before, wall_ms, after) = sample();
                }
            }
            self.gap_ms = wall_ms.saturating_sub(after);
        }
        Clock { wall_ms, monotonic_ms: wall_ms.saturating_sub(self.gap_ms) }
    }
}

/// Rounded up, so that a short span does not become none at all.
pub(crate) fn span_ms(span: Duration) -> u64 {
    u64::try_from(span.as_nanos().div_ceil(1_000_000)).unwrap_or(u64::MAX)
}

pub(crate) fn wall_ms(time: SystemTime) -> i64 {
    match time.duration_since(UNIX_EPOCH) {
        Ok(since) => i64::try_from(since.as_millis()).unwrap_or(i64::MAX),
        Err(before) => 0_i64.saturating_sub_unsigned(span_ms(before.duration())),
    }
}

/// Kept within the years 1601 to 9999, which every platform and calendar library can show.
pub(crate) fn system_time(wall_ms: i64) -> SystemTime {
    let wall_ms = wall_ms.clamp(-11_644_473_600_000, 253_402_128_000_000);
    let span = Duration::from_millis(wall_ms.unsigned_abs());
    if wall_ms < 0 { UNIX_EPOCH - span } else { UNIX_EPOCH + span }
}

/// When a deadline falls, if both clocks run evenly from `known`.
pub(crate) fn due_time(due: Due, known: Time) -> SystemTime {
    system_time(match due {
        Due::Wall(at) => at,
        Due::Elapsed(at) => known.wall_ms.saturating_add(at.saturating_sub(known.elapsed_ms)),
    })
}

/// tokio tells only by a panic, which would otherwise come in the midst of a job or a listener.
pub(crate) fn runtime_lacks_timers() -> bool {
    let try_one = || pin!(tokio::time::sleep(Duration::MAX)).poll(&mut Context::from_waker(Waker::noop()));
    tokio::runtime::Handle::try_current().is_ok() && catch_unwind(try_one).is_err()
}

#[cfg(test)]
mod tests {
    use super::Lockstep;

    #[test]
    fn the_clocks_tick_together_until_the_wall_clock_is_set() {
        let mut lockstep = Lockstep { gap_ms: 0 };
        let mut read = |samples: &[(i64, i64, i64)]| {
            let mut samples = samples.iter();
            let clock = lockstep.read(|| *samples.next().unwrap());
            (clock.wall_ms, clock.monotonic_ms)
        };
        assert_eq!(read(&[(0, 1000, 9), (10, 1010, 10)]), (1010, 10));
        // Rounded the other way, and put off between the readings.
        assert_eq!(read(&[(60, 1059, 60)]), (1059, 59));
        assert_eq!(read(&[(70, 1090, 90)]), (1090, 90));
        // Set back, and forward.
        assert_eq!(read(&[(100, 500, 100)]), (500, 100));
        assert_eq!(read(&[(110, 9000, 110)]), (9000, 110));
    }
}
