//! When a step runs and when it is skipped. This knows the kinds of step, and nothing of any body.

use std::collections::VecDeque;

use perdure_journal::{InstanceEvent, NodeIx, StepStatus};
use perdure_model::{Kind, StepKind};

use crate::ROOT_TOKEN;
use crate::run::Run;

/// Begins a new run at its trigger or, if the pipeline has none, at the steps that have no edges.
pub(crate) fn begin(run: &mut Run, trigger: Option<NodeIx>) {
    run.emit(InstanceEvent::RunBegan { trigger });
    match trigger {
        Some(trigger) => {
            let token = run.place(ROOT_TOKEN, trigger);
            run.complete(token, Vec::new());
            settle(run, trigger, StepStatus::Completed, None);
        }
        None => run_all_that_can(run),
    }
}

pub(super) fn run_all_that_can(run: &mut Run) {
    let steps = run.instance().progress.iter().flat_map(|progress| progress.steps.keys().copied());
    examine(run, steps.collect());
}

/// Settles the edges out of a step that has ended, and all that follows from that.
pub(crate) fn settle(run: &mut Run, node: NodeIx, status: StepStatus, route: Option<&str>) {
    let targets = settle_edges(run, node, status, route);
    examine(run, targets.into());
}

/// Gives the steps that they lead to.
fn settle_edges(run: &mut Run, node: NodeIx, status: StepStatus, route: Option<&str>) -> Vec<NodeIx> {
    let model = run.template.model.clone();
    let outgoing = &model.node(node).outgoing;
    let (taken, dead) = outgoing.iter().partition(|flow| {
        status != StepStatus::Skipped
            && model.flow(**flow).route.as_deref().is_none_or(|named| Some(named) == route)
    });
    run.emit(InstanceEvent::StepSettled { node, status, taken, dead });
    outgoing.iter().map(|flow| model.flow(*flow).target).collect()
}

fn examine(run: &mut Run, mut steps: VecDeque<NodeIx>) {
    while let Some(node) = steps.pop_front() {
        match should_run(run, node) {
            Some(true) => _ = run.place(ROOT_TOKEN, node),
            Some(false) => steps.extend(settle_edges(run, node, StepStatus::Skipped, None)),
            None => {}
        }
    }
}

/// None if that is not known yet, or has been decided before.
fn should_run(run: &Run, node: NodeIx) -> Option<bool> {
    let step = run
        .instance()
        .progress
        .as_ref()?
        .steps
        .get(&node)
        .filter(|step| step.status == StepStatus::Pending)?;
    let Kind::Step(config) = &run.template.node(node).kind else { return None };
    let is_settled = step.taken + step.dead == step.edges;
    match config.kind {
        _ if step.is_forced => Some(true),
        StepKind::Join | StepKind::Terminal => is_settled.then_some(step.taken > 0 || step.edges == 0),
        StepKind::Listen | StepKind::Router | StepKind::ForEach { .. } => {
            (is_settled || step.dead > 0).then_some(step.dead == 0)
        }
    }
}
