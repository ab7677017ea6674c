//! What changed in an instance between two moments.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use perdure_graph::{Error as Failure, ROOT_TOKEN};
use perdure_recovery::{At, Seen};

use super::Reading;
use crate::{Incident, Instance, InstanceState, Json, Locals, OpenJob, Step, Task, time};

/// A point in the past: a position of the journal, or a time. Both convert into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Moment {
    /// One inside a command's records means that command's end.
    Position(u64),
    /// By the wall clock.
    Time(SystemTime),
}

impl From<u64> for Moment {
    fn from(position: u64) -> Self {
        Self::Position(position)
    }
}

impl From<SystemTime> for Moment {
    fn from(time: SystemTime) -> Self {
        Self::Time(time)
    }
}

impl Moment {
    pub(crate) fn stored(self) -> At {
        match self {
            Self::Position(position) => At::Position(position),
            Self::Time(time) => At::Time(time::wall_ms(time)),
        }
    }
}

/// What [`Engine::diff`](crate::Engine::diff) found. Each list has only what differs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diff {
    /// The position of the instance's last record at the first moment. None if it had not begun.
    pub from: Option<u64>,
    /// Likewise, at the second.
    pub to: Option<u64>,
    /// Where it is in its life.
    pub state: Option<Change<InstanceState>>,
    /// Its own variables, by name.
    pub variables: Vec<(String, Change<Json>)>,
    /// The variables of its tokens, by token and name.
    pub locals: Vec<(LocalName, Change<Json>)>,
    /// How many tokens are at each node. A subprocess or loop is counted by the tokens inside it.
    pub tokens: Vec<(String, Change<u64>)>,
    /// How often each node has completed.
    pub passed: Vec<(String, Change<u64>)>,
    /// Those that were resolved or raised.
    pub incidents: Vec<Change<Incident>>,
    /// Its open jobs, by id.
    pub jobs: Vec<Change<OpenJob>>,
    /// Its open human tasks, by id.
    pub tasks: Vec<Change<Task>>,
    /// A run's steps, in the order of the file.
    pub steps: Vec<Change<Step>>,
}

/// Tells one local variable from all others of its instance.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct LocalName {
    /// The token that has it.
    pub token: u64,
    /// Where that is.
    pub node: String,
    /// The variable's name.
    pub name: String,
}

/// One thing at two moments.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change<T> {
    /// None if it was added.
    pub before: Option<T>,
    /// None if it was removed.
    pub after: Option<T>,
}

impl<T> Change<T> {
    /// As it is after or, if it was removed, as it was before.
    pub fn latest(&self) -> &T {
        self.after.as_ref().or(self.before.as_ref()).expect("a change has at least one side")
    }
}

impl Diff {
    /// Whether nothing differs.
    pub fn is_empty(&self) -> bool {
        let Self { state, variables, locals, tokens, passed, incidents, jobs, tasks, steps, .. } = self;
        let lengths = [
            variables.len(),
            locals.len(),
            tokens.len(),
            passed.len(),
            incidents.len(),
            jobs.len(),
            tasks.len(),
            steps.len(),
        ];
        state.is_none() && lengths == [0; 8]
    }
}

impl Reading {
    pub fn diff(&mut self, id: u64, from: At, to: At) -> Result<Diff, Failure> {
        let seen = [self.reader.instance(id, from)?, self.reader.instance(id, to)?];
        if seen.iter().all(Option::is_none) {
            return Err(self.no_instance(id)?.into());
        }
        // What a past handler came to is on record further on.
        self.is_unattended = false;
        let sides = seen.each_ref().map(|seen| seen.as_ref().map(|seen| self.in_full(seen)));
        Ok(Diff {
            from: sides[0].as_ref().map(|side| side.position),
            to: sides[1].as_ref().map(|side| side.position),
            state: unkeyed(changes(&sides, |side| vec![((), side.state)])).pop(),
            variables: changes(&sides, |side| side.variables.fields()),
            locals: changes(&sides, locals),
            tokens: changes(&seen, tokens),
            passed: changes(&sides, |side| side.passed.clone()),
            incidents: unkeyed(changes(&sides, incidents)),
            jobs: unkeyed(changes(&sides, |side| {
                side.jobs.iter().map(|job| (job.id, job.clone())).collect()
            })),
            tasks: unkeyed(changes(&sides, |side| {
                side.tasks.iter().map(|task| (task.id, task.clone())).collect()
            })),
            steps: unkeyed(changes(&sides, |side| {
                side.run.iter().flat_map(|run| run.steps.iter().cloned()).enumerate().collect()
            })),
        })
    }
}

fn changes<Side, Key: Ord + Clone, T: PartialEq>(
    sides: &[Option<Side>; 2],
    parts: impl Fn(&Side) -> Vec<(Key, T)>,
) -> Vec<(Key, Change<T>)> {
    let [mut before, mut after] =
        sides.each_ref().map(|side| side.iter().flat_map(&parts).collect::<BTreeMap<_, _>>());
    let keys: BTreeSet<_> = before.keys().chain(after.keys()).cloned().collect();
    let change = |key| {
        let change = Change { before: before.remove(&key), after: after.remove(&key) };
        (change.before != change.after).then_some((key, change))
    };
    keys.into_iter().filter_map(change).collect()
}

fn unkeyed<Key, T>(changes: Vec<(Key, T)>) -> Vec<T> {
    changes.into_iter().map(|(_, change)| change).collect()
}

fn locals(instance: &Instance) -> Vec<(LocalName, Json)> {
    let mut all = Vec::new();
    for Locals { node, token, variables, .. } in &instance.locals {
        let named = |(name, value)| (LocalName { token: *token, node: node.clone(), name }, value);
        all.extend(variables.fields().into_iter().map(named));
    }
    all
}

fn tokens(Seen { instance, table, .. }: &Seen) -> Vec<(String, u64)> {
    let mut counts = BTreeMap::new();
    for (_, token) in
        instance.tokens.iter().filter(|(id, token)| **id != ROOT_TOKEN && token.children.is_empty())
    {
        *counts.entry(table.node(token.node).id.to_string()).or_default() += 1;
    }
    counts.into_iter().collect()
}

/// Another cause or job at one token is another incident, and no change of the first.
fn incidents(instance: &Instance) -> Vec<((u64, String), Incident)> {
    let keyed = |incident: &Incident| {
        let Incident { token, job, kind, message, .. } = incident;
        ((*token, format!("{job:?} {kind}: {message}")), incident.clone())
    };
    instance.incidents.iter().map(keyed).collect()
}
