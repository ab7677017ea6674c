//! What changed in an instance between two moments.

use perdure::{Change, InstanceState, Json};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::operation::route;
use super::{Context, Incident, Moment, OpenJob, Operation, Step, Task, names};
use crate::Problem;

/// Tells what changed in an instance between two positions or times. At one before its start it counts as empty.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DiffInstance {
    /// Its id.
    #[serde(skip)]
    pub instance: u64,
    /// The first moment.
    pub from: Moment,
    /// The second.
    pub to: Moment,
}

/// What differs between two moments.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Diff {
    /// The instance's id.
    pub instance: u64,
    /// The position of its last record at the first moment. Null if it had not begun.
    pub from: Option<u64>,
    /// Likewise, at the second.
    pub to: Option<u64>,
    /// Where it is in its life.
    pub state: Option<StateChange>,
    /// Its own variables, by name.
    pub variables: Vec<VariableChange>,
    /// The variables of its tokens, by token and name.
    pub locals: Vec<LocalChange>,
    /// How many tokens are at each node. A subprocess or loop is counted by the tokens inside it.
    pub nodes: Vec<CountChange>,
    /// How often each node has completed.
    pub passed: Vec<CountChange>,
    /// Those that were resolved or raised.
    pub incidents: Vec<IncidentChange>,
    /// Its open jobs, by id.
    pub jobs: Vec<JobChange>,
    /// Its open human tasks, by id.
    pub tasks: Vec<TaskChange>,
    /// A run's steps, in the order of the file.
    pub steps: Vec<StepChange>,
}

/// It tells a value that is null from one that is not there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    /// It was not there before.
    Added,
    /// It is not there after.
    Removed,
    /// It is there at both moments.
    Changed,
}

/// A number at a node, at two moments.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CountChange {
    /// The node's id.
    pub node: String,
    /// At the first.
    pub before: u64,
    /// At the second.
    pub after: u64,
}

macro_rules! changes {
    ($($name:ident($($key:ident: $key_type:ty),*) of $side:ident as $schema:path;)*) => {$(
        /// One thing at two moments.
        #[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
        pub struct $name {
            $(
                /// Which one it is.
                pub $key: $key_type,
            )*
            /// On which sides it is.
            pub change: ChangeKind,
            /// At the first.
            #[schema(value_type = Option<$schema>)]
            pub before: Option<$side>,
            /// At the second.
            #[schema(value_type = Option<$schema>)]
            pub after: Option<$side>,
        }

        impl $name {
            fn of($($key: $key_type,)* Change { before, after, .. }: Change<impl Into<$side>>) -> Self {
                let change = match (&before, &after) {
                    (None, _) => ChangeKind::Added,
                    (_, None) => ChangeKind::Removed,
                    _ => ChangeKind::Changed,
                };
                Self { $($key,)* change, before: before.map(Into::into), after: after.map(Into::into) }
            }
        }
    )*};
}

changes! {
    StateChange() of InstanceState as names::InstanceState;
    VariableChange(name: String) of Json as Value;
    LocalChange(node: String, token: u64, name: String) of Json as Value;
    IncidentChange(node: String) of Incident as Incident;
    JobChange(job: u64) of OpenJob as OpenJob;
    TaskChange(task: u64) of Task as Task;
    StepChange(step: String) of Step as Step;
}

route!(DiffInstance: GET "/instances/{instance}/diff" (instance: u64) for [Reader, User]);

impl Operation for DiffInstance {
    type Answer = Diff;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        context.must_be_concerned_with(self.instance).await?;
        let diff = context.engine().diff(self.instance, self.from.0, self.to.0).await?;
        let count = |(node, count): (_, Change<u64>)| CountChange {
            node,
            before: count.before.unwrap_or(0),
            after: count.after.unwrap_or(0),
        };
        Ok(Diff {
            instance: self.instance,
            from: diff.from,
            to: diff.to,
            state: diff.state.map(StateChange::of),
            variables: diff
                .variables
                .into_iter()
                .map(|(name, value)| VariableChange::of(name, value))
                .collect(),
            locals: diff
                .locals
                .into_iter()
                .map(|(local, value)| LocalChange::of(local.node, local.token, local.name, value))
                .collect(),
            nodes: diff.tokens.into_iter().map(count).collect(),
            passed: diff.passed.into_iter().map(count).collect(),
            incidents: diff
                .incidents
                .into_iter()
                .map(|one| IncidentChange::of(one.latest().node.clone(), one))
                .collect(),
            jobs: diff.jobs.into_iter().map(|job| JobChange::of(job.latest().id, job)).collect(),
            tasks: diff.tasks.into_iter().map(|task| TaskChange::of(task.latest().id, task)).collect(),
            steps: diff
                .steps
                .into_iter()
                .map(|step| StepChange::of(step.latest().id.clone(), step))
                .collect(),
        })
    }
}
