//! What searches go through: versions, and instances with their incidents, variables and tasks.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use perdure_graph::{Error as Failure, Fault, NodeState, Phase};
use perdure_journal::{Cause, InstanceId, Text};
use perdure_recovery::{At, Seen, Selection};

use super::instance::summary;
use super::{Page, Reading, by_instance};
use crate::time::system_time;
use crate::{IncidentKind, InstanceState, Json, Summary};

/// One version of a definition.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Version {
    /// The definition's id.
    pub definition: String,
    /// Definitions are numbered from 1 as they are first deployed, and keep their numbers.
    pub definition_number: u32,
    /// Counted from 1.
    pub version: u32,
    /// Its name, for people.
    pub name: Option<String>,
    /// What its file was called.
    pub file_name: Option<String>,
    /// Whether no later one has been deployed.
    pub is_latest: bool,
    /// Whether its definition is deployed.
    pub deployed: bool,
}

/// An instance in brief, with what ties it to its definition and its callers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outline {
    /// As a list shows it.
    pub summary: Summary,
    /// See [`Version::definition_number`].
    pub definition_number: u32,
    /// The name of its version, for people.
    pub definition_name: Option<String>,
    /// The instance that called it, and the token there that did.
    pub caller: Option<(u64, u64)>,
    /// Its outermost caller, or else itself. None if a caller has been pruned.
    pub root: Option<u64>,
    /// Since when it is suspended, if it is.
    pub suspended: Option<SystemTime>,
    /// All that it has had, oldest first, if they were [asked for](crate::Query::with_incidents).
    pub incidents: Vec<IncidentEntry>,
    /// Its own and those of its live tokens, if they were [asked for](crate::Query::with_variables).
    pub variables: Vec<Variable>,
}

/// An incident, open or not.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct IncidentEntry {
    /// Which of its instance's it is, from 1. [`Engine::resolve`](crate::Engine::resolve) takes it.
    pub number: u64,
    /// The token that it stopped.
    pub token: u64,
    /// Where that was.
    pub node: String,
    /// The job that it holds up, if that is still without an answer.
    pub job: Option<u64>,
    /// Which sort it is.
    pub kind: IncidentKind,
    /// What went wrong.
    pub message: String,
    /// When.
    pub raised: SystemTime,
    /// Whether it still stops its token.
    pub is_open: bool,
}

/// A variable of one scope.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// The token whose local it is. Token 0 stands for the instance.
    pub token: u64,
    /// Tells it from the others of that token, whatever is written later.
    pub number: u32,
    /// Its name.
    pub name: String,
    /// Its value.
    pub value: Json,
}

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

#[derive(Default)]
pub(crate) struct VersionsWanted {
    pub name: Option<Text>,
    pub number: Option<u32>,
    pub version: Option<u32>,
    pub latest_only: bool,
}

#[derive(Default)]
pub(crate) struct OutlinesWanted {
    pub selection: Selection,
    pub before: Option<u64>,
    pub with_incidents: bool,
    pub with_variables: bool,
}

pub(crate) struct TasksWanted {
    pub instances: Option<BTreeSet<InstanceId>>,
    pub user: Option<Text>,
    pub open: bool,
    pub done: bool,
}

/// The outermost callers that one read has found, so that a deep chain of calls is climbed once.
type Roots = BTreeMap<InstanceId, Option<InstanceId>>;

impl Reading {
    pub fn versions(&mut self, wanted: VersionsWanted) -> Result<Vec<Version>, Failure> {
        let mut numbers = match (&wanted.name, wanted.number) {
            (Some(name), _) => {
                perdure_graph::index::query::definition(self.reader.index(), name)?.into_iter().collect()
            }
            (None, Some(number)) if self.reader.has(perdure_journal::Stream::Definition(number))? => {
                vec![number]
            }
            (None, Some(_)) => Vec::new(),
            (None, None) => self.reader.definition_names()?.into_iter().map(|(_, number)| number).collect(),
        };
        numbers.retain(|number| wanted.number.is_none_or(|wanted| wanted == *number));
        numbers.sort_unstable();
        let mut found = Vec::new();
        for number in numbers {
            let read = self.versions_of(number, &wanted);
            found.extend(
                self.unless_damaged(|| format!("definition number {number}"), read)?.into_iter().flatten(),
            );
        }
        Ok(found)
    }

    fn versions_of(&mut self, number: u32, wanted: &VersionsWanted) -> Result<Vec<Version>, Fault> {
        let stored = self.reader.definition_by_id(number)?;
        let latest = stored.latest();
        let versions = (if wanted.latest_only { latest } else { 1 }..=latest)
            .filter(|version| wanted.version.is_none_or(|wanted| wanted == *version));
        let read = |version| {
            let deployment = self.reader.deployment(number, version)?;
            Ok(Version {
                definition: stored.name.to_string(),
                definition_number: number,
                version,
                name: owned(&deployment.table.node(perdure_model::ROOT).name),
                file_name: owned(&deployment.file_name),
                is_latest: version == latest,
                deployed: stored.deployed,
            })
        };
        versions.map(read).collect()
    }

    pub fn count_outlines(&mut self, page: Page, wanted: OutlinesWanted) -> Result<usize, Failure> {
        Ok(self.reader.select(&wanted.selection, page.after, false, page.limit)?.len())
    }

    pub fn outlines(&mut self, page: Page, wanted: OutlinesWanted) -> Result<Vec<Outline>, Failure> {
        let read = |reading: &mut Self, ids: Vec<InstanceId>| {
            let (mut found, mut roots) = (Vec::new(), Roots::new());
            for id in ids {
                let read = reading.indexed(id).and_then(|seen| reading.detailed(&seen, &wanted, &mut roots));
                found.extend(reading.unless_damaged(|| format!("instance {id}"), read)?);
            }
            Ok(found)
        };
        self.filled(
            Page { after: wanted.before.unwrap_or(page.after), ..page },
            |reader, bound, limit| reader.select(&wanted.selection, bound, wanted.before.is_some(), limit),
            |id| *id,
            read,
        )
    }

    fn detailed(
        &mut self,
        seen: &Seen,
        wanted: &OutlinesWanted,
        roots: &mut Roots,
    ) -> Result<Outline, Fault> {
        let (mut outline, instance) = (self.outline(seen, roots)?, &seen.instance);
        if wanted.with_incidents && instance.incidents_raised > 0 {
            let open = instance.tokens.values().filter_map(|token| Some(token.incident.as_ref()?.number));
            let open: BTreeSet<_> = open.collect();
            outline.incidents.extend(self.reader.incidents(instance.id)?.into_iter().map(|raised| {
                IncidentEntry {
                    number: raised.number,
                    token: raised.token,
                    node: seen.table.node(raised.node).id.to_string(),
                    job: raised.job,
                    kind: IncidentKind::of(raised.kind),
                    message: raised.message.to_string(),
                    raised: system_time(raised.wall_ms),
                    is_open: open.contains(&raised.number),
                }
            }));
        }
        if wanted.with_variables {
            for (&token, scope) in instance.tokens.iter() {
                outline.variables.extend(scope.locals.numbered().map(|(number, name, json)| Variable {
                    token,
                    number,
                    name: name.to_string(),
                    value: Json::written(json),
                }));
            }
        }
        Ok(outline)
    }

    fn outline(&mut self, seen: &Seen, roots: &mut Roots) -> Result<Outline, Fault> {
        let summary = summary(seen);
        let caller = match seen.instance.cause {
            Cause::Call { instance, token, .. } => Some((instance, token)),
            _ => None,
        };
        let suspended_ms = match summary.state {
            InstanceState::Suspended => self.reader.suspended_ms(summary.id)?,
            _ => None,
        };
        Ok(Outline {
            definition_number: seen.instance.definition,
            definition_name: owned(&seen.table.node(perdure_model::ROOT).name),
            caller,
            root: caller.map_or(Ok(Some(summary.id)), |(caller, _)| self.root(caller, roots))?,
            suspended: suspended_ms.map(system_time),
            incidents: Vec::new(),
            variables: Vec::new(),
            summary,
        })
    }

    fn root(&mut self, mut id: InstanceId, roots: &mut Roots) -> Result<Option<InstanceId>, Fault> {
        let mut climbed = Vec::new();
        let root = loop {
            if let Some(root) = roots.get(&id) {
                break *root;
            }
            climbed.push(id);
            match self.reader.instance(id, At::Latest)?.map(|seen| seen.instance.cause) {
                Some(Cause::Call { instance, .. }) => id = instance,
                found => break found.map(|_| id),
            }
        };
        roots.extend(climbed.into_iter().map(|id| (id, root)));
        Ok(root)
    }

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

fn owned(text: &Option<Text>) -> Option<String> {
    text.as_deref().map(str::to_owned)
}
