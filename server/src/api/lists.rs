//! Listing and counting instances.

use perdure::InstanceState;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::operation::route;
use super::page::paged;
use super::{Context, Given, Operation, Page, Summary, names};
use crate::Problem;

paged! {
    /// Lists instances, oldest first. A user gets those that they have started. `after` is an instance's id.
    ListInstances -> Page<Summary> {
        /// Only those in this state.
        #[schema(value_type = Option<names::InstanceState>)]
        pub state: Option<InstanceState>,
        /// Only those of this definition.
        pub definition: Option<String>,
        /// Only those on this version.
        pub version: Option<u32>,
        /// Only those with a token or an incident at this node of `definition`: in `version`, or else the latest.
        pub node: Option<String>,
        /// Only those with this key.
        pub key: Option<String>,
        /// Only those that this user has started.
        pub initiator: Option<String>,
        /// Only those that have an incident now.
        #[serde(default)]
        pub incident: bool,
        /// Only the runs of pipelines.
        #[serde(default)]
        pub runs: bool,
        /// Only those that this instance has called, ended or not.
        pub parent: Option<u64>,
        /// Only the forks of this instance and the replays of its delivery, and theirs in turn.
        pub forked_from: Option<u64>,
        /// Begins with the one that was started last.
        #[serde(default)]
        pub newest_first: bool,
    }
}

route!(ListInstances: GET "/instances" () for [Reader, User]);

impl Operation for ListInstances {
    type Answer = Page<Summary>;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let query = context
            .engine()
            .instances()
            .with_incident(self.incident)
            .runs(self.runs)
            .given(self.state, |query, state| query.state(state))
            .given(self.definition, |query, id| query.definition(id))
            .given(self.version, |query, version| query.version(version))
            .given(self.node, |query, id| query.at_node(id))
            .given(self.key, |query, key| query.key(key))
            .given(self.parent, |query, id| query.called_by([id]))
            .given(self.forked_from, |query, id| query.forked_from(id))
            .given(context.whose(self.initiator)?, |query, user| query.initiator(user));
        let rows = |after, before, limit| {
            query.after(after).given(before, |query, id| query.before(id)).limit(limit)
        };
        let page = (self.after, self.limit, self.newest_first);
        Page::read_either_way(&context, page, rows, |instance: &Summary| instance.id).await
    }
}

/// Counts the unfinished instances of each version of each definition.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CountUnfinished {}

/// How many instances are unfinished.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Unfinished {
    /// Those that have any, by definition and version.
    pub versions: Vec<VersionCount>,
}

/// The unfinished instances of one version.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct VersionCount {
    /// The definition's id.
    pub definition: String,
    /// Counted from 1.
    pub version: u32,
    /// Those in that state.
    pub active: u64,
    /// Likewise.
    pub suspended: u64,
    /// Those of either state that have an incident.
    pub with_incident: u64,
}

route!(CountUnfinished: GET "/unfinished" () for [Reader]);

impl Operation for CountUnfinished {
    type Answer = Unfinished;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let count =
            |perdure::Unfinished { definition, version, active, suspended, with_incident, .. }| {
                VersionCount { definition, version, active, suspended, with_incident }
            };
        Ok(Unfinished { versions: context.engine().unfinished().await?.into_iter().map(count).collect() })
    }
}
