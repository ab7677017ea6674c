//! The triggers and webhooks of pipelines.

use clap::Subcommand;

#[derive(Subcommand)]
pub enum TriggerAction {
    /// List the triggers of the pipeline ID
    List { id: String },
    /// Let a trigger start runs; the setting survives deployments
    Enable { id: String, trigger: String },
    /// Keep a trigger from starting runs; the setting survives deployments
    Disable { id: String, trigger: String },
}

#[derive(Subcommand)]
pub enum WebhookAction {
    /// Show the token and the address of the webhook of the pipeline ID
    Show { id: String },
    /// Give it a new token; the old one stops working at once
    Rotate { id: String },
    /// Have signatures checked under a secret other than the token
    Secret {
        id: String,
        /// If it is left out or is -, it is read from standard input, which other users cannot see
        secret: Option<String>,
        /// Make the token the secret again
        #[arg(long, conflicts_with = "secret")]
        clear: bool,
    },
    /// List its deliveries, newest first
    Deliveries { id: String },
    /// Start a run of the latest version with the payload of an accepted delivery
    Replay {
        id: String,
        /// Its number, from `webhook deliveries`; by default the last that was accepted
        delivery: Option<u64>,
    },
}
