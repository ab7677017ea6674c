//! What `--json` prints. Scripts are written against these fields: add to them, but change none.

use std::fmt;

use perdure::{
    CarbonCopy, Definition, DoneTask, Event, Finding, Incident, Instance, Job, OpenJob, Record, Step,
    Summary, Task, Trigger,
};
use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

use crate::output::time;

/// Unlike `serde_json::Value`, it keeps the order of fields and every digit of a number.
#[derive(Default)]
pub struct Object(Vec<(&'static str, Option<Box<RawValue>>)>);

macro_rules! object {
    ($($name:ident: $value:expr),* $(,)?) => {
        $crate::json::Object::default()$(.with(stringify!($name), &$value))*
    };
}
pub(crate) use object;

impl Object {
    pub fn with(mut self, name: &'static str, value: &impl Serialize) -> Self {
        self.0.push((name, to_raw_value(value).ok()));
        self
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

pub fn each<T>(items: &[T], object: impl Fn(&T) -> Object) -> Vec<Object> {
    items.iter().map(object).collect()
}

pub fn finding(finding: &Finding) -> Object {
    object! { line: finding.line, node: finding.node, message: finding.message, excerpt: finding.excerpt }
}

pub fn definition(definition: &Definition) -> Object {
    object! {
        definition: definition.id,
        version: definition.version,
        deployed: definition.deployed,
        enabled: definition.enabled,
        manual_start: definition.manual_start,
        starters: each(&definition.starters, |s| object! { node: s.node, kind: s.kind, name: s.name, due: s.due.map(time) }),
    }
}

pub fn summary(instance: &Summary) -> Object {
    object! {
        instance: instance.id,
        definition: instance.definition,
        version: instance.version,
        state: instance.state.name(),
        key: instance.key,
        started: time(instance.started),
        ended: instance.ended.map(time),
        initiator: instance.initiator,
        incident_count: instance.incidents,
        erased: instance.erased,
    }
}

pub fn instance(instance: &Instance) -> Object {
    let common = object! {
        instance: instance.id,
        definition: instance.definition,
        version: instance.version,
        state: instance.state.name(),
        key: instance.key,
        started: time(instance.started),
        ended: instance.ended.map(time),
        initiator: instance.initiator,
        position: instance.position,
        variables: instance.variables,
        waiting: instance.waiting,
        incidents: each(&instance.incidents, incident),
        jobs: each(&instance.jobs, open_job),
        tasks: each(&instance.tasks, task),
        done_tasks: each(&instance.done_tasks, done_task),
        copies: each(&instance.copies, |copy| object! { user: copy.user, read: copy.read, sent: time(copy.sent) }),
        timers: each(&instance.timers, |timer| object! { node: timer.node, due: time(timer.due) }),
        messages: each(&instance.messages, |m| object! { node: m.node, name: m.name, key: m.key }),
        parent: instance.parent,
        forked_from: instance.forked_from.map(|(source, _)| source),
        forked_at: instance.forked_from.map(|(_, position)| position),
        children: instance.children,
        erased: instance.erased,
    };
    match &instance.run {
        Some(run) => {
            common.with("steps", &each(&run.steps, step)).with("cost", &run.cost).with("tokens", &run.tokens)
        }
        None => common,
    }
}

pub fn step(step: &Step) -> Object {
    object! {
        step: step.id,
        kind: step.kind,
        status: step.status.name(),
        attempts: step.attempts,
        started: step.started.map(time),
        ended: step.ended.map(time),
        error: step.error,
        cost: step.cost,
        tokens: step.tokens,
    }
}

pub fn incident(incident: &Incident) -> Object {
    object! { node: incident.node, kind: incident.kind.name(), message: incident.message }
}

pub fn trigger(trigger: &Trigger) -> Object {
    object! { trigger: trigger.id, kind: trigger.kind, name: trigger.name, enabled: trigger.enabled, due: trigger.due.map(time) }
}

pub fn open_job(job: &OpenJob) -> Object {
    object! {
        job: job.id,
        type: job.job_type,
        node: job.node,
        instance: job.instance,
        status: job.status.name(),
        failures: job.failures,
        attempts: job.attempts,
        idempotent: job.idempotent,
        until: job.until.map(time),
    }
}

pub fn taken_job(job: &Job) -> Object {
    let headers: std::collections::BTreeMap<_, _> = job.headers().iter().cloned().collect();
    object! {
        job: job.id(),
        type: job.job_type(),
        node: job.node(),
        instance: job.instance(),
        key: job.key(),
        attempt: job.attempt(),
        idempotency_key: job.idempotency_key(),
        headers: headers,
        variables: job.variables_json(),
    }
}

pub fn task(task: &Task) -> Object {
    object! {
        task: task.id,
        node: task.node,
        instance: task.instance,
        actors: task.actors,
        name: task.name,
        definition: task.definition,
        initiator: task.initiator,
        form: task.form,
        claimed: task.claimed,
        countersign: task.countersign,
        created: time(task.created),
    }
}

pub fn done_task(task: &DoneTask) -> Object {
    object! {
        task: task.id,
        node: task.node,
        instance: task.instance,
        name: task.name,
        definition: task.definition,
        action: task.action.name(),
        actor: task.actor,
        overridden: task.overridden,
        comment: task.comment,
        done: time(task.done),
    }
}

pub fn copy(copy: &CarbonCopy) -> Object {
    object! {
        instance: copy.instance,
        user: copy.user,
        definition: copy.definition,
        state: copy.state.name(),
        initiator: copy.initiator,
        read: copy.read,
        sent: time(copy.sent),
    }
}

pub fn record(record: &Record) -> Object {
    object! {
        position: record.position,
        time: time(record.time),
        actor: record.actor,
        authenticated: record.authenticated,
        reason: record.reason,
        set_off_by: record.set_off_by,
        erased: record.erased,
        events: each(&record.events, event),
    }
}

fn event(event: &Event) -> Object {
    let common = object! { type: event.kind, node: event.node, node_name: event.node_name, text: event.text, bookkeeping: event.bookkeeping };
    event.details.iter().fold(common, |object, (name, value)| object.with(name, value))
}
