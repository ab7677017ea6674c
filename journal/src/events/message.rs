//! What happens to a message that is kept. One that is taken at once has no stream.

use serde::{Deserialize, Serialize};

use crate::{DefinitionId, InstanceId, Text, Variables};

events! {
    MessageEvent {
        /// `streak` is its thrower's, so that a loop of messages through a guard meets the limit too.
        300 Held { ttl_ms: u64, queue: bool, streak: u32, thrower: Option<InstanceId> } data { name: Text, key: Option<Text>, variables: Variables },
        /// It is kept for this definition, which knows it by `key`.
        301 Claimed { definition: DefinitionId, standing: Standing } data { key: Option<Text> },
        302 Taken { definition: DefinitionId, instance: InstanceId },
        /// It had joined an instance of this definition, and no waiter came.
        303 Dropped { definition: DefinitionId },
        /// The definition no longer has a node to catch it, or its time has run out.
        304 Released { definition: DefinitionId },
        /// Its time to live begins again, since a guard has kept it past that.
        305 Renewed {},
        /// Its time has run out. Only guards still keep it.
        306 Expired {},
        307 Gone {},
        /// The data of all its earlier records is dropped, and it is no longer kept.
        308 Erased {},
    }
}

/// Why a message is kept for a definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    /// Nothing waits for it yet.
    Pending,
    /// It would start an instance, and waits for room.
    Guarded,
    /// For the unfinished instance that has its key.
    Joined,
}
