//! Acting as an outside worker.

use std::time::Duration;

use clap::{Args, Subcommand};
use perdure_server::api::Lease;

use crate::parse;
use crate::variables::VariableArgs;

#[derive(Subcommand)]
pub enum JobAction {
    /// List the open jobs
    List,
    /// Lease the oldest job of a type; refused if none is on offer
    Take {
        #[arg(value_name = "TYPE")]
        job_type: String,
        /// How long the job is yours
        #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = parse::period)]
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
        /// How long to wait before the next attempt, in place of the model's backoff
        #[arg(long, value_name = "DURATION", value_parser = parse::duration)]
        backoff: Option<Duration>,
        #[command(flatten)]
        usage: Usage,
    },
    /// End a job with a BPMN error
    Throw {
        #[command(flatten)]
        held: HeldJob,
        code: String,
        /// What went wrong
        #[arg(long, value_name = "TEXT")]
        message: Option<String>,
        #[command(flatten)]
        variables: VariableArgs,
    },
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
    #[arg(long, value_name = "NUMBER", value_parser = parse::decimal)]
    pub cost: Option<String>,
    /// How many tokens it has used
    #[arg(long, value_name = "N")]
    pub tokens: Option<u64>,
}
