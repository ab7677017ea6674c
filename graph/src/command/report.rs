//! What is said of a job, and by whom.

use perdure_journal::{Nonce, Text, Variables};

use crate::index::Place;

/// Who reports on a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Worker {
    /// In the process. It says where its job is, which spares a look-up.
    Handler(Place),
    Leaseholder(Nonce),
    /// Whoever had the job at this hand-out, counted from 1. For an idempotent job, that is anyone.
    OfHandOut(u32),
    /// Anyone who knows the job's id, such as an operator.
    Anyone,
}

#[derive(Clone, Debug)]
pub enum JobResult {
    /// For a pipeline's step, the object of these variables is its output.
    Completed(Variables),
    /// Any JSON text: of a pipeline's step, with the route that a router takes, or of a job that has one answer.
    Output {
        output: Option<Text>,
        route: Option<Text>,
    },
    /// A pipeline's step waits for a message, whose variables are then its output.
    Suspended {
        message: Text,
        key: Option<Text>,
    },
    /// Any other result, with what the attempt at a pipeline's step has cost.
    Costing(Usage, Box<JobResult>),
    /// With no backoff of its own, the model's holds.
    Failed {
        message: Text,
        backoff_ms: Option<u64>,
    },
    /// A failure whose worker says how many attempts are to follow. The variables become the job's locals.
    FailedLeaving {
        left: Option<u32>,
        message: Text,
        backoff_ms: Option<u64>,
        variables: Variables,
    },
    Threw {
        code: Text,
        message: Option<Text>,
        variables: Variables,
    },
    Panicked(Text),
}

#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// A decimal number.
    pub cost: Option<Text>,
    pub tokens: u64,
}
