//! The commands and their arguments. The doc comments are the help.

mod global;
mod history;
mod instances;
mod jobs;
mod people;
mod running;
#[cfg(test)]
mod snapshot;
mod triggers;

use std::path::PathBuf;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use perdure_server::api::{Head, Moment};

pub use global::*;
pub use history::*;
pub use instances::*;
pub use jobs::*;
pub use people::*;
pub use running::*;
pub use triggers::*;

use crate::limits::{self, Limits};
use crate::variables::VariableArgs;
use crate::{output, parse};

/// The bodies that `run` and `work` serve with no `--exec`.
pub const BUILT_IN: [&str; 2] = ["shell", "http"];

#[derive(Parser)]
#[command(name = "perdure", version, about = "A durable workflow engine in one process and one file")]
#[command(
    after_help = "Exit status: 0 done; 1 refused or failed; 2 wrong usage; 3 `run` left its instance waiting."
)]
pub struct Cli {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Read definitions and report all that is wrong with them, with no store
    Check {
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
    },
    /// Deploy, start the first definition, and work until it ends or needs the outside
    Run(Run),
    /// Deploy definitions; the same bytes with the same options change nothing
    Deploy(Deploy),
    /// List the definitions
    Definitions,
    /// Refuse new instances of a definition until it is deployed again
    Undeploy { id: String },
    /// Allow new instances of a disabled definition
    Enable { id: String },
    /// Refuse new instances of a definition until it is enabled
    Disable { id: String },
    /// Start an instance
    Start {
        /// The definition
        id: String,
        #[command(flatten)]
        start: Start,
    },
    /// Publish a message
    Publish(Publish),
    /// Send a signal to all that wait for it
    Signal {
        name: String,
        #[command(flatten)]
        variables: VariableArgs,
    },
    /// Execute jobs, shell and http steps among them, until none is left that can be done
    Work(Work),
    /// Deploy, then serve the HTTP API, fire timers and execute jobs until stopped
    Serve(Serve),
    /// List instances
    List(List),
    /// Show an instance, as it is or as it was
    Show {
        instance: u64,
        /// A position in the journal, or an RFC 3339 time
        #[arg(long, value_name = "POSITION|TIME")]
        at: Option<Moment>,
    },
    /// Tell all that happened to an instance or a definition
    History(History),
    /// Tell what changed in an instance between two positions or times
    Diff {
        instance: u64,
        /// A position in the journal, or an RFC 3339 time
        from: Moment,
        /// Likewise
        to: Moment,
    },
    /// Act as an outside worker
    #[command(subcommand)]
    Job(JobAction),
    /// List human tasks, and act on them as --actor
    #[command(subcommand)]
    Task(TaskAction),
    /// Take back an active instance, as the --actor who started it
    Withdraw { instance: u64 },
    /// Send copies of an instance, list them, and mark them read
    Cc(Cc),
    /// List and switch the triggers of a pipeline
    #[command(subcommand)]
    Trigger(TriggerAction),
    /// Show and rotate a pipeline's webhook, and list and replay its deliveries
    #[command(subcommand)]
    Webhook(WebhookAction),
    /// Try again at each incident of an instance, or reopen a failed run
    Retry { instance: u64 },
    /// Write variables of an instance, or local ones at a node
    Set(Set),
    /// End an instance and its children
    Cancel { instance: u64 },
    /// Stop an instance until it is resumed
    Suspend { instance: u64 },
    /// Go on with a suspended instance
    Resume { instance: u64 },
    /// Cancel the token at one node, and enter another
    Move {
        instance: u64,
        /// The node where the token is
        #[arg(long, value_name = "NODE")]
        from: String,
        /// The node to enter
        #[arg(long, value_name = "NODE")]
        to: String,
    },
    /// Start a new, suspended instance from another's state in the past
    Fork {
        instance: u64,
        /// A position in the journal, as `history` shows
        #[arg(long, value_name = "POSITION")]
        at: u64,
    },
    /// Check the hash chain, replay every stream and compare the indexes
    Verify {
        /// A head noted earlier, to find a journal that was cut short or rewritten since
        #[arg(long, value_name = "POSITION:HASH")]
        head: Option<Head>,
    },
    /// Write the journal to standard output: as JSON lines that can be checked, or as a CSV event log
    Export(Export),
    /// Remove the data of ended instances, and of their children, forks and messages
    #[command(override_usage = "perdure erase [OPTIONS] <INSTANCE|--key <KEY>>")]
    Erase {
        #[arg(required_unless_present = "key", conflicts_with = "key")]
        instance: Option<u64>,
        /// Erase every instance and message that has this key
        #[arg(long)]
        key: Option<String>,
    },
    /// Remove the instances that ended long ago, so that their space is used again
    Prune {
        /// How long ago, such as 30d or P30D
        #[arg(long, value_name = "DURATION", value_parser = parse::duration)]
        older_than: Duration,
    },
    /// Copy the store into a new file in its place, leaving behind all that was erased or pruned
    Compact,
    /// Copy the store to a new file, even while another process writes to it
    Backup { file: PathBuf },
    /// Make the indexes and snapshots anew from the journal
    Rebuild,
    /// Draw a definition's file, or an instance with its path, tokens and incidents, as SVG
    Draw(Draw),
    /// Evaluate FEEL, or ${…}
    Eval {
        #[arg(allow_hyphen_values = true)]
        expression: String,
        #[command(flatten)]
        variables: VariableArgs,
    },
    /// Print the JSON Schema of a pipeline, for editors
    Schema,
    /// Run scenarios: files, or the *.scenario.yaml under folders
    Test(Test),
    /// Print a script that completes commands and flags in a shell
    Completions { shell: clap_complete::Shell },
}

impl Cli {
    pub fn grammar() -> clap::Command {
        // As in a shell, a variable that is empty counts as unset.
        let is_empty = |name: &std::ffi::OsStr| std::env::var_os(name).is_some_and(|value| value.is_empty());
        let command = Self::command()
            .mut_args(|arg| if arg.get_env().is_some_and(is_empty) { arg.env(None) } else { arg });
        limits::declare(command)
    }

    /// Exits at all wrong usage that the arguments show by themselves.
    pub fn read() -> Self {
        let matches = Self::grammar().get_matches();
        let mut cli = Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        cli.global.limits =
            Limits::read(&matches).unwrap_or_else(|cause| exit_at_misuse(ErrorKind::InvalidValue, &cause));
        if let Some(conflict) = cli.conflict() {
            exit_at_misuse(ErrorKind::ArgumentConflict, &conflict);
        }
        cli
    }

    fn conflict(&self) -> Option<String> {
        let needs_file = |name| {
            let server = self.global.server.as_ref();
            server.map(|_| format!("`{name}` works on the store's file, and cannot go through --server"))
        };
        match &self.command {
            Command::Run(run) => needs_file("run").or(run.handlers.conflict()),
            Command::Work(work) => needs_file("work").or(work.handlers.conflict()),
            Command::Serve(serve) => needs_file("serve").or(serve.handlers.conflict()),
            Command::Compact => needs_file("compact"),
            Command::Rebuild => needs_file("rebuild"),
            Command::Export(Export { format: Format::Csv, .. }) if self.global.json => {
                Some("--json cannot go with --format csv".into())
            }
            _ => None,
        }
    }
}

/// Exits as clap does, at wrong usage that it cannot see by itself.
pub fn exit_at_misuse(kind: ErrorKind, message: &str) -> ! {
    Cli::grammar().error(kind, output::escape(message)).exit()
}
