//! The commands and their arguments. The doc comments are the help.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use perdure_server::api::{Head, Lease, Moment};

use crate::commands::WebhookAction;
use crate::parse;
use crate::variables::VariableArgs;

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
    /// How to write the file: `standard`, or `flash` to spare an SD card
    #[arg(long, global = true, value_name = "NAME", env = "PERDURE_PROFILE", value_parser = parse::profile)]
    pub profile: Option<perdure::Profile>,
    /// Send the command to a running `serve`, with $PERDURE_TOKEN, and open no file
    #[arg(long, global = true, value_name = "URL", value_parser = parse::url)]
    pub server: Option<String>,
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
    /// Write variables of an instance
    #[command(group = clap::ArgGroup::new("written").args(["var", "vars"]).multiple(true).required(true))]
    Set {
        instance: u64,
        #[command(flatten)]
        variables: VariableArgs,
    },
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
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub deploy: Deploy,
    #[command(flatten)]
    pub start: Start,
    #[command(flatten)]
    pub handlers: Handlers,
    /// Wait for timers that are due within this long
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = parse::duration)]
    pub wait: Duration,
    /// Start a new run of a pipeline even if an earlier one was cut off
    #[arg(long)]
    pub new: bool,
}

#[derive(Args)]
pub struct Work {
    #[command(flatten)]
    pub handlers: Handlers,
    /// Wait for the delays and backoffs of pipelines' runs that end within this long
    #[arg(long, value_name = "DURATION", value_parser = parse::duration)]
    pub wait: Option<Duration>,
}

#[derive(Args)]
#[command(mut_arg("files", |files| files.required(false)))]
pub struct Serve {
    #[command(flatten)]
    pub deploy: Deploy,
    #[command(flatten)]
    pub handlers: Handlers,
    /// Where to listen; with the port 0, the first line of output tells the one that was free
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080", value_parser = parse::address)]
    pub listen: String,
    /// A YAML file that maps each bearer token to its `actor` and `role`; without it, only loopback is served
    #[arg(long, value_name = "FILE")]
    pub tokens: Option<PathBuf>,
    /// Serve any address with no tokens, so that whoever reaches it can do everything
    #[arg(long, conflicts_with = "tokens")]
    pub insecure: bool,
    /// Run this body of pipelines; whoever may deploy can then run any command, or reach any address, as this process
    #[arg(long, value_name = "BODY", value_parser = BUILT_IN, value_delimiter = ',')]
    pub allow: Vec<String>,
}

#[derive(Args)]
pub struct Deploy {
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Open no starters: an instance is started explicitly, and waits at its start nodes
    #[arg(long)]
    pub manual_start: bool,
    /// Allow at most this many unfinished instances
    #[arg(long, value_name = "N")]
    pub max_active: Option<u64>,
    /// Allow at most N starts in any period, such as 10/PT1M
    #[arg(long, value_name = "N/DURATION", value_parser = parse::rate)]
    pub max_rate: Option<(u64, Duration)>,
    /// Never run a job of this type twice unasked, whatever the model says
    #[arg(long, value_name = "TYPE")]
    pub non_idempotent: Vec<String>,
    /// Let whoever acts steer past later approvers: `jump`, tf_nextNodeOperator, and variables as assignees
    #[arg(long)]
    pub open_routing: bool,
}

#[derive(Args)]
#[group(skip)]
pub struct Start {
    /// The instance's key, unique among the definition's unfinished instances
    #[arg(long)]
    pub key: Option<String>,
    /// The start node to pass
    #[arg(long, value_name = "NODE")]
    pub at: Option<String>,
    #[command(flatten)]
    pub variables: VariableArgs,
}

#[derive(Args)]
pub struct Handlers {
    /// Run jobs of TYPE (* for all others) under `sh -c`: variables in as JSON, a JSON object or nothing out
    #[arg(long, value_name = "TYPE=COMMAND", value_parser = parse::assignment)]
    pub exec: Vec<(String, String)>,
    /// How many commands of each --exec may run at once
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    pub concurrency: u16,
    /// Meanwhile, prune the instances that ended longer ago than this
    #[arg(long, value_name = "DURATION", value_parser = parse::duration)]
    pub retention: Option<Duration>,
}

#[derive(Args)]
pub struct Export {
    /// Only this instance
    pub instance: Option<u64>,
    #[arg(long, value_enum, default_value_t = Format::Jsonl)]
    pub format: Format,
    /// Short for --format csv
    #[arg(long, conflicts_with = "format")]
    pub csv: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// A line for each record, with the bytes from which the hash chain is checked
    Jsonl,
    /// A row for each completed activity: case, activity, time, resource
    Csv,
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
    #[arg(long, short, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

#[derive(Args)]
pub struct Publish {
    pub name: String,
    /// The correlation key; without it, each definition derives one from the variables
    #[arg(long)]
    pub key: Option<String>,
    /// A second message with this id, name and key is a duplicate
    #[arg(long)]
    pub id: Option<String>,
    /// How long it is held if nothing takes it [default: 1h]
    #[arg(long, value_name = "DURATION", value_parser = parse::duration)]
    pub ttl: Option<Duration>,
    /// If it joins an instance that ends without it, start the next instance with it
    #[arg(long)]
    pub queue: bool,
    #[command(flatten)]
    pub variables: VariableArgs,
}

#[derive(Args)]
pub struct List {
    /// active, suspended, completed, failed, cancelled, rejected or withdrawn
    #[arg(long)]
    pub state: Option<perdure::InstanceState>,
    /// Only instances of this definition
    #[arg(long, value_name = "ID")]
    pub definition: Option<String>,
    /// Only instances with this key
    #[arg(long)]
    pub key: Option<String>,
    /// Only instances that this user has started
    #[arg(long, value_name = "USER")]
    pub initiator: Option<String>,
    /// Only instances that have an incident
    #[arg(long)]
    pub incident: bool,
}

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
pub struct Test {
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Crash and recover after every step
    #[arg(long)]
    pub restart_each_step: bool,
    /// Also check that the past reads as it was live, that the index can be rebuilt, and that histories repeat
    #[arg(long)]
    pub check_history: bool,
    /// Leave each scenario's store in this folder, for `show` and `history`
    #[arg(long, value_name = "DIR")]
    pub keep: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum JobAction {
    /// List the open jobs
    List,
    /// Lease the oldest job of a type; refused if none is on offer
    Take {
        #[arg(value_name = "TYPE")]
        job_type: String,
        /// How long the job is yours
        #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = parse::duration)]
        lease: Duration,
    },
    /// Complete a job, an interrupted one too, with the variables as its result
    Complete {
        #[command(flatten)]
        held: HeldJob,
        #[command(flatten)]
        variables: VariableArgs,
        /// A step's output, a task's actors or a gateway's flow: JSON if it parses, else text
        #[arg(long, value_name = "VALUE", conflicts_with_all = ["var", "vars"], allow_negative_numbers = true)]
        output: Option<String>,
        /// The route that a pipeline's router takes
        #[arg(long, conflicts_with_all = ["var", "vars"])]
        route: Option<String>,
        #[command(flatten)]
        usage: Usage,
    },
    /// Report a failed attempt
    Fail {
        #[command(flatten)]
        held: HeldJob,
        /// What went wrong
        #[arg(long, value_name = "TEXT", default_value = "failed from the command line")]
        message: String,
        #[command(flatten)]
        usage: Usage,
    },
    /// End a job with a BPMN error
    Throw {
        #[command(flatten)]
        held: HeldJob,
        code: String,
        #[command(flatten)]
        variables: VariableArgs,
    },
}

#[derive(Subcommand)]
pub enum TaskAction {
    /// List the open human tasks
    List {
        /// Only those that this user may act on
        #[arg(long = "for", value_name = "USER")]
        user: Option<String>,
        /// List instead those that the user has done; the user defaults to --actor
        #[arg(long)]
        done: bool,
    },
    /// Complete a task
    Approve(Decision),
    /// End the instance as rejected; at a pipeline's gate, only say no
    Reject(Decision),
    /// Open the previous task again, for whoever did it
    Return(Decision),
    /// Cancel all that is open, and open the first task for the initiator
    ReturnToInitiator(Decision),
    /// Cancel all that is open, and enter the node --to; needs open routing
    Jump(Decision),
    /// Complete a countersigner's task, and set countersignDisagreeFlag
    Disagree(Decision),
    /// Hand your place to the user --to
    Transfer(Decision),
    /// Add the user --to; at a countersign, with a task of their own
    AddActor(Decision),
    /// Remove the user --to, unless they are the last
    RemoveActor(Decision),
    /// Become the task's only actor
    Claim(Decision),
    /// Undo a claim
    Release(Decision),
}

#[derive(Args)]
pub struct Decision {
    pub task: u64,
    /// The user of a transfer, an addition or a removal; the node of a jump
    #[arg(long, value_name = "USER|NODE")]
    pub to: Option<String>,
    /// A remark, for the record; at a gate it is the output's `reason`
    #[arg(long, value_name = "TEXT")]
    pub comment: Option<String>,
    /// Act although --actor is not one of the task's; this goes on record
    #[arg(long)]
    pub as_operator: bool,
    #[command(flatten)]
    pub variables: VariableArgs,
}

#[derive(Args)]
#[command(subcommand_negates_reqs = true)]
#[command(
    override_usage = "perdure cc [OPTIONS] <INSTANCE> --to <USER>...\n       perdure cc [OPTIONS] <COMMAND>"
)]
pub struct Cc {
    /// The instance to send copies of
    #[arg(required = true)]
    pub instance: Option<u64>,
    /// Who gets a copy; blanks and those who have one are left out
    #[arg(long, required = true, value_name = "USER", num_args = 1.., value_delimiter = ',')]
    pub to: Vec<String>,
    #[command(subcommand)]
    pub action: Option<CcAction>,
}

#[derive(Subcommand)]
pub enum CcAction {
    /// List a user's copies
    List {
        /// Whose [default: --actor]
        #[arg(long = "for", value_name = "USER")]
        user: Option<String>,
        /// Only those that are not marked read
        #[arg(long)]
        unread: bool,
    },
    /// Mark as read the copy that --actor has
    Read { instance: u64 },
}

#[derive(Args)]
pub struct HeldJob {
    pub job: u64,
    /// As `job take` gave it: the report is then refused if the job has gone to another. A server's workers need it
    #[arg(long, value_name = "TOKEN")]
    pub lease: Option<Lease>,
}

#[derive(Args)]
pub struct Usage {
    /// What this attempt at a pipeline's step has cost, as a decimal number
    #[arg(long, value_name = "NUMBER")]
    pub cost: Option<String>,
    /// How many tokens it has used
    #[arg(long, value_name = "N")]
    pub tokens: Option<u64>,
}

#[derive(Subcommand)]
pub enum TriggerAction {
    /// List the triggers of the pipeline ID
    List { id: String },
    /// Let a trigger start runs; the setting survives deployments
    Enable { id: String, trigger: String },
    /// Keep a trigger from starting runs; the setting survives deployments
    Disable { id: String, trigger: String },
}

/// Exits as clap does, at wrong usage that it cannot see by itself.
pub fn exit_at_misuse(kind: clap::error::ErrorKind, message: &str) -> ! {
    <Cli as clap::CommandFactory>::command().error(kind, message).exit()
}

#[test]
fn every_command_is_well_declared() {
    <Cli as clap::CommandFactory>::command().debug_assert();
}
