//! Bringing instances into the processor's cache.

use std::hint::black_box;

use perdure_journal::Cause;

use super::{Instance, Phase};
use crate::NodeState;

/// Of a small instance, these are its root and its job.
const FETCHED_TOKENS: usize = 2;

/// Reads a field from each part of these instances' memory. In a tight loop the processor waits for many at once, where
/// their turns would wait for one after the other.
pub fn prefetch(instances: &[&Instance]) {
    for it in instances {
        black_box((it.id, it.ended_ms, it.erased_at, it.next_token, it.nonce[0], it.effort.has_run_away));
        black_box((it.key.is_some(), it.initiator.is_some(), matches!(it.cause, Cause::Call { .. })));
        black_box((it.tokens.len(), it.waiters.len(), it.passed.len(), it.visits.len(), it.sources.len()));
        black_box((it.ready.is_empty(), it.resting.is_empty(), it.condition_waiters.len(), it.done.len()));
    }
    for it in instances.iter().flat_map(|instance| instance.tokens.values().take(FETCHED_TOKENS)) {
        black_box((it.scope, it.phase == Phase::Active, it.incident.is_some(), it.completions.len()));
        black_box((it.locals.is_empty(), it.result.is_empty(), it.children.is_empty(), it.waiters.len()));
        if let NodeState::Job(job) = &it.state {
            black_box((job.id, job.status));
        }
    }
}
