//! Pruning unasked.

use perdure_graph::Command;
use perdure_journal::{Answer, Position, Time};

use crate::Machine;

/// So much of a downtime counts towards retention.
const COUNTED_DOWNTIME_MS: i64 = 24 * 3_600_000;
const SHORTEST_PAUSE_MS: u64 = 1000;
const LONGEST_PAUSE_MS: u64 = 3_600_000;

pub(crate) struct Retention {
    pub age_ms: u64,
    /// In elapsed time.
    pub next_ms: i64,
}

impl<T> Machine<T> {
    /// One slice, if it is time.
    pub(crate) fn retain(&mut self, time: Time) {
        let Some(Retention { age_ms, .. }) =
            self.retention.take_if(|retention| retention.next_ms <= time.elapsed_ms)
        else {
            return;
        };
        let command = Command::Prune { older_than_ms: age_ms, up_to: Position::MAX, is_automatic: true };
        let reply = self
            .execute(command.into(), time)
            .inspect_err(|failure| tracing::error!(%failure, "retention could not prune"));
        let goes_on =
            reply.is_ok_and(|reply| matches!(reply.answer, Answer::Pruned(pruned) if !pruned.is_done));
        // Each round writes a checkpoint, so an instance may stay a sixteenth longer than its age.
        let pause_ms = if goes_on { 0 } else { (age_ms / 16).clamp(SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS) };
        self.retention = Some(Retention { age_ms, next_ms: time.after(pause_ms) });
    }

    /// Whether or not retention is on now: it may be later.
    pub(crate) fn count_downtime(&mut self, time: Time) {
        let excess_ms = self.timekeeper.take_downtime_ms() - COUNTED_DOWNTIME_MS;
        if excess_ms > 0
            && let Err(failure) = self.execute(Command::CountDowntime { excess_ms }.into(), time)
        {
            tracing::error!(%failure, "a long downtime could not be put on record, so retention is off");
            self.retention = None;
        }
    }
}
