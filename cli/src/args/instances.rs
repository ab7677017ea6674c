//! Starting instances, sending to them, listing and repairing them.

use std::time::Duration;

use clap::Args;

use crate::parse;
use crate::variables::VariableArgs;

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
    /// Only instances in this state
    #[arg(long, value_parser = parse::state())]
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
#[command(group = clap::ArgGroup::new("written").args(["var", "vars"]).multiple(true).required(true))]
pub struct Set {
    pub instance: u64,
    /// Write them as locals of the token at this node; of several, the one that has an incident
    #[arg(long, value_name = "NODE")]
    pub node: Option<String>,
    /// Which of the node's tokens, as `show` numbers them
    #[arg(long, value_name = "N", requires = "node")]
    pub token: Option<u64>,
    #[command(flatten)]
    pub variables: VariableArgs,
}
