//! The reads that searches are made of. Each condition is looked up in the index.

use super::Query;
use crate::read::Page;
use crate::read::survey::{OutlinesWanted, TasksWanted, VersionsWanted};
use crate::{Engine, InstanceState, Result};

/// See [`Engine::versions`].
pub struct Versions(pub(super) VersionsWanted);
/// See [`Engine::outlines`].
pub struct Outlines(pub(super) Page, pub(super) OutlinesWanted);
/// See [`Engine::task_entries`].
pub struct TaskEntries(pub(super) Page, pub(super) TasksWanted);

impl Engine {
    /// Every version of every definition, by the definition's number.
    pub fn versions(&self) -> Query<Versions> {
        self.query(Versions(VersionsWanted::default()))
    }

    /// Instances with their callers and, if asked, their incidents and local variables, oldest first.
    pub fn outlines(&self) -> Query<Outlines> {
        self.query(Outlines(Page::FIRST, OutlinesWanted::default()))
    }

    /// The ids of all the instances that these have called, ended or not.
    pub async fn called_by(&self, callers: impl IntoIterator<Item = u64>) -> Result<Vec<u64>> {
        let callers: Vec<_> = callers.into_iter().collect();
        self.read(move |reading| Ok(reading.reader.called_by(&callers)?)).await
    }

    /// Open and done tasks together, by id. Those that were cancelled are not among them.
    pub fn task_entries(&self) -> Query<TaskEntries> {
        self.query(TaskEntries(
            Page::FIRST,
            TasksWanted { instances: None, user: None, open: true, done: true },
        ))
    }
}

impl Query<Versions> {
    /// Only those of this definition.
    pub fn definition(mut self, id: impl AsRef<str>) -> Self {
        self.kind.0.name = Some(id.as_ref().into());
        self
    }

    /// Only those of the definition with this [number](crate::Version::definition_number).
    pub fn definition_number(mut self, number: u32) -> Self {
        self.kind.0.number = Some(number);
        self
    }

    /// Only this version.
    pub fn version(mut self, version: u32) -> Self {
        self.kind.0.version = Some(version);
        self
    }

    /// With this, only the latest of each definition.
    pub fn latest(mut self, latest_only: bool) -> Self {
        self.kind.0.latest_only = latest_only;
        self
    }
}

impl Query<Outlines> {
    /// Only those with one of these ids.
    pub fn among(mut self, ids: impl IntoIterator<Item = u64>) -> Self {
        let ids: std::collections::BTreeSet<_> = ids.into_iter().collect();
        self.kind.1.selection.ids = Some(ids.into_iter().collect());
        self
    }

    /// Only those of this definition, in any version.
    pub fn definition(mut self, id: impl AsRef<str>) -> Self {
        self.kind.1.selection.definition = Some(id.as_ref().into());
        self
    }

    /// Only those in one of these states.
    pub fn states(mut self, states: impl IntoIterator<Item = InstanceState>) -> Self {
        self.kind.1.selection.states = Some(states.into_iter().map(InstanceState::stored).collect());
        self
    }

    /// Only those with this key.
    pub fn key(mut self, key: impl AsRef<str>) -> Self {
        self.kind.1.selection.key = Some(key.as_ref().into());
        self
    }

    /// Only those that this user has started, without the instances that those have called.
    pub fn initiator(mut self, user: impl AsRef<str>) -> Self {
        self.kind.1.selection.initiator = Some(user.as_ref().into());
        self
    }

    /// With this, only those that have or have had an incident.
    pub fn troubled(mut self, troubled_only: bool) -> Self {
        self.kind.1.selection.troubled = troubled_only;
        self
    }

    /// Newest first, from below this id. It takes the place of [`after`](Self::after).
    pub fn before(mut self, id: u64) -> Self {
        self.kind.1.before = Some(id);
        self
    }

    /// With this, each has its [incidents](crate::Outline::incidents), for which its whole history is read.
    pub fn with_incidents(mut self, wanted: bool) -> Self {
        self.kind.1.with_incidents = wanted;
        self
    }

    /// With this, each has its [variables](crate::Outline::variables).
    pub fn with_variables(mut self, wanted: bool) -> Self {
        self.kind.1.with_variables = wanted;
        self
    }

    /// How many there are, up to the [limit](Self::limit). It reads no instance.
    pub async fn count(self) -> Result<usize> {
        let Outlines(page, wanted) = self.kind;
        self.engine.read(move |reading| reading.count_outlines(page, wanted)).await
    }
}

impl Query<TaskEntries> {
    /// Only those of these instances.
    pub fn of_instances(mut self, ids: impl IntoIterator<Item = u64>) -> Self {
        self.kind.1.instances = Some(ids.into_iter().collect());
        self
    }

    /// Only those that this user may act on, or has ended.
    pub fn for_user(mut self, user: impl AsRef<str>) -> Self {
        self.kind.1.user = Some(user.as_ref().into());
        self
    }

    /// Whether the open ones are among them.
    pub fn open(mut self, wanted: bool) -> Self {
        self.kind.1.open = wanted;
        self
    }

    /// Whether the done ones are among them.
    pub fn done(mut self, wanted: bool) -> Self {
        self.kind.1.done = wanted;
        self
    }
}
