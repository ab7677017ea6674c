//! The `perdure` binary, driven as a user would.

mod approvals;
mod bad_input;
mod commands;
mod damage;
mod draw;
mod exec;
mod export;
mod history;
mod output;
mod pipelines;
mod repair;
mod repeat;
mod sandbox;
mod sigkill;
mod upkeep;
#[cfg(unix)]
mod zones;
