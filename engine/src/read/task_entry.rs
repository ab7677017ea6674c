//! Human tasks as a search shows them, open or done.

use std::collections::BTreeSet;
use std::time::SystemTime;

use perdure_graph::{Error as Failure, NodeState, Phase};
use perdure_journal::{InstanceId, Text};
use perdure_recovery::{At, Seen};

use super::outline::Roots;
use super::{Page, Reading, by_instance, owned};
use crate::Outline;
use crate::time::system_time;

/// A human task that is open, or that an action has ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TaskEntry {
    /// Unique in its store.
    pub id: u64,
    /// Its instance.
    pub instance: Outline,
    /// The token that made it.
    pub token: u64,
    /// The id of its node.
    pub node: String,
    /// That node's name, for people.
    pub name: Option<String>,
    /// The form that its node names.
    pub form: Option<String>,
    /// Who may act on it, or who ended it.
    pub actors: Vec<String>,
    /// While it is claimed, who could act on it before.
    pub claimed_from: Option<Vec<String>>,
    /// When it opened.
    pub created: SystemTime,
    /// When it ended, if it has.
    pub done: Option<SystemTime>,
}

pub(crate) struct TasksWanted {
    pub instances: Option<BTreeSet<InstanceId>>,
    pub user: Option<Text>,
    pub open: bool,
    pub done: bool,
}

impl Reading {
    pub fn task_entries(&mut self, page: Page, wanted: TasksWanted) -> Result<Vec<TaskEntry>, Failure> {
        let read = |reading: &mut Self, rows: Vec<(u64, InstanceId)>| {
            let (mut found, mut roots) = (Vec::new(), Roots::new());
            for (instance, ids) in by_instance(rows) {
                let Some(seen) = reading.listed(instance)? else { continue };
                let outline = reading.outline(&seen, &mut roots)?;
                found.extend(tasks_of(&seen, &outline, wanted.user.as_ref(), |id| {
                    ids.binary_search(&id).is_ok()
                }));
            }
            found.sort_by_key(|task| task.id);
            Ok(found)
        };
        let Some(instances) = &wanted.instances else {
            let rows = |reader: &mut perdure_recovery::Reader, after, limit| {
                reader.select_tasks(wanted.user.as_deref(), wanted.open, wanted.done, after, limit)
            };
            return self.filled(page, rows, |(task, _)| *task, read);
        };
        let (mut found, mut roots) = (Vec::new(), Roots::new());
        for &instance in instances {
            let Some(seen) = self.reader.instance(instance, At::Latest)? else { continue };
            let outline = self.outline(&seen, &mut roots)?;
            let tasks = tasks_of(&seen, &outline, wanted.user.as_ref(), |id| id > page.after);
            found.extend(
                tasks.into_iter().filter(|task| if task.done.is_some() { wanted.done } else { wanted.open }),
            );
        }
        found.sort_by_key(|task| task.id);
        found.truncate(page.limit);
        Ok(found)
    }
}

fn tasks_of(
    seen: &Seen,
    outline: &Outline,
    user: Option<&Text>,
    is_wanted: impl Fn(u64) -> bool,
) -> Vec<TaskEntry> {
    let names = |users: &[Text]| users.iter().map(Text::to_string).collect::<Vec<_>>();
    let entry = |id, token, node, form: &Option<Text>, actors: &[Text], created_ms| TaskEntry {
        id,
        instance: outline.clone(),
        token,
        node: seen.table.node(node).id.to_string(),
        name: owned(&seen.table.node(node).name),
        form: owned(form),
        actors: names(actors),
        claimed_from: None,
        created: system_time(created_ms),
        done: None,
    };
    let open = seen.instance.tokens.iter().filter_map(|(id, token)| {
        let (NodeState::Task(task), Phase::Active) = (&token.state, &token.phase) else { return None };
        (is_wanted(task.id) && user.is_none_or(|user| task.is_open_to(user, &seen.instance))).then(|| {
            TaskEntry {
                claimed_from: task.claimed_from.as_deref().map(names),
                ..entry(task.id, *id, token.node, &task.form, &task.actors, task.created_ms)
            }
        })
    });
    let done = seen
        .instance
        .done
        .iter()
        .filter(|done| is_wanted(done.task) && (user.is_none() || done.by.as_ref() == user));
    let done = done.map(|done| TaskEntry {
        done: Some(system_time(done.done_ms)),
        ..entry(done.task, done.token, done.node, &done.form, done.by.as_slice(), done.created_ms)
    });
    open.chain(done).collect()
}
