//! Reading the past.

use std::path::PathBuf;

use clap::Args;
use perdure_server::api::Moment;

#[derive(Args)]
pub struct History {
    #[arg(required_unless_present = "definition", conflicts_with = "definition")]
    pub instance: Option<u64>,
    /// Tell of a definition: its deployments and starters
    #[arg(long, value_name = "ID")]
    pub definition: Option<String>,
    /// Tell the engine's bookkeeping too, and cut nothing short; --json always does
    #[arg(long)]
    pub all: bool,
    /// Write a scenario that repeats the instance's history under `perdure test`
    #[arg(long, conflicts_with_all = ["definition", "all"])]
    pub as_scenario: bool,
    /// Put the scenario in this folder, with the stored definitions beside it
    #[arg(long, value_name = "DIR", requires = "as_scenario")]
    pub out: Option<PathBuf>,
}

#[derive(Args)]
pub struct Draw {
    /// A number is an instance; write ./7 for a file of that name
    #[arg(value_name = "FILE|INSTANCE")]
    pub subject: PathBuf,
    /// Draw the instance as it was at a position in the journal, or an RFC 3339 time
    #[arg(long, value_name = "POSITION|TIME")]
    pub at: Option<Moment>,
    /// Write to this file, and not to standard output
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

#[derive(Args)]
pub struct Export {
    /// Only this instance
    pub instance: Option<u64>,
    #[arg(long, value_enum, default_value_t = Format::Jsonl)]
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// A line for each record, with the bytes from which the hash chain is checked
    Jsonl,
    /// A row for each completed activity: case, activity, time, resource
    Csv,
}
