//! Deploying, and running the engine.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::{BUILT_IN, Start};
use crate::parse;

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
pub struct Run {
    #[command(flatten)]
    pub deploy: Deploy,
    #[command(flatten)]
    pub start: Start,
    #[command(flatten)]
    pub handlers: Handlers,
    /// Wait for the timers and backoffs that are due within this long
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
    /// Wait for the timers and backoffs that are due within this long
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

impl Handlers {
    pub(super) fn conflict(&self) -> Option<String> {
        let mut seen = BTreeSet::new();
        let (job_type, _) = self.exec.iter().find(|(job_type, _)| !seen.insert(job_type))?;
        Some(format!("--exec names the type `{job_type}` twice; give it one command"))
    }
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
