//! What must be known of the batches before a failed commit, to go on rightly after it.

use std::collections::BTreeMap;

use perdure_graph::Fault;
use perdure_journal::{Position, WorkId};

#[derive(Default)]
pub(crate) struct Doubt {
    /// The store's mark as a backup when the machine was opened.
    backup: Option<Position>,
    /// Where the last batch that is known to be on disk ends.
    committed: Position,
    /// Where the last batch that was taken ends.
    taken: Position,
    /// The jobs whose handlers must be told to stop, if the store has come as far as the position.
    untold: BTreeMap<WorkId, Position>,
}

impl Doubt {
    pub fn new(backup: Option<Position>) -> Self {
        Self { backup, ..Self::default() }
    }

    pub fn take_batch(&mut self, end: Position) {
        self.taken = end;
    }

    pub fn committed(&mut self) {
        self.committed = self.taken;
        self.untold.clear();
    }

    /// The batch that was taken ends this job, and its commit has failed.
    pub fn may_have_ended(&mut self, job: WorkId) {
        self.untold.entry(job).or_insert(self.taken);
    }

    /// The lock is given up to open the file anew. A backup that has been moved in meanwhile gives out ids again
    /// that running handlers have, so only a new machine may take it on.
    pub fn recovered(&mut self, backup: Option<Position>, end: Position) -> Result<(), Fault> {
        if backup != self.backup || end < self.committed {
            return Err(Fault::Io(
                "an earlier copy has taken its place; put the store back, or start the engine anew".into(),
            ));
        }
        self.untold.retain(|_, position| *position <= end);
        Ok(())
    }

    pub fn ended_jobs(&self) -> impl Iterator<Item = WorkId> {
        self.untold.keys().copied()
    }
}
