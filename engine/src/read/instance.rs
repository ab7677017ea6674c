//! Instances, in full and in brief.

use std::time::SystemTime;

use perdure_graph::{Error as Failure, NodeState, ROOT_TOKEN, Refusal, Role};
use perdure_journal::{Awaits, Cause, NodeIx};
use perdure_recovery::{At, Seen};

use super::{Reading, people, pipeline};
use crate::time::{due_time, system_time};
use crate::{CarbonCopy, DoneTask, IncidentKind, InstanceState, Json, OpenJob, Run, Task};

/// An instance, as a list shows it. A field that [`Instance`] has too means the same there.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// Unique in its store.
    pub id: u64,
    /// The id of its definition.
    pub definition: String,
    /// The version that it started on, and stays on.
    pub version: u32,
    /// Where it is in its life.
    pub state: InstanceState,
    /// What messages find it by.
    pub key: Option<String>,
    /// When it began.
    pub started: SystemTime,
    /// When it ended, if it has.
    pub ended: Option<SystemTime>,
    /// Who started it.
    pub initiator: Option<String>,
    /// The instance that called it.
    pub parent: Option<u64>,
    /// How many [incidents](Instance::incidents) it has.
    pub incident_count: u64,
    /// For people: the first three nodes where it has tokens, each by its name or else its id. A program wants
    /// [`Instance::waiting`].
    pub node_names: Vec<String>,
    /// Its steps and totals, if it is a run of a pipeline.
    pub run: Option<Run>,
    /// Whether its data has been [erased](crate::Engine::erase).
    pub erased: bool,
}

/// An instance, at one position of the journal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instance {
    /// Unique in its store.
    pub id: u64,
    /// The id of its definition.
    pub definition: String,
    /// The version that it started on, and stays on.
    pub version: u32,
    /// Where it is in its life.
    pub state: InstanceState,
    /// What messages find it by.
    pub key: Option<String>,
    /// When it began.
    pub started: SystemTime,
    /// When it ended, if it has.
    pub ended: Option<SystemTime>,
    /// Who started it.
    pub initiator: Option<String>,
    /// The journal position of its last record.
    pub position: u64,
    /// Its own, as one object. Those local to a node or subprocess are not among them.
    pub variables: Json,
    /// The variables of each live token that has any of its own, oldest first.
    pub locals: Vec<Locals>,
    /// The node of each token that rests on a job, person, message, signal, timer, condition or incident.
    pub waiting: Vec<String>,
    /// What stops its tokens.
    pub incidents: Vec<Incident>,
    /// Its armed timer events, soonest first.
    pub timers: Vec<Timer>,
    /// The messages that it would take.
    pub messages: Vec<Subscription>,
    /// Its open jobs.
    pub jobs: Vec<OpenJob>,
    /// Its open human tasks.
    pub tasks: Vec<Task>,
    /// Its human tasks that have been done, in that order.
    pub done_tasks: Vec<DoneTask>,
    /// The copies that have been sent of it, by user.
    pub copies: Vec<CarbonCopy>,
    /// The instance that called it.
    pub parent: Option<u64>,
    /// If it is a fork, its source.
    pub forked_from: Option<u64>,
    /// If it is a fork, the position of the source's last record that it has copied.
    pub forked_at: Option<u64>,
    /// The unfinished instances that it has called.
    pub children: Vec<u64>,
    /// The id of each node that has completed, and how often it has.
    pub passed: Vec<(String, u64)>,
    /// Its steps and totals, if it is a run of a pipeline.
    pub run: Option<Run>,
    /// Whether its data has been [erased](crate::Engine::erase), which holds for its past too.
    pub erased: bool,
}

/// The variables that are local to one token, and hide others of their names from all that is inside it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Locals {
    /// Where the token is.
    pub node: String,
    /// Its number, which [`Request::at_token`](crate::Request::at_token) takes.
    pub token: u64,
    /// Which of a loop's iterations it is, from 0.
    pub iteration: Option<u64>,
    /// As one object.
    pub variables: Json,
}

/// What stops one token until its instance is [retried](crate::Engine::retry).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Incident {
    /// Where the token is.
    pub node: String,
    /// The token's number in its instance.
    pub token: u64,
    /// The open job that it holds up, which can be completed by hand instead.
    pub job: Option<u64>,
    /// Which sort it is.
    pub kind: IncidentKind,
    /// What went wrong.
    pub message: String,
}

/// An armed timer event.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timer {
    /// The event's id.
    pub node: String,
    /// When it fires next. A duration keeps its length, so this moves if the wall clock is set.
    pub due: SystemTime,
}

/// A node that waits for a message.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Subscription {
    /// The node's id.
    pub node: String,
    /// The message's name.
    pub name: String,
    /// The key that the message must have. With none, any will do.
    pub key: Option<String>,
}

pub(super) fn summary(seen: &Seen) -> Summary {
    let Seen { instance, definition, table, .. } = seen;
    let mut nodes = Vec::new();
    for (_, token) in
        instance.tokens.iter().filter(|(id, token)| **id != ROOT_TOKEN && token.children.is_empty())
    {
        if nodes.len() < 3 && !nodes.contains(&token.node) {
            nodes.push(token.node);
        }
    }
    let nodes = nodes.into_iter().map(|node| table.node(node));
    Summary {
        node_names: nodes
            .map(|node| {
                node.name.as_deref().filter(|name| !name.trim().is_empty()).unwrap_or(&node.id).into()
            })
            .collect(),
        run: pipeline::run(seen),
        id: instance.id,
        definition: definition.to_string(),
        version: instance.version,
        state: InstanceState::of(instance.state),
        key: instance.key.as_deref().map(str::to_owned),
        started: system_time(instance.started_ms),
        ended: instance.ended_ms.map(system_time),
        initiator: instance.initiator.as_deref().map(str::to_owned),
        parent: if let Cause::Call { instance, .. } = instance.cause { Some(instance) } else { None },
        incident_count: instance.tokens.values().filter(|token| token.incident.is_some()).count() as u64,
        erased: instance.erased_at.is_some(),
    }
}

impl Reading {
    pub fn instance(&mut self, id: u64, at: At) -> Result<Instance, Failure> {
        let Some(seen) = self.reader.instance(id, at)? else {
            return Err(self.no_instance(id)?.into());
        };
        // What a past handler came to is on record further on.
        self.is_unattended &= at == At::Latest;
        self.is_fresh_backup &= at == At::Latest;
        let mut instance = self.in_full(&seen);
        instance.erased |=
            at != At::Latest && self.indexed(id).is_ok_and(|now| now.instance.erased_at.is_some());
        Ok(instance)
    }

    pub(super) fn in_full(&self, seen: &Seen) -> Instance {
        let Summary {
            id,
            definition,
            version,
            state,
            key,
            started,
            ended,
            initiator,
            parent,
            erased,
            run,
            ..
        } = summary(seen);
        let Seen { instance, table, position, .. } = seen;
        let name = |node: NodeIx| table.node(node).id.to_string();
        let tokens = || instance.tokens.values();

        let incidents = instance.tokens.iter().filter_map(|(id, token)| {
            let incident = token.incident.as_ref()?;
            let (kind, message) = (IncidentKind::of(incident.kind), incident.message.to_string());
            let job = self.open_job(seen, *id, token).map(|job| job.id);
            Some(Incident { node: name(token.node), token: *id, job, kind, message })
        });
        let scopes =
            instance.tokens.iter().filter(|(id, token)| **id != ROOT_TOKEN && !token.locals.is_empty());
        let locals = scopes.map(|(id, token)| Locals {
            node: name(token.node),
            token: *id,
            iteration: if let Role::Iteration(index) = token.role { Some(index) } else { None },
            variables: Json::object(&token.locals.to_variables()),
        });
        let (mut timers, mut messages) = (Vec::new(), Vec::new());
        for waiter in instance.waiters.values() {
            let node = name(waiter.node);
            match waiter.awaits {
                Awaits::Timer(next) => timers.push(Timer { node, due: due_time(next.due, self.time) }),
                Awaits::Message => messages.push(Subscription {
                    node,
                    name: waiter.name.as_deref().unwrap_or_default().to_owned(),
                    key: waiter.key.as_deref().map(str::to_owned),
                }),
                Awaits::Signal | Awaits::Condition => {}
            }
        }
        timers.sort_by_key(|timer| timer.due);
        let children = tokens().filter_map(|token| match token.state {
            NodeState::Call { child } => child,
            _ => None,
        });
        let (forked_from, forked_at) = match instance.cause {
            Cause::Fork { instance, position } => (Some(instance), Some(position)),
            _ => (None, None),
        };
        Instance {
            id,
            definition,
            version,
            state,
            key,
            started,
            ended,
            initiator,
            position: *position,
            variables: Json::object(&instance.variables_at(ROOT_TOKEN)),
            locals: locals.collect(),
            waiting: instance.waiting().map(|token| name(token.node)).collect(),
            incidents: incidents.collect(),
            timers,
            messages,
            jobs: instance.tokens.iter().filter_map(|(id, token)| self.open_job(seen, *id, token)).collect(),
            tasks: tokens().filter_map(|token| people::open_task(seen, token)).collect(),
            done_tasks: instance.done.iter().map(|done| people::done_task(seen, done)).collect(),
            copies: instance.copies.iter().map(|(user, copy)| people::copy(seen, user, copy)).collect(),
            parent,
            forked_from,
            forked_at,
            children: children.collect(),
            passed: instance.passed.iter().map(|(node, times)| (name(*node), *times)).collect(),
            run,
            erased,
        }
    }

    pub fn no_instance(&mut self, id: u64) -> Result<Refusal, Failure> {
        let first = self.reader.history(perdure_journal::Stream::Instance(id), 0, 1)?;
        Ok(match first.first() {
            Some(first) => Refusal::not_found(format!(
                "instance {id} had not begun by then; its first position is {}",
                first.position
            )),
            None => Refusal::no_instance(id, self.reader.tip()?.counters.instance),
        })
    }
}
