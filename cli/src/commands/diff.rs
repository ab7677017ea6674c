//! `diff`: what changed in an instance between two moments.

use anyhow::Result;
use perdure::Json;
use perdure_server::api::{ChangeKind, CountChange, DiffInstance, Incident, Moment, OpenJob, Step, Task};

use super::show::{at_most, section};
use super::{steps, tasks};
use crate::args::Global;
use crate::json;
use crate::output::{self, BAD, BOLD, GOOD, NOTICE, paint, shorten};
use crate::table::{Cell, cell, styled};

/// A loop can change at a million places; `--json` has them all.
const MOST_ROWS: usize = 100;

pub async fn diff(global: &Global, id: u64, from: Moment, to: Moment) -> Result<()> {
    let diff = global.ask(DiffInstance { instance: id, from, to }).await?;
    if global.json {
        json::print(diff);
        return Ok(());
    }
    let place = |at: Option<u64>| at.map_or("before its start".into(), |at| format!("position {at}"));
    let title = paint(BOLD, format_args!("Instance {id}"));
    output::line(format_args!("{title}, from {} to {}", place(diff.from), place(diff.to)));
    let value = |json: Json| shorten(json.as_str());
    let incident = |incident: Incident| format!("{}: {}", incident.kind, incident.message);
    let task = |task: Task| format!("task {} for {}", task.id, tasks::describe_actors(&task));
    let state =
        diff.state.into_iter().map(|c| row("", c.change, [c.before, c.after], |state| state.to_string()));
    let variables = diff.variables.into_iter().map(|c| row(&c.name, c.change, [c.before, c.after], value));
    let locals = diff.locals.into_iter().map(|c| {
        row(&format!("{} at {}, token {}", c.name, c.node, c.token), c.change, [c.before, c.after], value)
    });
    let incidents = diff.incidents.into_iter().map(|c| row(&c.node, c.change, [c.before, c.after], incident));
    let jobs = diff.jobs.into_iter().map(|c| {
        let node = c.after.as_ref().or(c.before.as_ref()).map(|job| job.node.clone()).unwrap_or_default();
        row(&node, c.change, [c.before, c.after], describe_job)
    });
    let tasks = diff.tasks.into_iter().map(|c| {
        let node = c.after.as_ref().or(c.before.as_ref()).map(|task| task.node.clone()).unwrap_or_default();
        row(&node, c.change, [c.before, c.after], task)
    });
    let steps = diff.steps.into_iter().map(|c| row(&c.step, c.change, [c.before, c.after], describe_step));
    let sections: [(_, Vec<_>); 9] = [
        ("State", state.collect()),
        ("Variables", variables.collect()),
        ("Locals", locals.collect()),
        ("Tokens", diff.nodes.iter().map(|count| count_row(count, "token")).collect()),
        ("Passed", diff.passed.iter().map(|count| count_row(count, "time")).collect()),
        ("Incidents", incidents.collect()),
        ("Jobs", jobs.collect()),
        ("Tasks", tasks.collect()),
        ("Steps", steps.collect()),
    ];
    if sections.iter().all(|(_, rows)| rows.is_empty()) {
        output::say("No change in its state, variables, tokens, incidents, jobs, tasks or steps.");
    }
    sections.into_iter().for_each(|(title, rows)| section(title, at_most(MOST_ROWS, rows)));
    Ok(())
}

fn row<T>(
    name: &str,
    change: ChangeKind,
    sides: [Option<T>; 2],
    describe: impl Fn(T) -> String,
) -> [Cell; 3] {
    // In JSON, a variable that is null reads as none.
    let [before, after] = sides.map(|side| side.map_or("null".into(), &describe));
    let (style, mark, text) = match change {
        ChangeKind::Changed => (NOTICE, '~', format!("{before} → {after}")),
        ChangeKind::Added => (GOOD, '+', after),
        ChangeKind::Removed => (BAD, '-', before),
    };
    [styled(style, mark), cell(name), cell(text)]
}

fn count_row(CountChange { node, before, after }: &CountChange, noun: &str) -> [Cell; 3] {
    let change = match (before, after) {
        (0, _) => ChangeKind::Added,
        (_, 0) => ChangeKind::Removed,
        _ => ChangeKind::Changed,
    };
    row(node, change, [Some(before), Some(after)], |count| output::count(*count as usize, noun))
}

fn describe_job(job: OpenJob) -> String {
    let failures =
        (job.failures > 0).then(|| format!(", {} of {} attempts failed", job.failures, job.max_attempts));
    let until = job.until.map(|until| format!(" until {until}"));
    format!("job {} {}{}{}", job.id, job.status, until.unwrap_or_default(), failures.unwrap_or_default())
}

fn describe_step(step: Step) -> String {
    let facts = [
        Some(step.status.to_string()),
        steps::attempt(&step).filter(|_| step.attempts > 1),
        steps::items(&step),
        steps::cost(&step.cost).map(|cost| format!("cost {cost}")),
        (step.tokens > 0).then(|| format!("{} tokens", step.tokens)),
        step.error.as_deref().map(|error| shorten(steps::last_line(error))),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
