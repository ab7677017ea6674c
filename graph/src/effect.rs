//! What the graph asks of the runtime.

use perdure_journal::{DefinitionId, IncidentKind, InstanceId, InstanceState, Text, WorkId};

use crate::index::Place;

/// To be acted on only once the command is on disk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    JobReady {
        job_type: Text,
        place: Place,
    },
    /// Whoever still works on it may stop.
    JobEnded(WorkId),
    InstanceEnded(InstanceId),
    Tally(Tally),
}

/// One more of something that metrics count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tally {
    Started(DefinitionId),
    Ended(DefinitionId, InstanceState),
    Incident(DefinitionId, IncidentKind),
    MessageDropped,
}
