//! Where the reason that comes with a command is recorded.

use perdure_journal::{InstanceId, Stream};

use super::Command;

/// Which of a command's records keep its reason. That is erased with what it was given for, so others must not have it.
#[derive(Clone, Copy)]
pub enum ReasonFor {
    DefinitionsAndStore,
    InstancesAndMessages,
    Instance(InstanceId),
    /// The one that it makes, or whose job or task it names.
    FirstInstance,
}

impl Command {
    pub fn reason_is_for(&self) -> ReasonFor {
        use Command::*;
        match self {
            Deploy { .. }
            | DeployTogether(_)
            | Undeploy(_)
            | Disable(_)
            | Enable(_)
            | SwitchTrigger { .. }
            | Prune { .. } => ReasonFor::DefinitionsAndStore,
            Webhook(command) if command.changes_credentials() => ReasonFor::DefinitionsAndStore,
            Publish(_) | Signal { .. } | Lease { .. } | Erase(_) | EraseKey(_) => {
                ReasonFor::InstancesAndMessages
            }
            Retry(instance) | Resolve { instance, .. } | Cancel(instance) => ReasonFor::Instance(*instance),
            _ => ReasonFor::FirstInstance,
        }
    }
}

impl ReasonFor {
    /// To be asked of each record in turn.
    pub fn goes_to(&mut self, stream: Stream) -> bool {
        if let (Self::FirstInstance, Stream::Instance(first)) = (*self, stream) {
            *self = Self::Instance(first);
        }
        match (*self, stream) {
            (Self::DefinitionsAndStore, Stream::Definition(_) | Stream::Store) => true,
            (Self::InstancesAndMessages, Stream::Instance(_) | Stream::Message(_)) => true,
            (Self::Instance(id), Stream::Instance(found)) => id == found,
            _ => false,
        }
    }
}
