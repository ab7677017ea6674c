//! `show`: one instance, what it waits for, and what would move it on.

use anyhow::Result;
use perdure::{IncidentKind, InstanceState, JobStatus, Json};
use perdure_server::api::{DoneTask, Incident, Instance, Locals, Moment, OpenJob, ShowInstance};

use super::{copies, instances, jobs, steps, tasks};
use crate::args::{BUILT_IN, Global};
use crate::json;
use crate::output::{self, BAD, BOLD, DIM, PLAIN, escape, paint, quote};
use crate::session::if_allowed;
use crate::table::{Cell, Table, cell, styled};

/// A loop can wait at a million places; `--json` has them all.
const MOST_WAITS: usize = 50;

pub async fn show(global: &Global, id: u64, at: Option<Moment>) -> Result<()> {
    let instance = global.ask(ShowInstance { instance: id, at, wait: None }).await?;
    if global.json {
        json::print(&instance);
        return Ok(());
    }
    print_heading(&instance);
    print_details(&instance);
    match at {
        None => suggest_next(global, &instance),
        Some(_) => global.suggest(format_args!("history {id}")),
    }
    Ok(())
}

pub fn print_heading(instance: &Instance) {
    let Instance { id, definition, version, state, .. } = instance;
    let noun = if instance.is_run() { "Run" } else { "Instance" };
    let (title, state) = (paint(BOLD, format_args!("{noun} {id}")), paint(instances::style(*state), state));
    output::line(format_args!("{title} of {}, version {version}: {state}", escape(definition)));
    let facts = [
        (
            "data",
            instance.erased.then(|| "erased; only the shape of what happened and its actors are left".into()),
        ),
        ("key", instance.key.clone()),
        ("called by", instance.parent.map(|parent| format!("instance {parent}"))),
        (
            "fork of",
            instance
                .forked_from
                .zip(instance.forked_at)
                .map(|(source, at)| format!("instance {source} at position {at}")),
        ),
        ("initiator", instance.initiator.clone()),
        ("started", Some(instance.started.to_string())),
        ("ended", instance.ended.map(|time| time.to_string())),
        ("cost", instance.cost.as_ref().and_then(steps::cost)),
        ("tokens", instance.tokens.filter(|tokens| *tokens > 0).map(|tokens| tokens.to_string())),
        ("position", Some(instance.position.to_string())),
    ];
    let mut table = Table::indented();
    facts
        .into_iter()
        .filter_map(|(name, value)| Some([cell(name), cell(value?)]))
        .for_each(|row| table.row(row));
    table.print();
}

pub fn print_details(instance: &Instance) {
    steps::print(instance);
    let variables = instance.variables.fields();
    section(
        "Variables",
        variables.iter().map(|(name, value)| [cell(name), cell(output::shorten(value.as_str()))]),
    );
    section("Locals", at_most(MOST_WAITS, instance.locals.iter().flat_map(local_rows).collect()));
    section("Done", at_most(MOST_WAITS, instance.done_tasks.iter().map(done_row).collect()));
    let copies = instance.copies.iter().map(|copy| [cell(&copy.user), copies::describe_reading(copy)]);
    section("Copies", at_most(MOST_WAITS, copies.collect()));
    section("Waiting", at_most(MOST_WAITS, waits(instance)));
    let incidents = instance.incidents.iter().map(|i| [cell(&i.node), styled(BAD, i.kind), cell(&i.message)]);
    section("Incidents", at_most(MOST_WAITS, incidents.collect()));
    output::line("");
}

fn local_rows(Locals { node, token, iteration, variables }: &Locals) -> Vec<[Cell; 4]> {
    let place = iteration.map_or(node.clone(), |index| format!("{node} #{}", index + 1));
    let row = |(name, value): (String, Json)| {
        [
            cell(&place),
            styled(DIM, format_args!("token {token}")),
            cell(name),
            cell(output::shorten(value.as_str())),
        ]
    };
    variables.fields().into_iter().map(row).collect()
}

fn done_row(task: &DoneTask) -> [Cell; 4] {
    let by = task.actor.as_ref().map(|actor| format!("by {actor}")).unwrap_or_default();
    let comment = output::shorten(task.comment.as_deref().unwrap_or_default());
    [cell(&task.node), cell(tasks::describe_action(task)), cell(by), cell(comment)]
}

pub fn section<const COLUMNS: usize>(title: &str, rows: impl IntoIterator<Item = [Cell; COLUMNS]>) {
    let (mut rows, mut table) = (rows.into_iter().peekable(), Table::indented());
    if rows.peek().is_some() {
        output::line(format_args!("\n{}", paint(BOLD, title)));
        rows.for_each(|row| table.row(row));
        table.print();
    }
}

pub fn at_most<const COLUMNS: usize>(most: usize, mut rows: Vec<[Cell; COLUMNS]>) -> Vec<[Cell; COLUMNS]> {
    if rows.len() > most {
        let rest = format!("… {} more", rows.len() - most);
        rows.truncate(most);
        rows.push(std::array::from_fn(|column| cell(if column == 0 { &rest } else { "" })));
    }
    rows
}

fn waits(instance: &Instance) -> Vec<[Cell; 2]> {
    let mut waits = Vec::new();
    for job in &instance.jobs {
        let (style, status) = jobs::describe_status(job);
        let what = format!("job {} of type {}: {status}", job.id, job.job_type);
        let what = jobs::question(job).map(|question| format!("{question} ({what})")).unwrap_or(what);
        waits.push((job.node.as_str(), style, what));
    }
    for task in &instance.tasks {
        waits.push((&task.node, PLAIN, format!("task {} for {}", task.id, tasks::describe_actors(task))));
    }
    for message in &instance.messages {
        let key = message.key.as_ref().map(|key| format!(" with the key {}", quote(key))).unwrap_or_default();
        waits.push((&message.node, PLAIN, format!("message {}{key}", quote(&message.name))));
    }
    for timer in &instance.timers {
        // At a step that waits for something else, a timer is its limit.
        let is_limit = instance.is_run() && waits.iter().any(|wait| wait.0 == timer.node);
        let what = if is_limit { "fails if still open at" } else { "timer, due at" };
        waits.push((&timer.node, PLAIN, format!("{what} {}", timer.due)));
    }
    let mut explained: std::collections::BTreeSet<_> = waits.iter().map(|wait| wait.0).collect();
    explained.extend(instance.incidents.iter().map(|incident| incident.node.as_str()));
    let others = instance.waiting.iter().filter(|node| !explained.contains(node.as_str()));
    waits.extend(others.map(|node| (node.as_str(), PLAIN, "an event".into())));
    waits.extend(instance.children.iter().map(|child| ("(call)", PLAIN, format!("instance {child}"))));
    waits.into_iter().map(|(node, style, what)| [cell(node), styled(style, what)]).collect()
}

/// Says at once what is easily missed: that a run goes on only under `work`, and whom or what a task waits for.
pub async fn suggest_after_change(global: &Global, id: u64) -> Result<()> {
    if !global.json {
        match if_allowed(global.reading().await?.instance(id).await)? {
            Some(run) if run.is_run() && !run.state.has_ended() => suggest_next(global, &run),
            Some(instance) if waits_for_people(&instance) => suggest_next(global, &instance),
            Some(instance) => match instance.incidents.first() {
                Some(Incident { node, kind, .. }) => global
                    .suggest(format_args!("show {id}   # it has an incident: {kind} at {}", quote(node))),
                None => global.suggest(format_args!("show {id}")),
            },
            None => {}
        }
    }
    Ok(())
}

fn waits_for_people(instance: &Instance) -> bool {
    let is_question = |job: &OpenJob| jobs::question(job).is_some();
    instance.incidents.is_empty() && (!instance.tasks.is_empty() || instance.jobs.iter().any(is_question))
}

fn suggest_repair(global: &Global, id: u64, incident: &Incident) {
    match incident.kind {
        IncidentKind::Stuck => {}
        IncidentKind::UncaughtError => global.suggest(format_args!("retry {id}   # if a job threw it")),
        _ => return global.suggest(format_args!("retry {id}   # once the cause is mended")),
    }
    global.suggest(format_args!("move {id} --from {} --to NODE   # or `cancel {id}`", quote(&incident.node)));
}

pub fn suggest_next(global: &Global, instance: &Instance) {
    let id = instance.id;
    let job_that_is = |statuses: &[_]| instance.jobs.iter().find(|job| statuses.contains(&job.status));
    let is_run = instance.is_run();
    let can_be_done = |job: &OpenJob| {
        matches!(job.status, JobStatus::Ready | JobStatus::Abandoned) && BUILT_IN.contains(&&*job.job_type)
    };
    let cut_off = instance.jobs.iter().find(|job| job.status == JobStatus::Abandoned && !job.idempotent);
    if instance.erased {
        global.suggest(format_args!("history {id}"));
    } else if instance.state == InstanceState::Suspended {
        global.suggest(format_args!("resume {id}"));
    } else if is_run && instance.state == InstanceState::Failed {
        match instance.parent {
            Some(parent) => global.suggest(format_args!("show {parent}   # which called it")),
            None => global.suggest(format_args!("retry {id}   # then `work`; completed steps stand")),
        }
    } else if is_run && let Some(job) = cut_off {
        global.suggest(format_args!("retry {id}   # if it is safe to run {} again; then `work`", job.node));
    } else if is_run && instance.jobs.iter().any(can_be_done) {
        global.suggest("work");
    } else if let Some(job) = job_that_is(&[JobStatus::Interrupted]).or(cut_off) {
        global.suggest(format_args!("job complete {}   # if it took effect", job.id));
        global.suggest(format_args!("retry {id}   # if it did not"));
    } else if let Some(incident) = instance.incidents.first() {
        suggest_repair(global, id, incident);
    } else if let Some(job) = job_that_is(&[JobStatus::Ready, JobStatus::Abandoned]) {
        jobs::suggest_service(global, job);
    } else if let Some(task) = instance.tasks.first() {
        let actor = task.actors.first().map_or("NAME".into(), |actor| quote(actor));
        global.suggest(format_args!("task approve {} --actor {actor}", task.id));
        if is_run {
            global.suggest(format_args!("task reject {} --actor {actor} --comment WHY", task.id));
        }
    } else if let Some(message) = instance.messages.first() {
        let option =
            |key: &String| format!(" --key{}{}", if key.starts_with('-') { '=' } else { ' ' }, quote(key));
        let key = message.key.as_ref().map(option).unwrap_or_default();
        global.suggest(format_args!("publish {}{key}", quote(&message.name)));
    } else if let Some(child) = instance.children.first() {
        global.suggest(format_args!("show {child}"));
    } else if job_that_is(&[JobStatus::BackingOff]).is_some() && is_run {
        global.suggest("work   # once the backoff is over");
    } else if !instance.timers.is_empty() {
        global.suggest("work   # once the timer is due");
    } else {
        global.suggest(format_args!("history {id}"));
    }
}
