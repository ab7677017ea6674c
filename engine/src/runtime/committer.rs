//! A second thread for large commits, so that the writer can decide the next batch meanwhile.

use std::sync::Arc;
use std::thread;

use crossbeam_channel::{Receiver, Sender, bounded};
use perdure_store::{Batch, Snapshot};

use super::StoreFile;
use crate::{Error, Result};

/// Its thread ends when this is dropped.
pub(super) struct Committer {
    file: Arc<StoreFile>,
    batches: Sender<Arc<Batch>>,
    pub outcomes: Receiver<Result<Snapshot>>,
    under_way: Option<Arc<Batch>>,
}

impl Committer {
    pub fn start(file: &Arc<StoreFile>) -> Result<Self> {
        let ((batches, to_commit), (report, outcomes)) = (bounded::<Arc<Batch>>(1), bounded(1));
        let own = Arc::clone(file);
        let body = move || to_commit.iter().for_each(|batch| drop(report.send(commit(&own, &batch))));
        thread::Builder::new().name("perdure-commit".into()).spawn(body).map_err(super::no_thread)?;
        Ok(Self { file: Arc::clone(file), batches, outcomes, under_way: None })
    }

    pub fn is_busy(&self) -> bool {
        self.under_way.is_some()
    }

    pub fn begin(&mut self, batch: Arc<Batch>) {
        self.under_way = Some(Arc::clone(&batch));
        let _ = self.batches.send(batch);
    }

    /// Waits for the commit under way, if there is one.
    pub fn finish(&mut self) -> Result<Option<(Arc<Batch>, Snapshot)>> {
        let Some(batch) = self.under_way.take() else { return Ok(None) };
        let stopped =
            |_| Err(Error::outcome_unknown(self.file.path(), "the thread that commits has stopped"));
        Ok(Some((batch, self.outcomes.recv().unwrap_or_else(stopped)?)))
    }
}

/// Gives the store as the batch has left it.
pub(super) fn commit(file: &StoreFile, batch: &Batch) -> Result<Snapshot> {
    let _span =
        tracing::debug_span!("commit", records = batch.records.len(), rows = batch.rows.len()).entered();
    file.commit(batch)
        .map_err(|cause| Error::outcome_unknown(file.path(), format_args!("a commit failed: {cause}")))?;
    Ok(file.view().map_err(|cause| Error::outcome_unknown(file.path(), cause))?.snapshot)
}
