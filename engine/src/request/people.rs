//! Requests of people: acting on tasks, withdrawing, and copies.

use perdure_graph::Command;
use perdure_journal::Text;
use serde::Serialize;

use super::{Given, Plain, Request, text, worked};
use crate::{BoxFuture, Engine, Result, TaskAction};

/// # Acting for people
impl Engine {
    /// Acts on a human task as the request's [actor](Request::actor), and gives its instance.
    ///
    /// ```
    /// # #[tokio::main]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # use perdure::{InstanceState, TaskAction};
    /// # let folder = tempfile::tempdir()?;
    /// # let engine = perdure::Engine::builder().open(folder.path().join("perdure.db")).await?;
    /// # engine.deploy(include_str!("../../tests/engine/leave.json")).await?;
    /// let leave = engine.start("leave").actor("u1").await?;
    /// let task = engine.tasks().for_user("manager").await?.remove(0);
    /// engine.act(task.id, TaskAction::Transfer).to("deputy").actor("manager").await?;
    /// engine.reject(task.id).actor("deputy").comment("not in that week").await?;
    /// assert_eq!(engine.instance(leave).await?.state, InstanceState::Rejected);
    /// # Ok(())
    /// # }
    /// ```
    pub fn act(&self, task: u64, action: TaskAction) -> Request<Act> {
        let act =
            Act { task, action, to: None, variables: Ok(Vec::new()), comment: None, as_operator: false };
        self.request(action.name(), act)
    }

    /// Short for [`act`](Self::act) with [`TaskAction::Approve`].
    pub fn approve(&self, task: u64) -> Request<Act> {
        self.act(task, TaskAction::Approve)
    }

    /// Short for [`act`](Self::act) with [`TaskAction::Reject`].
    pub fn reject(&self, task: u64) -> Request<Act> {
        self.act(task, TaskAction::Reject)
    }

    /// Makes a user the only actor of a task, by a claim or a transfer, and gives its instance.
    pub fn assign(&self, task: u64, user: impl AsRef<str>) -> Request<Assign> {
        self.request(
            "assign",
            Assign { task, to: text(user), may_replace: true, comment: None, as_operator: false },
        )
    }

    /// Ends an active instance as withdrawn. The request's [actor](Request::actor) must be its initiator.
    pub fn withdraw(&self, instance: u64) -> Request<Plain> {
        self.plain("withdraw", Command::Withdraw(instance))
    }

    /// Sends each user a copy (CC) of an instance. Blanks and those who have one are left out.
    pub fn send_copies(&self, instance: u64, to: impl IntoIterator<Item: AsRef<str>>) -> Request<Plain> {
        self.plain("copy", Command::Copy { instance, to: to.into_iter().map(text).collect() })
    }

    /// Marks as read the copy that the request's [actor](Request::actor) has of an instance.
    pub fn mark_read(&self, instance: u64) -> Request<Plain> {
        self.plain("mark-read", Command::ReadCopy(instance))
    }
}

macro_rules! by_a_person {
    ($($kind:ident),*) => {$(
        impl Request<$kind> {
            /// What the actor has to say, for the journal.
            pub fn comment(mut self, comment: impl AsRef<str>) -> Self {
                self.kind.comment = Some(text(comment));
                self
            }

            /// With this, the actor need not be one of the task's, and the journal says so.
            pub fn as_operator(mut self, as_operator: bool) -> Self {
                self.kind.as_operator = as_operator;
                self
            }
        }
    )*};
}
by_a_person!(Act, Assign);

/// See [`Engine::act`].
pub struct Act {
    task: u64,
    action: TaskAction,
    to: Option<Text>,
    variables: Given,
    comment: Option<Text>,
    as_operator: bool,
}

impl Request<Act> {
    /// The user of a transfer, an addition or a removal; the node of a jump.
    pub fn to(mut self, user_or_node: impl AsRef<str>) -> Self {
        self.kind.to = Some(text(user_or_node));
        self
    }

    /// An object, whose fields become variables.
    pub fn variables(mut self, variables: &(impl Serialize + ?Sized)) -> Self {
        self.kind.variables = self.given(variables);
        self
    }
}

impl IntoFuture for Request<Act> {
    type Output = Result<u64>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Act { task, action, to, variables, comment, as_operator } = self.kind;
        let action = action.stored();
        let act = variables.map(|variables| perdure_graph::Act {
            task,
            action,
            to,
            variables,
            comment,
            as_operator,
        });
        self.envelope.send(act.map(Command::Act), worked)
    }
}

/// See [`Engine::assign`].
pub struct Assign {
    task: u64,
    to: Text,
    may_replace: bool,
    comment: Option<Text>,
    as_operator: bool,
}

impl Request<Assign> {
    /// Whether it may take the task from someone else who is its only actor, as by default it may.
    pub fn may_replace(mut self, may_replace: bool) -> Self {
        self.kind.may_replace = may_replace;
        self
    }
}

impl IntoFuture for Request<Assign> {
    type Output = Result<u64>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Assign { task, to, may_replace, comment, as_operator } = self.kind;
        self.envelope.send(Ok(Command::Assign { task, to, may_replace, comment, as_operator }), worked)
    }
}
