//! Human tasks and copies.

use clap::{Args, Subcommand};

use crate::variables::VariableArgs;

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
    #[command(mut_arg("to", |to| to.required(true)))]
    Jump(Decision),
    /// Complete a countersigner's task, and set countersignDisagreeFlag
    Disagree(Decision),
    /// Hand your place to the user --to
    #[command(mut_arg("to", |to| to.required(true)))]
    Transfer(Decision),
    /// Add the user --to; at a countersign, with a task of their own
    #[command(mut_arg("to", |to| to.required(true)))]
    AddActor(Decision),
    /// Remove the user --to, unless they are the last
    #[command(mut_arg("to", |to| to.required(true)))]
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
