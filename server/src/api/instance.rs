//! What is told of an instance.

use std::collections::BTreeMap;

use perdure::{IncidentKind, InstanceState, Json, StepKind, StepStatus};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CarbonCopy, DoneTask, OpenJob, Task, Time, each, names};

/// An instance, as a list shows it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Summary {
    /// Unique in its store.
    #[serde(rename = "instance")]
    pub id: u64,
    /// The id of its definition.
    pub definition: String,
    /// The version that it started on, and stays on.
    pub version: u32,
    /// Where it is in its life.
    #[schema(value_type = names::InstanceState)]
    pub state: InstanceState,
    /// What messages find it by.
    pub key: Option<String>,
    /// When it began.
    pub started: Time,
    /// When it ended, if it has.
    pub ended: Option<Time>,
    /// Who started it.
    pub initiator: Option<String>,
    /// How many incidents it has.
    #[serde(rename = "incident_count")]
    pub incidents: u64,
    /// Whether its data has been erased.
    pub erased: bool,
    /// For people: the first three nodes where it has tokens, each by its name or else its id. The instance's
    /// `waiting` has ids.
    pub node_names: Vec<String>,
    /// Only of a pipeline's run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<RunSummary>,
}

/// How far a run has come.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunSummary {
    /// How many steps its trigger reaches.
    pub step_count: u64,
    /// How many of them are completed or skipped.
    pub done_count: u64,
    /// The exact sum over its steps.
    #[schema(value_type = f64)]
    pub cost: Json,
}

impl From<perdure::Run> for RunSummary {
    fn from(perdure::Run { steps, cost, .. }: perdure::Run) -> Self {
        let done =
            steps.iter().filter(|step| matches!(step.status, StepStatus::Completed | StepStatus::Skipped));
        Self { step_count: steps.len() as u64, done_count: done.count() as u64, cost }
    }
}

impl From<perdure::Summary> for Summary {
    fn from(summary: perdure::Summary) -> Self {
        let perdure::Summary {
            id,
            definition,
            version,
            state,
            key,
            initiator,
            incident_count: incidents,
            erased,
            node_names,
            ..
        } = summary;
        let (started, ended) = (Time(summary.started), summary.ended.map(Time));
        let run = summary.run.map(Into::into);
        Self {
            id,
            definition,
            version,
            state,
            key,
            started,
            ended,
            initiator,
            incidents,
            erased,
            node_names,
            run,
        }
    }
}

/// An instance, at one position of the journal.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Instance {
    /// Unique in its store.
    #[serde(rename = "instance")]
    pub id: u64,
    /// The id of its definition.
    pub definition: String,
    /// The version that it started on, and stays on.
    pub version: u32,
    /// Where it is in its life.
    #[schema(value_type = names::InstanceState)]
    pub state: InstanceState,
    /// What messages find it by.
    pub key: Option<String>,
    /// When it began.
    pub started: Time,
    /// When it ended, if it has.
    pub ended: Option<Time>,
    /// Who started it.
    pub initiator: Option<String>,
    /// Of its last record.
    pub position: u64,
    /// Its own. Those local to a node or subprocess are not among them.
    #[schema(value_type = Object)]
    pub variables: Json,
    /// The variables of each live token that has any of its own, oldest first.
    pub locals: Vec<Locals>,
    /// The node of each token that rests on a job, person, message, signal, timer, condition or incident.
    pub waiting: Vec<String>,
    /// What stops its tokens.
    pub incidents: Vec<Incident>,
    /// Its open jobs.
    pub jobs: Vec<OpenJob>,
    /// Its open human tasks.
    pub tasks: Vec<Task>,
    /// Its human tasks that have been done, in that order.
    pub done_tasks: Vec<DoneTask>,
    /// The copies that have been sent of it, by user.
    pub copies: Vec<CarbonCopy>,
    /// Its armed timer events, soonest first.
    pub timers: Vec<Timer>,
    /// The messages that it would take.
    pub messages: Vec<Subscription>,
    /// The instance that called it.
    pub parent: Option<u64>,
    /// If it is a fork, its source.
    pub forked_from: Option<u64>,
    /// The position of the source's last record that it has copied.
    pub forked_at: Option<u64>,
    /// The unfinished instances that it has called.
    pub children: Vec<u64>,
    /// Whether its data has been erased, which holds for its past too.
    pub erased: bool,
    /// How often each node has completed.
    pub passed: BTreeMap<String, u64>,
    /// Only of a pipeline's run: the steps that its trigger reaches, in the order of the file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<Step>>,
    /// Only of a run: the exact sum over its steps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<f64>)]
    pub cost: Option<Json>,
    /// Only of a run: the sum over its steps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
}

impl Instance {
    /// Whether it is a run of a pipeline.
    pub fn is_run(&self) -> bool {
        self.steps.is_some()
    }
}

impl From<perdure::Instance> for Instance {
    fn from(instance: perdure::Instance) -> Self {
        let (steps, spent) = instance.run.map(|run| (each(run.steps), (run.cost, run.tokens))).unzip();
        let (cost, tokens) = spent.unzip();
        let timer = |perdure::Timer { node, due, .. }| Timer { node, due: Time(due) };
        let message = |perdure::Subscription { node, name, key, .. }| Subscription { node, name, key };
        Self {
            id: instance.id,
            definition: instance.definition,
            version: instance.version,
            state: instance.state,
            key: instance.key,
            started: Time(instance.started),
            ended: instance.ended.map(Time),
            initiator: instance.initiator,
            position: instance.position,
            variables: instance.variables,
            locals: each(instance.locals),
            waiting: instance.waiting,
            incidents: each(instance.incidents),
            jobs: each(instance.jobs),
            tasks: each(instance.tasks),
            done_tasks: each(instance.done_tasks),
            copies: each(instance.copies),
            timers: instance.timers.into_iter().map(timer).collect(),
            messages: instance.messages.into_iter().map(message).collect(),
            parent: instance.parent,
            forked_from: instance.forked_from,
            forked_at: instance.forked_at,
            children: instance.children,
            erased: instance.erased,
            passed: instance.passed.into_iter().collect(),
            steps,
            cost,
            tokens,
        }
    }
}

/// The variables that are local to one token.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Locals {
    /// Where the token is.
    pub node: String,
    /// Its number in its instance.
    pub token: u64,
    /// Which of a loop's iterations it is, from 0.
    pub iteration: Option<u64>,
    /// They hide others of their names from all that is inside the token.
    #[schema(value_type = Object)]
    pub variables: Json,
}

impl From<perdure::Locals> for Locals {
    fn from(perdure::Locals { node, token, iteration, variables, .. }: perdure::Locals) -> Self {
        Self { node, token, iteration, variables }
    }
}

/// What stops one token until its instance is retried.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Incident {
    /// Where the token is.
    pub node: String,
    /// The token's number in its instance.
    pub token: u64,
    /// The open job that it holds up, which can be completed by hand instead.
    pub job: Option<u64>,
    /// Which sort it is.
    #[schema(value_type = names::IncidentKind)]
    pub kind: IncidentKind,
    /// What went wrong.
    pub message: String,
}

impl From<perdure::Incident> for Incident {
    fn from(perdure::Incident { node, token, job, kind, message, .. }: perdure::Incident) -> Self {
        Self { node, token, job, kind, message }
    }
}

/// An armed timer event.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Timer {
    /// The event's id.
    pub node: String,
    /// When it fires next.
    pub due: Time,
}

/// A node that waits for a message.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Subscription {
    /// The node's id.
    pub node: String,
    /// The message's name.
    pub name: String,
    /// The key that the message must have. With none, any will do.
    pub key: Option<String>,
}

/// One step of a run.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Step {
    /// As in the file.
    #[serde(rename = "step")]
    pub id: String,
    /// As in the file.
    #[schema(value_type = names::StepKind)]
    pub kind: StepKind,
    /// How far it has come.
    #[schema(value_type = names::StepStatus)]
    pub status: StepStatus,
    /// How many have begun since the run began or was retried.
    pub attempts: u32,
    /// When it began, if it has.
    pub started: Option<Time>,
    /// When it ended, if it began and has.
    pub ended: Option<Time>,
    /// Why it failed or, while it runs, why its last attempt did.
    pub error: Option<String>,
    /// Exact, with failed attempts and called runs included.
    #[schema(value_type = f64)]
    pub cost: Json,
    /// With failed attempts and called runs included.
    pub tokens: u64,
    /// While a `forEach` runs, how many items it has.
    pub item_count: Option<u64>,
    /// How many of those are done.
    pub done_count: Option<u64>,
}

impl From<perdure::Step> for Step {
    fn from(step: perdure::Step) -> Self {
        let perdure::Step { id, kind, status, attempts, error, cost, tokens, .. } = step;
        let (item_count, done_count) = step.items.map(|items| (items.total, items.done)).unzip();
        let (started, ended) = (step.started.map(Time), step.ended.map(Time));
        Self { id, kind, status, attempts, started, ended, error, cost, tokens, item_count, done_count }
    }
}
