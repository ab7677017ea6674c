//! The kinds of request, as a receipt stores them. A request id that is repeated must come with the same kind.

use crate::{Command, JobResult, webhook};

impl Command {
    pub(super) fn kind(&self) -> &'static str {
        use Command::*;
        match self {
            Deploy { .. } | DeployTogether(_) => "deploy",
            Undeploy(_) => "undeploy",
            Disable(_) => "disable",
            Enable(_) => "enable",
            SwitchTrigger { enabled: true, .. } => "enable trigger",
            SwitchTrigger { enabled: false, .. } => "disable trigger",
            Start { .. } | StartVersion { .. } | StartAsTrigger { .. } => "start",
            Webhook(command) => match **command {
                webhook::Command::Deliver { .. } => "deliver",
                webhook::Command::Replay { .. } => "replay",
                webhook::Command::Rotate(_) => "rotate",
                webhook::Command::SetSecret(..) => "secret",
            },
            Publish(_) => "publish",
            Signal { .. } => "signal",
            SetVariables { .. } | SetVariablesAt { .. } => "set",
            Resolve { .. } => "resolve",
            Retry(_) => "retry",
            Cancel(_) => "cancel",
            Suspend(_) => "suspend",
            Resume(_) => "resume",
            Lease { .. } => "take",
            ExtendLease { .. } => "extend",
            Release { .. } => "release job",
            Report { result, .. } => kind_of(result),
            SetAttempts { .. } => "attempts",
            Assign { .. } => "assign",
            Act(act) => act.action.name(),
            Withdraw(_) => "withdraw",
            Copy { .. } => "copy",
            ReadCopy(_) => "read copy",
            Move { .. } => "move",
            Fork { .. } => "fork",
            Erase(_) | EraseKey(_) => "erase",
            Prune { .. } => "prune",
            HandOut(_)
            | HandOutStep(_)
            | Interrupt { .. }
            | Fire { .. }
            | Continue(_)
            | CorrectClock { .. }
            | CountDowntime { .. }
            | Restore(_)
            | InterruptRestored(_)
            | CompareHooks { .. }
            | Halt { .. } => "internal",
        }
    }
}

fn kind_of(result: &JobResult) -> &'static str {
    use JobResult::*;
    match result {
        Completed(_) | Output { .. } => "complete",
        Suspended { .. } => "await",
        Failed { .. } | FailedLeaving { .. } | Panicked(_) => "fail",
        Threw { .. } => "throw",
        Costing(_, result) => kind_of(result),
    }
}
