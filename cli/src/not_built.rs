//! Names that are reserved for what is planned, so that they are refused as such and not as misspellings.

use anyhow::bail;
use clap::builder::{Resettable, ValueParser};
use clap::{CommandFactory, error::ErrorKind};

use crate::args::{Cli, Command, TaskAction};

#[rustfmt::skip]
const COMMANDS: &[&str] = &[
    "diff", "move", "fork", "export", "erase", "prune", "compact", "backup", "rebuild", "webhook",
    "draw", "serve", "withdraw", "cc",
];

#[rustfmt::skip]
const TASK_ACTIONS: &[&str] = &[
    "return", "return-to-initiator", "jump", "disagree", "transfer", "add-actor", "remove-actor",
    "claim", "release",
];

/// Refuses a command line that asks for anything planned, and exits as clap does at an unknown name.
pub fn refuse(cli: &Cli) -> anyhow::Result<()> {
    let name = match &cli.command {
        Command::Other(words) if COMMANDS.contains(&words[0].as_str()) => words[0].clone(),
        Command::Task(TaskAction::Other(words)) if TASK_ACTIONS.contains(&words[0].as_str()) => {
            format!("task {}", words[0])
        }
        Command::Other(words) | Command::Task(TaskAction::Other(words)) => exit_at_unknown(&words[0]),
        Command::Deploy(deploy) if deploy.open_routing => "--open-routing".into(),
        Command::Run(run) if run.deploy.open_routing => "--open-routing".into(),
        Command::History(history) if history.as_scenario => "--as-scenario".into(),
        Command::Task(TaskAction::Approve(decision) | TaskAction::Reject(decision))
            if decision.to.is_some() =>
        {
            "--to".into()
        }
        _ if cli.global.server.is_some() => "--server".into(),
        _ if cli.global.directory.is_some() => "--directory".into(),
        _ => return Ok(()),
    };
    bail!("`{name}` is not built yet; `perdure --help` lists what is")
}

/// Parses again with no room for unknown names, which gives clap's own suggestion of a similar one.
fn exit_at_unknown(name: &str) -> ! {
    let strict = |command: clap::Command| {
        command
            .external_subcommand_value_parser(Resettable::<ValueParser>::Reset)
            .allow_external_subcommands(false)
    };
    strict(Cli::command()).mut_subcommand("task", strict).get_matches();
    Cli::command().error(ErrorKind::InvalidSubcommand, format!("there is no command `{name}`")).exit()
}
