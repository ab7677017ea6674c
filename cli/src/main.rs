//! The `perdure` command. It knows the engine only by its public API.

mod args;
mod client;
mod commands;
mod exec;
mod global;
mod input;
mod json;
mod live;
mod meter;
mod not_built;
mod output;
mod parse;
mod session;
mod stop;
mod table;
mod variables;

use std::process::ExitCode;

use clap::Parser;

/// How a command ended. Wrong usage, which is 2, is clap's to report.
#[derive(Clone, Copy)]
enum Status {
    Done = 0,
    Failed = 1,
    Waiting = 3,
}

#[tokio::main]
async fn main() -> ExitCode {
    let status = commands::execute(args::Cli::parse()).await.unwrap_or_else(|error| {
        output::error(format_args!("{error:#}"));
        Status::Failed
    });
    if let Some(cause) = output::write_failure() {
        output::error(format_args!("cannot write to standard output: {cause}"));
        return ExitCode::from(Status::Failed as u8);
    }
    ExitCode::from(status as u8)
}
