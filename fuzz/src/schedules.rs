//! A schedule moves forward, and counts down.

use perdure_model::{Due, Now, Schedule, TimerForm};

use crate::NOW_MS;

/// The night on which Europe's clocks go back.
const AUTUMN_MS: i64 = NOW_MS + 210 * 86_400_000;

pub(crate) fn check(form: TimerForm, text: &str) {
    let schedule = Schedule::parse(form, text).expect("the reader has accepted it");
    for wall_ms in [NOW_MS, AUTUMN_MS] {
        let now = Now { wall_ms, elapsed_ms: 0 };
        let Some(mut fired) = schedule.first(now) else { continue };
        for late_ms in [0, 3_600_000] {
            let waited_ms = wait_ms(fired.due, now).max(0).saturating_add(late_ms);
            let later = Now { wall_ms: wall_ms.saturating_add(waited_ms), elapsed_ms: waited_ms };
            let Some(next) = schedule.next(fired, later) else { break };
            assert!(wait_ms(next.due, later) > 0, "{text}: {next:?} follows {fired:?} at {later:?}");
            assert!(next.left < fired.left || (next.left, fired.left) == (None, None));
            fired = next;
        }
    }
}

fn wait_ms(due: Due, now: Now) -> i64 {
    match due {
        Due::Wall(at) => at.saturating_sub(now.wall_ms),
        Due::Elapsed(at) => at.saturating_sub(now.elapsed_ms),
    }
}
