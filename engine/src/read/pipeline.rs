//! A run's steps, and a pipeline's triggers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::SystemTime;

use perdure_graph::{Error as Failure, JobStatus, NodeState, Refusal, Template};
use perdure_journal::Awaits;
use perdure_model::{Kind, Source};
use perdure_recovery::Seen;

use super::Reading;
use crate::time::{due_time, system_time};
use crate::{Json, Progress, StepKind, StepStatus, TriggerKind};

/// What an instance of a pipeline has beyond that of a process.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Run {
    /// Those that its trigger reaches, in the order of the file.
    pub steps: Vec<Step>,
    /// The sum over its steps: an exact decimal number.
    pub cost: Json,
    /// The sum over its steps.
    pub tokens: u64,
}

/// One step of a run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// As in the file.
    pub id: String,
    /// As in the file.
    pub kind: StepKind,
    /// How far it has come.
    pub status: StepStatus,
    /// How many have begun since the run began or was retried. A `forEach` has one, and one more for each repeat of an item.
    pub attempts: u32,
    /// While a `forEach` runs: how many of its items are done, and how many it has.
    pub items: Option<Progress>,
    /// When it began, if it has.
    pub started: Option<SystemTime>,
    /// When it ended, if it began and has.
    pub ended: Option<SystemTime>,
    /// Why it failed or, while it runs, why its last attempt did.
    pub error: Option<String>,
    /// An exact decimal number, with failed attempts and called runs included.
    pub cost: Json,
    /// With failed attempts and called runs included.
    pub tokens: u64,
}

/// A step that starts runs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trigger {
    /// As in the file.
    pub id: String,
    /// What sets it off.
    pub kind: TriggerKind,
    /// An event's name, or the text of a schedule.
    pub name: Option<String>,
    /// Its own switch. Its [definition](crate::Definition::enabled) has another.
    pub enabled: bool,
    /// When a schedule is next due, even if it is switched off.
    pub due: Option<SystemTime>,
}

pub(super) fn run(Seen { instance, table, .. }: &Seen) -> Option<Run> {
    let progress = instance.progress.as_ref()?;
    let backing_off = instance.tokens.values().filter(
        |token| matches!(&token.state, NodeState::Job(job) if matches!(job.status, JobStatus::BackingOff { .. })),
    );
    let backing_off: BTreeSet<_> = backing_off.map(|token| token.node).collect();
    let loops = instance.tokens.values().filter_map(|token| {
        let NodeState::MultiInstance(each) = &token.state else { return None };
        let (begun, total) = each.counts();
        Some((token.node, Progress { done: begun.saturating_sub(token.children.len() as u64), total }))
    });
    let items: BTreeMap<_, _> = loops.collect();
    let steps = progress.steps.iter().map(|(node, step)| {
        let (row, status) = (table.node(*node), StepStatus::of(step.status));
        let attempts = match status {
            StepStatus::Pending | StepStatus::Skipped => 0,
            _ if status == StepStatus::Failed || backing_off.contains(node) => step.failures.max(1),
            _ => step.failures.saturating_add(1),
        };
        Step {
            id: row.id.to_string(),
            kind: row.element.parse().expect("a pipeline has no other kind of step"),
            status,
            attempts,
            items: items.get(node).copied(),
            started: step.started_ms.map(system_time),
            ended: step.ended_ms.map(system_time),
            error: step.error.as_deref().map(str::to_owned),
            cost: Json::written(step.cost.as_deref().unwrap_or("0")),
            tokens: step.tokens,
        }
    });
    Some(Run { steps: steps.collect(), cost: Json::written(&progress.cost()), tokens: progress.tokens() })
}

impl Reading {
    pub fn triggers(&mut self, name: &str) -> Result<Vec<Trigger>, Failure> {
        let unknown = || Refusal::not_found(format!("there is no definition `{name}`"));
        let stored = self.reader.definition(name)?.ok_or_else(unknown)?;
        let deployment = self.reader.deployment(stored.id, stored.versions.len() as u32)?;
        let template = Template::read(Arc::unwrap_or_clone(deployment))?;
        let triggers = template.model.nodes.iter().zip(0..).filter_map(|(node, index)| {
            let Kind::RunTrigger(trigger) = &node.kind else { return None };
            let (kind, name) = match &trigger.source {
                Source::Manual => (TriggerKind::Manual, None),
                Source::Event { name, .. } => (TriggerKind::Event, Some(name.clone())),
                Source::Schedule { cycle, .. } => {
                    // `every` is read as an endless cycle.
                    (TriggerKind::Schedule, Some(cycle.strip_prefix("R/").unwrap_or(cycle).into()))
                }
                Source::Webhook { .. } => (TriggerKind::Webhook, None),
            };
            let due = stored.starters.values().find_map(|starter| match starter.awaits {
                Awaits::Timer(next) if starter.node == index => Some(due_time(next.due, self.time)),
                _ => None,
            });
            let enabled = stored.triggers.get(node.id.as_str()) != Some(&false);
            Some(Trigger { id: node.id.clone(), kind, name, enabled, due })
        });
        Ok(triggers.collect())
    }
}
