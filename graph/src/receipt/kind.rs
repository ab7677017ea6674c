//! A request as its receipt names it. An id that is repeated must come with the same kind and the same subject.

use crate::{Command, JobResult, Turn, webhook};

/// Follows the words that are shown.
pub(super) const DIGEST_MARK: &str = " #";

impl Turn<'_> {
    /// It has a subject wherever the answer would not show that it was for another.
    pub(super) fn name_request(&self, command: &Command) -> String {
        use Command::*;
        let kind = command.kind();
        // A name may be a caller's data, which could not be erased from here.
        let digest = |names: &[&str]| {
            let [a, b, c, d, ..] = self.receipt_id(&[&["subject"], names].concat());
            format!("{kind}{DIGEST_MARK}{:08x}", u32::from_be_bytes([a, b, c, d]))
        };
        match command {
            Undeploy(name) | Disable(name) | Enable(name) | Lease { job_type: name, .. } => digest(&[name]),
            SwitchTrigger { definition, trigger, .. } => digest(&[definition, trigger]),
            SetVariables { instance, .. }
            | SetVariablesAt { instance, .. }
            | Resolve { instance, .. }
            | Retry(instance)
            | Cancel(instance)
            | Suspend(instance)
            | Resume(instance)
            | Withdraw(instance)
            | Copy { instance, .. }
            | ReadCopy(instance)
            | Move { instance, .. }
            | Fork { instance, .. } => format!("{kind}, instance {instance}"),
            ExtendLease { job, .. } | Release { job, .. } | Report { job, .. } | SetAttempts { job, .. } => {
                format!("{kind}, job {job}")
            }
            Assign { task, .. } | Act(crate::Act { task, .. }) => format!("{kind}, task {task}"),
            _ => kind.into(),
        }
    }
}

impl Command {
    fn kind(&self) -> &'static str {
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
