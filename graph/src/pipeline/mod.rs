//! Pipelines. A run is an instance, and a step is a node under its root; what differs is here.
//!
//! The scheduler decides by the six kinds alone when a step runs or is skipped. Bodies do the work. A failure takes
//! the place of an incident.

pub(crate) mod body;
pub(crate) mod failure;
mod progress;
mod reducer;
pub(crate) mod scheduler;
pub(crate) mod step;
mod triggers;
pub mod webhook;

pub use progress::{Progress, StepProgress};
