//! Names that are reserved for what is planned, so that they are refused as such and not as misspellings.

use anyhow::bail;
use clap::builder::{Resettable, ValueParser};
use clap::{CommandFactory, error::ErrorKind};

use crate::args::{Cli, Command, exit_at_misuse};

const COMMANDS: &[&str] = &["webhook"];

/// Refuses a command line that asks for anything planned, and exits as clap does at an unknown name.
pub fn refuse(cli: &Cli) -> anyhow::Result<()> {
    let name = match &cli.command {
        Command::Other(words) if COMMANDS.contains(&words[0].as_str()) => words[0].clone(),
        Command::Other(words) => exit_at_unknown(&words[0]),

        _ => return Ok(()),
    };
    bail!("`{name}` is not built yet; `perdure --help` lists what is")
}

/// Parses again with no room for unknown names, which gives clap's own suggestion of a similar one.
fn exit_at_unknown(name: &str) -> ! {
    Cli::command()
        .external_subcommand_value_parser(Resettable::<ValueParser>::Reset)
        .allow_external_subcommands(false)
        .get_matches();
    exit_at_misuse(ErrorKind::InvalidSubcommand, &format!("there is no command `{name}`"))
}
