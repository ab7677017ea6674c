//! A store that is restored from a backup cannot know what has run since that was taken.

use perdure_journal::{Cause, Position, StoreEvent, TokenId};

use crate::nodes::job;
use crate::run::Run;
use crate::{Fault, JobStatus, NodeState, Phase, Turn};

const CAUSE: &str = "the store is restored from a backup, and cannot know whether this job has run since";

impl Turn<'_> {
    /// Does nothing if this backup is on record as restored.
    pub(crate) fn restore(&mut self, backup: Position) -> Result<(), Fault> {
        match self.store()?.restoration {
            Some(last) if last.backup == backup => Ok(()),
            _ => self.emit_store(StoreEvent::Restored {
                backup,
                last_instance: self.counters.instance,
                last_message: self.counters.message,
            }),
        }
    }
}

pub(crate) fn interrupt_open_job(run: &mut Run, token: TokenId) {
    let state = run.instance().tokens.get(&token).map(|token| (&token.phase, &token.state));
    if let Some((Phase::Active, NodeState::Job(open))) = state
        && !open.idempotent
        && !matches!(open.status, JobStatus::Interrupted(_))
    {
        run.close_inner_waiters(token);
        run.clear_incident(token);
        job::interrupt(run, token, CAUSE);
    }
}

pub(crate) fn interrupt_if_it_may_have_run(run: &mut Run, token: TokenId) -> Result<(), Fault> {
    if may_have_run(run, token)? {
        interrupt_open_job(run, token);
    }
    Ok(())
}

/// Whether a non-idempotent job at the token may have run in the store that the backup was taken of.
fn may_have_run(run: &mut Run, mut token: TokenId) -> Result<bool, Fault> {
    let Some(restoration) = run.turn.store()?.restoration else { return Ok(false) };
    let mut id = run.instance().id;
    loop {
        let run = run.turn.run(id)?;
        // A retry of a run makes new jobs, and is the operator's word that they may run.
        let step =
            run.instance().progress.as_ref().and_then(|progress| progress.steps.get(&run.token(token).node));
        if step.is_some_and(|step| step.retried_at > restoration.backup) {
            return Ok(false);
        }
        match run.instance().cause {
            _ if id <= restoration.last_instance => return Ok(true),
            // The backup held its message, so it has been started there too.
            Cause::Starter { message: Some(held), .. } => return Ok(held <= restoration.last_message),
            Cause::Call { instance, token: call, .. } => (id, token) = (instance, call),
            _ => return Ok(false),
        }
    }
}
