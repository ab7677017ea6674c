//! Reads of what people have: tasks and copies.

use perdure_journal::Text;

use super::{Query, answered, paged};
use crate::read::Page;
use crate::read::task_entry::TasksWanted;
use crate::{CarbonCopy, DoneTask, Engine, Result, Task, TaskEntry};

/// # Reading tasks and copies
impl Engine {
    /// The open human tasks, oldest first. Those of suspended instances are left out.
    pub fn tasks(&self) -> Query<Tasks> {
        self.query(Tasks { page: Page::FIRST, user: None })
    }

    /// One open human task. Once it has been done or cancelled, it is not found.
    pub async fn task(&self, id: u64) -> Result<Task> {
        self.read(move |reading| reading.task(id)).await
    }

    /// The tasks that a user has ended by an action, by id.
    pub fn done_tasks(&self, user: impl AsRef<str>) -> Query<DoneTasks> {
        self.query(DoneTasks { page: Page::FIRST, user: user.as_ref().into() })
    }

    /// Open and done tasks together, by id, as a search shows them. Those that were cancelled are not among them.
    pub fn task_entries(&self) -> Query<TaskEntries> {
        let wanted = TasksWanted { instances: None, user: None, open: true, done: true };
        self.query(TaskEntries { page: Page::FIRST, wanted })
    }

    /// The copies that a user has been sent, by the id of their instance.
    pub fn copies(&self, user: impl AsRef<str>) -> Query<Copies> {
        self.query(Copies { page: Page::FIRST, user: user.as_ref().into(), unread_only: false })
    }
}

/// See [`Engine::tasks`].
pub struct Tasks {
    page: Page,
    user: Option<Text>,
}

impl Query<Tasks> {
    /// Only those that this user may act on: their own, and those that are open to anyone.
    pub fn for_user(mut self, user: impl AsRef<str>) -> Self {
        self.kind.user = Some(user.as_ref().into());
        self
    }
}

/// See [`Engine::done_tasks`].
pub struct DoneTasks {
    page: Page,
    user: Text,
}

/// See [`Engine::task_entries`].
pub struct TaskEntries {
    page: Page,
    wanted: TasksWanted,
}

impl Query<TaskEntries> {
    /// Only those of these instances.
    pub fn of_instances(mut self, ids: impl IntoIterator<Item = u64>) -> Self {
        self.kind.wanted.instances = Some(ids.into_iter().collect());
        self
    }

    /// Only those that this user may act on, or has ended.
    pub fn for_user(mut self, user: impl AsRef<str>) -> Self {
        self.kind.wanted.user = Some(user.as_ref().into());
        self
    }

    /// Whether the open ones are among them, as they are by default.
    pub fn include_open(mut self, include: bool) -> Self {
        self.kind.wanted.open = include;
        self
    }

    /// Whether the done ones are among them, as they are by default.
    pub fn include_done(mut self, include: bool) -> Self {
        self.kind.wanted.done = include;
        self
    }
}

/// See [`Engine::copies`].
pub struct Copies {
    page: Page,
    user: Text,
    unread_only: bool,
}

impl Query<Copies> {
    /// With this, only those that they have not marked read.
    pub fn unread(mut self, only: bool) -> Self {
        self.kind.unread_only = only;
        self
    }
}

paged!(Tasks, DoneTasks, TaskEntries, Copies);
answered! {
    Tasks { page, user } by tasks -> Vec<Task>;
    DoneTasks { page, user } by done_tasks -> Vec<DoneTask>;
    TaskEntries { page, wanted } by task_entries -> Vec<TaskEntry>;
    Copies { page, user, unread_only } by copies -> Vec<CarbonCopy>;
}
