//! What is a user's own.

use super::Context;
use crate::Problem;

impl Context {
    /// Whose list is given: a user's is always their own.
    pub(crate) fn whose(&self, named: Option<String>) -> Result<Option<String>, Problem> {
        match (self.caller.confined_to(), named) {
            (None, named) => Ok(named),
            (Some(user), Some(named)) if named != user => Err(Problem::forbidden(format_args!(
                "{user} has the role user, and may list only what is their own"
            ))),
            (Some(user), _) => Ok(Some(user.into())),
        }
    }

    /// For a list that is always somebody's.
    pub(crate) fn whose_or_own(&self, named: Option<String>) -> Result<String, Problem> {
        let user = self.whose(named)?.or_else(|| self.caller.actor().map(str::to_owned));
        user.ok_or_else(|| Problem::invalid("say whose to list, with `for`"))
    }

    /// A user may see an instance that they have started, have a copy of, or have an open or a done task in.
    pub(crate) async fn must_be_concerned_with(&self, id: u64) -> Result<(), Problem> {
        let Some(user) = self.caller.confined_to() else { return Ok(()) };
        let instance = self.engine().instance(id).await?;
        if instance.initiator.as_deref() == Some(user)
            || instance.copies.iter().any(|copy| copy.user == user)
            || instance.done_tasks.iter().any(|task| task.actor.as_deref() == Some(user))
            || instance.tasks.iter().any(|task| task.actors.iter().any(|actor| actor == user))
        {
            return Ok(());
        }
        for task in instance.tasks.iter().filter(|task| task.actors.is_empty()) {
            if self.is_for(user, task.id).await? {
                return Ok(());
            }
        }
        Err(Problem::forbidden(format_args!(
            "{user} has not started instance {id}, and has no task in it or copy of it"
        )))
    }

    /// The engine is asked, since a task that is for anyone may be barred to some.
    pub(crate) async fn is_for(&self, user: &str, task: u64) -> Result<bool, Problem> {
        let next = self.engine().tasks().for_user(user).after(task.saturating_sub(1)).limit(1).await?;
        Ok(next.first().is_some_and(|next| next.id == task))
    }
}
