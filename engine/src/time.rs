//! Between the standard library's times and the journal's milliseconds.

use std::panic::catch_unwind;
use std::pin::pin;
use std::task::{Context, Waker};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use perdure_journal::{Due, Time};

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
