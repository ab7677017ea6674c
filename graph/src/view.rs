//! What deciding needs from the world outside the graph.

use std::sync::Arc;

use perdure_journal::{
    DefinitionId, InstanceEvent, InstanceId, Position, Pruned, StoreState, Stream, Time, WorkId,
};

use crate::index::Key;
use crate::{Fault, Horizon, State, Template};

/// An instance's events from its first on, and the position and time of the record that they end with.
pub struct Past {
    pub events: Vec<InstanceEvent>,
    pub position: Position,
    pub time: Time,
}

pub trait Index {
    /// Up to `limit` keys that begin with `prefix`, in order, from the key `from` on.
    fn scan(&self, prefix: &[u8], from: &[u8], limit: usize) -> Result<Vec<Key>, Fault>;
}

/// The store as the commands before this one have left it, committed or not.
pub trait View: Index {
    /// Hands over a stream's state, if it has any records. The [`Workbench`](crate::Workbench) gives it back.
    fn check_out(&mut self, stream: Stream) -> Result<Option<State>, Fault>;

    fn definition_id(&mut self, name: &str) -> Result<Option<DefinitionId>, Fault>;

    fn template(&mut self, definition: DefinitionId, version: u32) -> Result<Arc<Template>, Fault>;

    /// Makes known the template of a version that this very command deploys.
    fn add_template(&mut self, definition: DefinitionId, version: u32, template: Arc<Template>);

    /// Adds a row that is not there, or removes one that is.
    fn stage(&mut self, key: Key, present: bool);

    /// How many rows begin with `prefix`.
    fn count(&mut self, prefix: &[u8]) -> Result<u64, Fault>;

    /// Whether a handler in the process has the job now. For an idempotent job, that is not on record.
    fn is_running(&self, job: WorkId) -> bool;

    /// Up to the end of the command at `position`. None if the instance had not begun by then.
    fn past(&self, instance: InstanceId, position: Position) -> Result<Option<Past>, Fault>;

    /// Drops the data of a stream's records if the command succeeds. Gives the state that they then replay as.
    fn erase(&mut self, stream: Stream) -> Result<State, Fault>;

    /// Removes a slice of what is finished if the command succeeds, and brings the anchor and the survivors up to date.
    fn prune(&mut self, store: &mut StoreState, horizon: Horizon) -> Result<Pruned, Fault>;

    /// The store's `max_size`, if it is past that.
    fn exceeded_size(&self) -> Option<u64>;
}
