//! The `perdure` binary, driven as a user would.

mod approvals;
mod bad_input;
mod commands;
mod exec;
mod output;
mod pipelines;
mod sandbox;
mod sigkill;
