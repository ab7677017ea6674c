//! How far a run has come with each of its steps. It outlives the run's end, so that a failed one can go on.

use std::collections::BTreeMap;

use perdure_expr::Number;
use perdure_journal::{FlowIx, InstanceEvent, NodeIx, NodeTable, Position, StepStatus, Text, TokenId};
use serde::{Deserialize, Serialize};

use crate::{Instance, NodeState, Role, Stamp};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// Only those that the run's trigger reaches.
    pub steps: BTreeMap<NodeIx, StepProgress>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StepProgress {
    pub status: StepStatus,
    /// Attempts that have failed since the run began or was last retried, over all its items.
    pub failures: u32,
    pub error: Option<Text>,
    /// A decimal number.
    pub cost: Option<Text>,
    pub tokens: u64,
    /// By the wall clock.
    pub started_ms: Option<i64>,
    pub ended_ms: Option<i64>,
    /// Where the run was last retried for this step's failure, or 0.
    pub(crate) retried_at: Position,
    /// Something in it that is not idempotent may or may not have taken effect. Only an operator may repeat it.
    pub(super) is_interrupted: bool,
    /// Its edges are settled.
    pub(super) is_settled: bool,
    /// If the run has gone on without it: the edges that were taken, and the dead ones. A retry takes them back.
    settled_edges: (Vec<FlowIx>, Vec<FlowIx>),
    /// An operator has moved the run here, so it runs whatever its edges say.
    pub(super) is_forced: bool,
    /// Of the edges into it from steps that the run holds.
    pub(super) edges: u32,
    pub(super) taken: u32,
    pub(super) dead: u32,
}

impl Progress {
    pub(crate) fn new(trigger: Option<NodeIx>, table: &NodeTable) -> Self {
        let mut targets = vec![Vec::new(); table.nodes.len()];
        table.flows.iter().for_each(|flow| targets[flow.source as usize].push(flow.target));
        let mut next: Vec<NodeIx> =
            trigger.map_or_else(|| (1..table.nodes.len() as NodeIx).collect(), |trigger| vec![trigger]);
        let mut steps: BTreeMap<_, _> = next.iter().map(|node| (*node, StepProgress::default())).collect();
        while let Some(node) = next.pop() {
            for &target in &targets[node as usize] {
                let step = steps.entry(target).or_insert_with(|| {
                    next.push(target);
                    StepProgress::default()
                });
                step.edges += 1;
            }
        }
        Self { steps }
    }

    /// A decimal number.
    pub fn cost(&self) -> Text {
        self.steps.values().fold("0".into(), |sum, step| add(Some(&sum), step.cost.as_deref()).unwrap_or(sum))
    }

    pub fn tokens(&self) -> u64 {
        self.steps.values().fold(0, |sum, step| sum.saturating_add(step.tokens))
    }

    /// The step that failed the run.
    pub fn culprit(&self) -> Option<(NodeIx, &StepProgress)> {
        let failed =
            self.steps.iter().filter(|(_, step)| step.status == StepStatus::Failed && !step.is_settled);
        failed.map(|(node, step)| (*node, step)).next()
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.steps.values().any(|step| step.is_interrupted)
    }

    fn step(&mut self, node: NodeIx) -> &mut StepProgress {
        self.steps.get_mut(&node).expect("events name steps that the run holds")
    }

    fn settle(
        &mut self,
        node: NodeIx,
        status: StepStatus,
        taken: &[FlowIx],
        dead: &[FlowIx],
        table: &NodeTable,
    ) {
        (self.step(node).status, self.step(node).is_settled) = (status, true);
        taken.iter().for_each(|flow| self.step(table.flow(*flow).target).taken += 1);
        dead.iter().for_each(|flow| self.step(table.flow(*flow).target).dead += 1);
        if status == StepStatus::Failed {
            self.step(node).settled_edges = (taken.to_vec(), dead.to_vec());
        }
    }

    /// Completed and skipped steps stand, and the rest are pending again.
    fn reopen(&mut self, position: Position, table: &NodeTable) {
        let stands = |step: &StepProgress| matches!(step.status, StepStatus::Completed | StepStatus::Skipped);
        for node in
            self.steps.iter().filter(|(_, step)| !stands(step)).map(|(node, _)| *node).collect::<Vec<_>>()
        {
            let old = std::mem::take(self.step(node));
            let StepProgress { is_forced, cost, tokens, edges, taken, dead, .. } = old;
            let retried_at = if old.status == StepStatus::Failed { position } else { old.retried_at };
            *self.step(node) = StepProgress {
                retried_at,
                is_forced,
                cost,
                tokens,
                edges,
                taken,
                dead,
                ..StepProgress::default()
            };
            let (taken, dead) = old.settled_edges;
            taken.iter().for_each(|flow| self.step(table.flow(*flow).target).taken -= 1);
            dead.iter().for_each(|flow| self.step(table.flow(*flow).target).dead -= 1);
        }
    }
}

/// The sum of two decimal numbers, of which either may be missing.
pub(super) fn add(one: Option<&str>, other: Option<&str>) -> Option<Text> {
    match (one.and_then(Number::parse), other.and_then(Number::parse)) {
        (Some(one), Some(other)) => one.add(&other).or(Some(one)),
        (one, other) => one.or(other),
    }
    .map(|sum| sum.to_string().into())
}

impl Instance {
    /// Keeps a run's progress up with an event that is about to be applied.
    pub(crate) fn track_progress(&mut self, event: &InstanceEvent, stamp: Stamp, table: &NodeTable) {
        use InstanceEvent::*;
        let Some(progress) = &mut self.progress else { return };
        let wall_ms = stamp.time.wall_ms;
        let node_of = |token: &TokenId| self.tokens[token].node;
        let is_item = |token: &TokenId| matches!(self.tokens[token].role, Role::Iteration(_));
        match event {
            TokenPlaced { node, .. } => {
                let step = progress.step(*node);
                (step.status, step.started_ms) = (StepStatus::Running, Some(wall_ms));
            }
            JobFailed { token, message, .. } | AttemptFailed { token, message } => {
                let step = progress.step(node_of(token));
                (step.failures, step.error) = (step.failures.saturating_add(1), Some(message.clone()));
            }
            TokenCancelled { token } if !is_item(token) => {
                let (token, step) = (&self.tokens[token], progress.step(node_of(token)));
                step.ended_ms = Some(wall_ms);
                let is_counted = match &token.state {
                    NodeState::Job(job) => job.failures >= job.attempts,
                    NodeState::MultiInstance(_) => true,
                    _ => false,
                };
                if !is_counted && matches!(token.phase, crate::Phase::Failing { .. }) {
                    step.failures = step.failures.saturating_add(1);
                }
                (step.status, step.error) = match &token.phase {
                    crate::Phase::Failing { message, .. } => (StepStatus::Failed, Some(message.clone())),
                    _ => (StepStatus::Cancelled, None),
                };
            }
            NodeCompleted { token, .. } if !is_item(token) => {
                let step = progress.step(node_of(token));
                (step.ended_ms, step.error) = (Some(wall_ms), None);
            }
            JobInterrupted { token } | CallInterrupted { token } => {
                progress.step(node_of(token)).is_interrupted = true
            }
            Moved { to, .. } => progress.step(*to).is_forced = true,
            StepSettled { node, status, taken, dead } => progress.settle(*node, *status, taken, dead, table),
            Spent { node, cost, tokens } => {
                (progress.step(*node).cost, progress.step(*node).tokens) = (cost.clone(), *tokens)
            }
            RunReopened {} => progress.reopen(stamp.position, table),
            _ => {}
        }
    }
}
