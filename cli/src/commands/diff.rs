//! `diff`: what changed in an instance between two moments.

use anyhow::Result;
use perdure::{Change, Diff, Moment, OpenJob, Step};
use serde::Serialize;

use super::show::{at_most, section};
use super::{steps, tasks};
use crate::args::Global;
use crate::json::{self, Object, object};
use crate::output::{self, BAD, BOLD, GOOD, NOTICE, paint, shorten};
use crate::table::{Cell, cell, styled};

/// A loop can change at a million places; `--json` has them all.
const MOST_ROWS: usize = 100;

pub async fn diff(global: &Global, id: u64, from: Moment, to: Moment) -> Result<()> {
    let diff = global.read().await?.diff(id, from, to).await?;
    if global.json {
        output::json(as_json(id, &diff));
        return Ok(());
    }
    let place = |at: Option<u64>| at.map_or("before its start".into(), |at| format!("position {at}"));
    let title = paint(BOLD, format_args!("Instance {id}"));
    output::line(format_args!("{title}, from {} to {}", place(diff.from), place(diff.to)));
    if diff.is_empty() {
        output::say("No change in its state, variables, tokens, incidents, jobs, tasks or steps.");
        return Ok(());
    }
    let print = |title, rows: Vec<[Cell; 3]>| section(title, at_most(MOST_ROWS, rows));
    print("State", diff.state.iter().map(|state| row("", state, ToString::to_string)).collect());
    print(
        "Variables",
        diff.variables.iter().map(|(name, value)| row(name, value, |json| shorten(json.as_str()))).collect(),
    );
    let tokens = |count: &u64| output::count(*count as usize, "token");
    print("Tokens", diff.tokens.iter().map(|(node, count)| row(node, count, tokens)).collect());
    let times = |count: &u64| output::count(*count as usize, "time");
    print("Passed", diff.passed.iter().map(|(node, count)| row(node, count, times)).collect());
    let incidents = diff
        .incidents
        .iter()
        .map(|incident| row(&incident.latest().node, incident, |i| format!("{}: {}", i.kind, i.message)));
    print("Incidents", incidents.collect());
    print("Jobs", diff.jobs.iter().map(|job| row(&job.latest().node, job, describe_job)).collect());
    let task = |task: &perdure::Task| format!("task {} for {}", task.id, tasks::describe_actors(task));
    print("Tasks", diff.tasks.iter().map(|change| row(&change.latest().node, change, task)).collect());
    print("Steps", diff.steps.iter().map(|step| row(&step.latest().id, step, describe_step)).collect());
    Ok(())
}

fn row<T>(name: &str, change: &Change<T>, describe: impl Fn(&T) -> String) -> [Cell; 3] {
    let (style, mark, text) = match (&change.before, &change.after) {
        (Some(before), Some(after)) => (NOTICE, '~', format!("{} → {}", describe(before), describe(after))),
        (None, _) => (GOOD, '+', describe(change.latest())),
        (_, None) => (BAD, '-', describe(change.latest())),
    };
    [styled(style, mark), cell(name), cell(text)]
}

fn describe_job(job: &OpenJob) -> String {
    let failures =
        (job.failures > 0).then(|| format!(", {} of {} attempts failed", job.failures, job.attempts));
    let until = job.until.map(|until| format!(" until {}", output::time(until)));
    format!("job {} {}{}{}", job.id, job.status, until.unwrap_or_default(), failures.unwrap_or_default())
}

fn describe_step(step: &Step) -> String {
    let facts = [
        Some(step.status.to_string()),
        steps::attempt(step).filter(|_| step.attempts > 1),
        step.items.map(|(done, count)| format!("{done} of {count} items")),
        steps::cost(&step.cost).map(|cost| format!("cost {cost}")),
        (step.tokens > 0).then(|| format!("{} tokens", step.tokens)),
        step.error.as_deref().map(|error| shorten(steps::last_line(error))),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn as_json(id: u64, diff: &Diff) -> Object {
    let counts = |changes: &[(String, Change<u64>)]| {
        json::each(changes, |(node, count)| {
            object! { node: node, before: count.before.unwrap_or(0), after: count.after.unwrap_or(0) }
        })
    };
    object! {
        instance: id,
        from: diff.from,
        to: diff.to,
        state: diff.state.as_ref().map(|state| sides(object! {}, state, |state| state.name())),
        variables: json::each(&diff.variables, |(name, value)| sides(object! { name: name }, value, Clone::clone)),
        tokens: counts(&diff.tokens),
        passed: counts(&diff.passed),
        incidents: json::each(&diff.incidents, |i| sides(object! { node: i.latest().node }, i, json::incident)),
        jobs: json::each(&diff.jobs, |job| sides(object! { job: job.latest().id }, job, json::open_job)),
        tasks: json::each(&diff.tasks, |task| sides(object! { task: task.latest().id }, task, json::task)),
        steps: json::each(&diff.steps, |step| sides(object! { step: step.latest().id }, step, json::step)),
    }
}

/// `change` tells a value that is null from one that is not there.
fn sides<T, Json: Serialize>(named: Object, change: &Change<T>, json: impl Fn(&T) -> Json) -> Object {
    let kind = match (&change.before, &change.after) {
        (None, _) => "added",
        (_, None) => "removed",
        _ => "changed",
    };
    let (before, after) = (change.before.as_ref().map(&json), change.after.as_ref().map(&json));
    named.with("change", &kind).with("before", &before).with("after", &after)
}
