//! The bodies that reach outside the engine, and so run only where the host switches them on.

#[cfg(feature = "http")]
pub(crate) mod http;
pub(crate) mod shell;

use crate::JobError;

/// It is never recorded, since the attempt is over by then.
fn cancelled() -> JobError {
    JobError::new("the step was cancelled")
}
