//! The conditions on a list of instances.

use super::Query;
use crate::read::Page;
use crate::read::list::InstancesWanted;
use crate::{Engine, InstanceState};

/// See [`Engine::instances`].
pub struct Instances(pub(super) Page, pub(super) InstancesWanted);

impl Engine {
    /// Instances, oldest first.
    pub fn instances(&self) -> Query<Instances> {
        self.query(Instances(Page::FIRST, InstancesWanted::default()))
    }
}

impl Query<Instances> {
    /// Only those in this state.
    pub fn state(mut self, state: InstanceState) -> Self {
        self.kind.1.selection.states = Some(vec![state.stored()]);
        self
    }

    /// Only those of this definition.
    pub fn definition(mut self, id: impl AsRef<str>) -> Self {
        self.kind.1.selection.definition = Some(id.as_ref().into());
        self
    }

    /// Only those that are on this version of their definition.
    pub fn version(mut self, version: u32) -> Self {
        self.kind.1.selection.version = Some(version);
        self
    }

    /// Only those with a token or an incident at this node. It needs a [definition](Self::definition), of which it
    /// takes the latest version unless one is given.
    pub fn at_node(mut self, id: impl AsRef<str>) -> Self {
        self.kind.1.node = Some(id.as_ref().into());
        self
    }

    /// Only those that this user has started, without the instances that those have called.
    pub fn initiator(mut self, user: impl AsRef<str>) -> Self {
        self.kind.1.selection.initiator = Some(user.as_ref().into());
        self
    }

    /// Only those with this key.
    pub fn key(mut self, key: impl AsRef<str>) -> Self {
        self.kind.1.selection.key = Some(key.as_ref().into());
        self
    }

    /// With this, only those that have an incident now.
    pub fn with_incident(mut self, only: bool) -> Self {
        self.kind.1.selection.stopped = only;
        self
    }

    /// With this, only those of the definitions that are pipelines.
    pub fn runs(mut self, only: bool) -> Self {
        self.kind.1.runs_only = only;
        self
    }

    /// Only those that this instance has called, ended or not.
    pub fn called_by(mut self, caller: u64) -> Self {
        self.kind.1.selection.caller = Some(caller);
        self
    }

    /// Only the forks of this instance and the replays of its delivery, and theirs in turn.
    pub fn forked_from(mut self, source: u64) -> Self {
        self.kind.1.selection.source = Some(source);
        self
    }

    /// Newest first, from below this id. It takes the place of [`after`](Self::after).
    pub fn before(mut self, id: u64) -> Self {
        self.kind.1.before = Some(id);
        self
    }
}
