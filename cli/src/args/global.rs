//! The options of every command.

use std::path::PathBuf;

use clap::Args;

use crate::limits::Limits;
use crate::parse;

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Global {
    /// The store; only `run`, `deploy` and `serve` create it
    #[arg(long, global = true, value_name = "FILE", env = "PERDURE_STORE", default_value = "perdure.db")]
    pub store: PathBuf,
    /// Print one JSON object, or one a line for a list
    #[arg(long, global = true)]
    pub json: bool,
    /// Who acts, for the record
    #[arg(long, global = true, value_name = "NAME")]
    pub actor: Option<String>,
    /// Why, for the record
    #[arg(long, global = true, value_name = "TEXT")]
    pub reason: Option<String>,
    /// Repeated with this id within 24 hours, a command gives its first answer and has no effect
    #[arg(long, global = true, value_name = "ID")]
    pub request_id: Option<String>,
    /// A YAML file of users and departments, for the tasks that are assigned by leader, role or group
    #[arg(long, global = true, value_name = "FILE")]
    pub directory: Option<PathBuf>,
    /// Change a store although its program's interceptors and fallbacks are not here; this goes on record
    #[arg(long, global = true)]
    pub without_hooks: bool,
    /// Refuse new work while the store uses more than this, such as 500MB or 2GiB
    #[arg(long, global = true, value_name = "SIZE", env = "PERDURE_MAX_SIZE", value_parser = parse::size)]
    pub max_size: Option<u64>,
    /// How to write the file; `flash` spares an SD card
    #[arg(long, global = true, value_name = "NAME", env = "PERDURE_PROFILE", value_parser = parse::profile())]
    pub profile: Option<perdure::Profile>,
    /// Send the command to a running `serve`, with $PERDURE_TOKEN, and open no file
    #[arg(long, global = true, value_name = "URL", value_parser = parse::url)]
    pub server: Option<String>,
    #[arg(skip)]
    pub limits: Limits,
}
