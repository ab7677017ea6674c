//! The `perdure` command. It knows the engine only by its public API.

mod args;
mod client;
mod commands;
mod exec;
mod failure;
mod global;
mod input;
mod json;
mod limits;
mod live;
mod meter;
mod output;
mod parse;
mod session;
mod stop;
mod table;
mod variables;

use std::process::ExitCode;

use tokio::signal::unix::{SignalKind, signal};

/// How a command ended. Wrong usage, which is 2, is clap's to report.
#[derive(Clone, Copy)]
enum Status {
    Done = 0,
    Failed = 1,
    Waiting = 3,
}

#[tokio::main]
async fn main() -> ExitCode {
    // By default this signal kills. Handled, it makes a write past `ulimit -f` an error, as on a full disk.
    let _file_too_large = signal(SignalKind::from_raw(libc::SIGXFSZ));
    let cli = args::Cli::read();
    let is_json = cli.global.json;
    let status = commands::execute(cli).await.unwrap_or_else(|error| {
        failure::report(error, is_json);
        Status::Failed
    });
    if let Some(cause) = output::write_failure() {
        output::error(format_args!("cannot write to standard output: {cause}"));
        return ExitCode::from(Status::Failed as u8);
    }
    ExitCode::from(status as u8)
}
