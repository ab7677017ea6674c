//! The `perdure` binary, driven as a user would.

mod approvals;
mod bad_input;
mod commands;
mod damage;
mod draw;
mod exec;
mod export;
#[cfg(target_os = "linux")]
mod full_disk;
mod history;
mod json;
mod limits;
mod locals;
#[cfg(unix)]
mod manual;
mod output;
mod pipelines;
mod repair;
mod repeat;
mod sandbox;
mod serve;
mod server;
mod sigkill;
mod snapshot;
mod upkeep;
#[cfg(unix)]
mod zones;
