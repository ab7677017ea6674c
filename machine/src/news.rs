//! What a batch has brought about, for long polls and metrics.

use perdure_graph::Tally;
use perdure_journal::Text;

#[derive(Debug, Default)]
pub struct News {
    /// Of the jobs that have come on offer. A type may be there more than once.
    pub job_types: Vec<Text>,
    pub tallies: Vec<Tally>,
    /// Of each timer that has fired.
    pub late_ms: Vec<u64>,
}

impl News {
    pub(crate) fn job_ready(&mut self, job_type: &Text) {
        if !self.job_types.iter().rev().take(4).any(|known| known == job_type) {
            self.job_types.push(job_type.clone());
        }
    }
}
