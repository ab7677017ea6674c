//! What people have: open tasks, done tasks and copies.

use std::collections::BTreeMap;
use std::time::SystemTime;

use perdure_graph::{CopyOf, Error as Failure, NodeState, Phase, Refusal, Token};
use perdure_journal::Text;
use perdure_recovery::{Reader, Seen};

use super::{Page, Reading, by_instance, owned};
use crate::time::system_time;
use crate::{InstanceState, TaskAction};

/// A human task that nobody has completed yet.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Task {
    /// Unique in its store.
    pub id: u64,
    /// The id of the node that made it.
    pub node: String,
    /// That node's name, for people.
    pub name: Option<String>,
    /// The id of its instance.
    pub instance: u64,
    /// The id of its instance's definition.
    pub definition: String,
    /// Who started its instance.
    pub initiator: Option<String>,
    /// The form that its node names.
    pub form: Option<String>,
    /// Who may act on it. With none, anyone may.
    pub actors: Vec<String>,
    /// Whether its one actor has claimed it.
    pub claimed: bool,
    /// Whether it is one signer's part of a countersign.
    pub countersign: bool,
    /// Whether its instance is suspended, so that nobody can act on it for now.
    pub suspended: bool,
    /// When it opened.
    pub created: SystemTime,
}

/// A human task that an action has ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DoneTask {
    /// The id that it had while it was open.
    pub id: u64,
    /// The id of the node that made it.
    pub node: String,
    /// That node's name, for people.
    pub name: Option<String>,
    /// The id of its instance.
    pub instance: u64,
    /// The id of its instance's definition.
    pub definition: String,
    /// What ended it.
    pub action: TaskAction,
    /// Who did that.
    pub actor: Option<String>,
    /// Whether they acted as an operator, not being one of its actors.
    pub overridden: bool,
    /// What they had to say.
    pub comment: Option<String>,
    /// When they did it.
    pub done: SystemTime,
}

/// One person's copy (CC) of an instance.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CarbonCopy {
    /// Whose it is.
    pub user: String,
    /// The id of the instance.
    pub instance: u64,
    /// The id of the instance's definition.
    pub definition: String,
    /// Where the instance is in its life.
    pub state: InstanceState,
    /// Who started the instance.
    pub initiator: Option<String>,
    /// Whether they have [marked it read](crate::Engine::mark_read).
    pub read: bool,
    /// When it was sent.
    pub sent: SystemTime,
}

pub(super) fn open_task(seen: &Seen, token: &Token) -> Option<Task> {
    let (NodeState::Task(task), Phase::Active) = (&token.state, &token.phase) else { return None };
    let node = seen.table.node(token.node);
    Some(Task {
        id: task.id,
        node: node.id.to_string(),
        name: owned(&node.name),
        instance: seen.instance.id,
        definition: seen.definition.to_string(),
        initiator: owned(&seen.instance.initiator),
        form: owned(&task.form),
        actors: task.actors.iter().map(Text::to_string).collect(),
        claimed: task.claimed_from.is_some(),
        countersign: task.is_countersign,
        suspended: seen.instance.is_halted(),
        created: system_time(task.created_ms),
    })
}

pub(super) fn done_task(seen: &Seen, done: &perdure_graph::DoneTask) -> DoneTask {
    let node = seen.table.node(done.node);
    DoneTask {
        id: done.task,
        node: node.id.to_string(),
        name: owned(&node.name),
        instance: seen.instance.id,
        definition: seen.definition.to_string(),
        action: TaskAction::of(done.action),
        actor: owned(&done.by),
        overridden: done.overridden,
        comment: owned(&done.comment),
        done: system_time(done.done_ms),
    }
}

pub(super) fn copy(seen: &Seen, user: &str, copy: &CopyOf) -> CarbonCopy {
    CarbonCopy {
        user: user.to_owned(),
        instance: seen.instance.id,
        definition: seen.definition.to_string(),
        state: InstanceState::of(seen.instance.state),
        initiator: owned(&seen.instance.initiator),
        read: copy.is_read,
        sent: system_time(copy.sent_ms),
    }
}

impl Reading {
    pub fn task(&mut self, id: u64) -> Result<Task, Failure> {
        let place = self.reader.task(id)?;
        // Asked for by itself, a damaged one is an error.
        place.map(|place| self.indexed(place.instance)).transpose()?;
        let task = self.describe(place.as_slice(), |_, seen, _, token| open_task(seen, token))?.pop();
        Ok(task.ok_or_else(|| Refusal::not_found(format!("there is no open task {id}")))?)
    }

    pub fn tasks(&mut self, page: Page, user: Option<Text>) -> Result<Vec<Task>, Failure> {
        let places = |reader: &mut Reader, after, limit| match &user {
            Some(user) => reader.tasks_for(user, after, limit),
            None => reader.tasks(after, limit),
        };
        self.filled(
            page,
            places,
            |place| place.id,
            |reading, places| reading.describe(&places, |_, seen, _, token| open_task(seen, token)),
        )
    }

    pub fn done_tasks(&mut self, page: Page, user: Text) -> Result<Vec<DoneTask>, Failure> {
        let read = |reading: &mut Self, rows: Vec<(u64, u64)>| {
            let mut found = BTreeMap::new();
            for (instance, ids) in by_instance(rows) {
                let Some(seen) = reading.listed(instance)? else { continue };
                let on_page = seen.instance.done.iter().filter(|done| ids.binary_search(&done.task).is_ok());
                found.extend(on_page.map(|done| (done.task, done_task(&seen, done))));
            }
            Ok(found.into_values().collect())
        };
        self.filled(
            page,
            |reader, after, limit| reader.done_tasks(&user, after, limit),
            |(task, _)| *task,
            read,
        )
    }

    pub fn copies(&mut self, page: Page, user: Text, unread_only: bool) -> Result<Vec<CarbonCopy>, Failure> {
        let read = |reading: &mut Self, instances: Vec<u64>| {
            let mut found = Vec::new();
            for instance in instances {
                let Some(seen) = reading.listed(instance)? else { continue };
                found.extend(seen.instance.copies.get(&user).map(|theirs| copy(&seen, &user, theirs)));
            }
            Ok(found)
        };
        self.filled(
            page,
            |reader, after, limit| reader.copies(&user, unread_only, after, limit),
            |id| *id,
            read,
        )
    }
}
