//! The host's own functions that deciding calls. Replay never does: what they answer is on record.

use perdure_journal::{HookKinds, IncidentKind, InstanceId, Text, TokenId, Variables};

/// An implementation catches panics, and gives them as errors.
pub trait Hooks: Send + Sync {
    fn kinds(&self) -> HookKinds;
    /// They are numbered in their order.
    fn interceptors(&self) -> usize;
    fn before(&self, interceptor: usize, visit: &Visit) -> Result<(), String>;
    fn after(&self, interceptor: usize, visit: &Visit, failure: Option<(IncidentKind, &str)>);
    fn assign(&self, visit: &Visit) -> Result<Vec<Text>, String>;
    /// The id of a flow. None leaves it to the conditions.
    fn decide(&self, visit: &Visit) -> Result<Option<Text>, String>;
}

/// A token at a node, as a hook sees it.
#[derive(Clone, Debug)]
pub struct Visit {
    pub instance: InstanceId,
    pub definition: Text,
    pub version: u32,
    pub key: Option<Text>,
    pub token: TokenId,
    pub node: Text,
    pub name: Option<Text>,
    pub element: Text,
    pub initiator: Option<Text>,
    pub last_actor: Option<Text>,
    pub variables: Variables,
    /// The ids of the node's outgoing flows.
    pub flows: Vec<Text>,
}
