//! Reads of one instance, and of lists of them. Each condition on a list is looked up in the index.

use std::collections::BTreeSet;

use perdure_recovery::At;

use super::{Query, answered, paged};
use crate::read::Page;
use crate::read::list::InstancesWanted;
use crate::read::outline::Extras;
use crate::{Engine, Instance, InstanceState, Moment, Outline, Result, Summary};

/// # Reading instances
impl Engine {
    /// An instance, as it is or as it was.
    pub fn instance(&self, id: u64) -> Query<Show> {
        self.query(Show { id, at: At::Latest })
    }

    /// Instances, oldest first: those that meet every condition that is added.
    pub fn instances(&self) -> Query<Instances> {
        self.query(Instances { page: Page::FIRST, wanted: InstancesWanted::default() })
    }
}

/// See [`Engine::instance`].
pub struct Show {
    id: u64,
    at: At,
}

impl Query<Show> {
    /// As it was at a position of the journal, or at a time. A position inside one command's records means that
    /// command's end.
    pub fn at(mut self, moment: impl Into<Moment>) -> Self {
        self.kind.at = moment.into().stored();
        self
    }
}

/// See [`Engine::instances`].
pub struct Instances {
    page: Page,
    wanted: InstancesWanted,
}

impl Query<Instances> {
    /// Only those with one of these ids.
    pub fn among(mut self, ids: impl IntoIterator<Item = u64>) -> Self {
        self.kind.wanted.selection.ids = Some(Vec::from_iter(BTreeSet::from_iter(ids)));
        self
    }

    /// Only those in this state.
    pub fn state(self, state: InstanceState) -> Self {
        self.states([state])
    }

    /// Only those in one of these states.
    pub fn states(mut self, states: impl IntoIterator<Item = InstanceState>) -> Self {
        self.kind.wanted.selection.states = Some(states.into_iter().map(InstanceState::stored).collect());
        self
    }

    /// Only those of this definition.
    pub fn definition(mut self, id: impl AsRef<str>) -> Self {
        self.kind.wanted.selection.definition = Some(id.as_ref().into());
        self
    }

    /// Only those that are on this version of their definition.
    pub fn version(mut self, version: u32) -> Self {
        self.kind.wanted.selection.version = Some(version);
        self
    }

    /// Only those with a token or an incident at this node. It needs a [definition](Self::definition), of which it
    /// takes the latest version unless one is given.
    pub fn at_node(mut self, id: impl AsRef<str>) -> Self {
        self.kind.wanted.node = Some(id.as_ref().into());
        self
    }

    /// Only those that this user has started, without the instances that those have called.
    pub fn initiator(mut self, user: impl AsRef<str>) -> Self {
        self.kind.wanted.selection.initiator = Some(user.as_ref().into());
        self
    }

    /// Only those with this key. Of one definition, at most one of them is unfinished.
    pub fn key(mut self, key: impl AsRef<str>) -> Self {
        self.kind.wanted.selection.key = Some(key.as_ref().into());
        self
    }

    /// With this, only those that have an incident now.
    pub fn with_incident(mut self, only: bool) -> Self {
        self.kind.wanted.selection.stopped = only;
        self
    }

    /// With this, only those that have or have had an incident.
    pub fn with_incident_ever(mut self, only: bool) -> Self {
        self.kind.wanted.selection.troubled = only;
        self
    }

    /// With this, only those of the definitions that are pipelines.
    pub fn runs(mut self, only: bool) -> Self {
        self.kind.wanted.runs_only = only;
        self
    }

    /// Only those that one of these instances has called, ended or not.
    pub fn called_by(mut self, parents: impl IntoIterator<Item = u64>) -> Self {
        self.kind.wanted.parents = Some(parents.into_iter().collect());
        self
    }

    /// Only the forks of this instance and the replays of its delivery, and theirs in turn.
    pub fn forked_from(mut self, source: u64) -> Self {
        self.kind.wanted.selection.source = Some(source);
        self
    }

    /// Newest first, from below this id. It takes the place of [`after`](Self::after).
    pub fn before(mut self, id: u64) -> Self {
        self.kind.wanted.before = Some(id);
        self
    }

    /// How many there are, up to the [limit](Self::limit). It counts in the index, and so counts damaged ones too.
    pub async fn count(self) -> Result<u64> {
        let Instances { page, wanted } = self.kind;
        self.engine.read(move |reading| reading.count_instances(page, wanted)).await
    }

    /// Gives the same page with more of each instance, as a search shows it.
    pub fn outlines(self) -> Query<Outlines> {
        let Instances { page, wanted } = self.kind;
        Query { engine: self.engine, kind: Outlines { page, wanted, extras: Extras::default() } }
    }
}

/// See [`Query::outlines`].
pub struct Outlines {
    page: Page,
    wanted: InstancesWanted,
    extras: Extras,
}

impl Query<Outlines> {
    /// With this, each has its [incidents](Outline::incidents), for which its whole history is read.
    pub fn include_incidents(mut self, include: bool) -> Self {
        self.kind.extras.incidents = include;
        self
    }

    /// With this, each has its [variables](Outline::variables).
    pub fn include_variables(mut self, include: bool) -> Self {
        self.kind.extras.variables = include;
        self
    }
}

paged!(Instances);
answered! {
    Show { id, at } by instance -> Instance;
    Instances { page, wanted } by instances -> Vec<Summary>;
    Outlines { page, wanted, extras } by outlines -> Vec<Outline>;
}
