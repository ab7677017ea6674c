//! The steps of a pipeline's run, for people.

use std::time::SystemTime;

use anstyle::Style;
use perdure::{InstanceState, JobStatus, Json, StepKind, StepStatus};
use perdure_server::api::{Instance, Step};

use super::show;
use crate::output::{self, BAD, BOLD, DIM, GOOD, NOTICE, escape, paint};
use crate::table::{Cell, cell, styled};

pub fn of(instance: &Instance) -> &[Step] {
    instance.steps.as_deref().unwrap_or_default()
}

/// The table of steps, and then all that each failed one had to say.
pub fn print(instance: &Instance) {
    show::section("Steps", of(instance).iter().map(|step| row(instance, step)));
    for step in of(instance) {
        if let Some(error) = &step.error {
            let what = if step.status == StepStatus::Failed { "Step" } else { "The last attempt at" };
            output::line(format_args!("\n{}", paint(BAD, format_args!("{what} {} failed", step.id))));
            error
                .lines()
                .for_each(|line| output::line(format_args!("  {}", escape(line.replace('\t', "    ")))));
        }
    }
}

pub fn row(instance: &Instance, step: &Step) -> [Cell; 7] {
    let (style, status) = status(instance, step);
    let tokens = (step.tokens > 0).then(|| format!("{} tokens", step.tokens));
    [
        cell(&step.id),
        styled(style, status),
        cell(attempt(step).unwrap_or_default()),
        cell(duration(instance, step).unwrap_or_default()),
        cell(items(step).unwrap_or_default()),
        cell(cost(&step.cost).map(|cost| format!("cost {cost}")).unwrap_or_default()),
        cell(tokens.unwrap_or_default()),
    ]
}

/// An open step is told by what it waits for.
pub fn status(instance: &Instance, step: &Step) -> (Style, &'static str) {
    let jobs = || instance.jobs.iter().filter(|job| job.node == step.id);
    let style = match step.status {
        StepStatus::Completed => GOOD,
        StepStatus::Failed => BAD,
        StepStatus::Running if jobs().any(|job| job.status == JobStatus::Abandoned) => {
            return (BAD, "cut off");
        }
        StepStatus::Running if jobs().next().is_none() && instance.waiting.contains(&step.id) => {
            return (NOTICE, "waiting");
        }
        StepStatus::Running
            if jobs().next().is_some() && jobs().all(|job| job.status == JobStatus::BackingOff) =>
        {
            return (NOTICE, "backing off");
        }
        StepStatus::Running => BOLD,
        _ => DIM,
    };
    (style, step.status.name())
}

pub fn attempt(step: &Step) -> Option<String> {
    (step.attempts > 0 && !matches!(step.kind, StepKind::Trigger | StepKind::Terminal))
        .then(|| format!("attempt {}", step.attempts))
}

pub fn items(step: &Step) -> Option<String> {
    Some(format!("{} of {} items", step.done_count?, step.item_count?))
}

pub fn duration(instance: &Instance, step: &Step) -> Option<String> {
    let until = step.ended.or(instance.ended).map_or_else(SystemTime::now, Into::into);
    Some(output::span(until.duration_since(step.started?.into()).unwrap_or_default()))
}

pub fn cost(cost: &Json) -> Option<String> {
    (cost.as_str() != "0").then(|| cost.to_string())
}

/// The step that failed the run. Those that it went on without had ended before.
pub fn culprit(instance: &Instance) -> Option<&Step> {
    let failed = of(instance).iter().filter(|step| step.status == StepStatus::Failed);
    failed.max_by_key(|step| step.ended).filter(|_| instance.state == InstanceState::Failed)
}

pub fn last_line(error: &str) -> &str {
    error.trim_end().lines().next_back().unwrap_or_default()
}
