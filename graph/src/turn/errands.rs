//! What a command sets going. It waits in two queues, so that nothing recurses from one instance into another.

use perdure_journal::{DefinitionId, MessageId, Text};

use crate::run::Run;
use crate::{Fault, Turn};

/// Work on held messages. It is done once the instances have come to rest, so that their waiters are open.
pub(crate) enum Errand {
    /// Lets a definition's starters take the messages that wait for room, from those above `after` on.
    Admit { definition: DefinitionId, after: MessageId },
    /// Takes out of that line the messages whose key now has an instance.
    Overtake { definition: DefinitionId, key: Text, after: MessageId },
    /// Resolves again the messages that were queued behind an instance that has ended.
    Dequeue { definition: DefinitionId, key: Text, after: MessageId },
    /// Resolves again the messages that were held for a halted instance's waiter, and that it has not taken.
    Unblock { definition: DefinitionId, name: Text, key: Text, after: MessageId },
}

impl Turn<'_> {
    /// Until no instance is awake and no errand is left.
    pub(super) fn run_to_rest(&mut self) -> Result<(), Fault> {
        loop {
            if let Some(slot) = self.awake.pop_front() {
                Run::new(self, slot).advance()?;
            } else if let Some(errand) = self.errands.pop_front() {
                self.streak = 0;
                match errand {
                    Errand::Admit { definition, after } => self.admit(definition, after)?,
                    Errand::Overtake { definition, key, after } => self.overtake(definition, key, after)?,
                    Errand::Dequeue { definition, key, after } => self.dequeue(definition, key, after)?,
                    Errand::Unblock { definition, name, key, after } => {
                        self.unblock(definition, name, key, after)?
                    }
                }
            } else {
                return Ok(());
            }
        }
    }
}
