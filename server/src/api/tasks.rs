//! Human tasks.

use perdure::{ErrorKind, Json, TaskAction};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::operation::route;
use super::page::paged;
use super::{Context, Given, Operation, Page, Time, names};
use crate::Problem;

/// A human task that nobody has completed yet.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Task {
    /// Unique in its store.
    #[serde(rename = "task")]
    pub id: u64,
    /// The id of the node that made it.
    pub node: String,
    /// The id of its instance.
    pub instance: u64,
    /// Who may act on it. With none, anyone may.
    pub actors: Vec<String>,
    /// Its node's name, for people.
    pub name: Option<String>,
    /// The id of its instance's definition.
    pub definition: String,
    /// Who started its instance.
    pub initiator: Option<String>,
    /// The form that its node names.
    pub form: Option<String>,
    /// Whether its one actor has claimed it.
    pub claimed: bool,
    /// Whether it is one signer's part of a countersign.
    pub countersign: bool,
    /// When it opened.
    pub created: Time,
}

impl From<perdure::Task> for Task {
    fn from(task: perdure::Task) -> Self {
        let perdure::Task {
            id,
            node,
            instance,
            actors,
            name,
            definition,
            initiator,
            form,
            claimed,
            countersign,
            ..
        } = task;
        Self {
            id,
            node,
            instance,
            actors,
            name,
            definition,
            initiator,
            form,
            claimed,
            countersign,
            created: Time(task.created),
        }
    }
}

/// A human task that an action has ended.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DoneTask {
    /// The id that it had while it was open.
    #[serde(rename = "task")]
    pub id: u64,
    /// The id of the node that made it.
    pub node: String,
    /// The id of its instance.
    pub instance: u64,
    /// Its node's name, for people.
    pub name: Option<String>,
    /// The id of its instance's definition.
    pub definition: String,
    /// What ended it.
    #[schema(value_type = names::TaskAction)]
    pub action: TaskAction,
    /// Who did that.
    pub actor: Option<String>,
    /// Whether they acted as an operator, not being one of its actors.
    pub overridden: bool,
    /// What they had to say.
    pub comment: Option<String>,
    /// When they did it.
    pub done: Time,
}

impl From<perdure::DoneTask> for DoneTask {
    fn from(task: perdure::DoneTask) -> Self {
        let perdure::DoneTask {
            id,
            node,
            instance,
            name,
            definition,
            action,
            actor,
            overridden,
            comment,
            ..
        } = task;
        Self {
            id,
            node,
            instance,
            name,
            definition,
            action,
            actor,
            overridden,
            comment,
            done: Time(task.done),
        }
    }
}

paged! {
    /// Lists the open human tasks, oldest first. A user gets their own.
    ListTasks -> Page<Task> {
        /// Only those that this user may act on.
        #[serde(rename = "for")]
        pub user: Option<String>,
    }
}

paged! {
    /// Lists the tasks that a user has done.
    ListDoneTasks -> Page<DoneTask> {
        /// The caller by default.
        #[serde(rename = "for")]
        pub user: Option<String>,
    }
}

route!(ListTasks: GET "/tasks" () for [Reader, User]);
route!(ListDoneTasks: GET "/done-tasks" () for [Reader, User]);

impl Operation for ListTasks {
    type Answer = Page<Task>;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let query =
            context.engine().tasks().given(context.whose(self.user)?, |query, user| query.for_user(user));
        let rows = |after, limit| query.after(after).limit(limit);
        Page::read(&context, (self.after, self.limit), rows, |task: &Task| task.id).await
    }
}

impl Operation for ListDoneTasks {
    type Answer = Page<DoneTask>;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let query = context.engine().done_tasks(context.whose_or_own(self.user)?);
        let rows = |after, limit| query.after(after).limit(limit);
        Page::read(&context, (self.after, self.limit), rows, |task: &DoneTask| task.id).await
    }
}

/// Shows an open human task.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ShowTask {
    /// Its id.
    #[serde(skip)]
    pub task: u64,
}

route!(ShowTask: GET "/tasks/{task}" (task: u64) for [Reader, User]);

impl Operation for ShowTask {
    type Answer = Task;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let task = context.engine().task(self.task).await?;
        if let Some(user) = context.caller.confined_to()
            && !task.actors.iter().any(|actor| actor == user)
            && !context.is_for(user, task.id).await?
        {
            return Err(Problem::forbidden(format_args!("task {} is not for {user}", task.id)));
        }
        Ok(task.into())
    }
}

/// Acts on a human task, as the caller.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Act {
    /// Its id.
    #[serde(skip)]
    pub task: u64,
    /// What to do.
    #[serde(skip, default = "until_the_path_is_read")]
    pub action: TaskAction,
    /// The user of a transfer, an addition or a removal; the node of a jump.
    pub to: Option<String>,
    /// A remark, for the record.
    pub comment: Option<String>,
    /// Those to write.
    #[schema(value_type = Option<Object>)]
    pub variables: Option<Json>,
    /// Acts although the caller is not one of the task's actors. It needs the role operator, and goes on record.
    #[serde(default)]
    pub as_operator: bool,
}

fn until_the_path_is_read() -> TaskAction {
    TaskAction::Claim
}

/// A task that has been acted on.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Acted {
    /// Its id.
    pub task: u64,
    /// Its node. A repeated request may no longer know it.
    pub node: Option<String>,
    /// The id of its instance.
    pub instance: u64,
    /// Those that it has now, or had last.
    pub actors: Option<Vec<String>>,
    /// What was done.
    #[schema(value_type = names::TaskAction)]
    pub action: TaskAction,
}

route!(Act: POST "/tasks/{task}/{action}" (task: u64, action: names::TaskAction) for [User]);

impl Operation for Act {
    type Answer = Acted;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        if self.as_operator {
            context.caller.must_be(&[])?;
        }
        let Self { task, action, .. } = self;
        // A repeated request is answered although its task has ended.
        let before = match context.engine().task(task).await {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            found => Some(found?),
        };
        let request = context
            .engine()
            .act(task, action)
            .variables(&self.variables)
            .as_operator(self.as_operator)
            .given(self.to, |request, to| request.to(to))
            .given(self.comment, |request, text| request.comment(text));
        let instance = context.sign(request).await?;
        let latest =
            context.engine().task(task).await.ok().or(before).filter(|task| task.instance == instance);
        let (node, actors) = latest.map(|task| (task.node, task.actors)).unzip();
        Ok(Acted { task, node, instance, actors, action })
    }
}
