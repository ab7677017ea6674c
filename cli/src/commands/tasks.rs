//! `task`: human tasks.

use anyhow::Result;
use perdure::{DoneTask, Engine, ErrorKind, JobStatus, Task, TaskAction as Action};

use super::{jobs, show};
use crate::args::{Decision, Global, TaskAction};
use crate::json::{self, object};
use crate::output::{self, count};
use crate::session::{Given, PAGE, visit};
use crate::table::{Table, cell};

/// How many of the oldest jobs are searched for one that holds a task back.
const MOST_JOBS: usize = 100;

pub async fn act(global: &Global, action: TaskAction) -> Result<()> {
    let (action, decision) = match action {
        TaskAction::List { user, done: false } => return list(global, user.as_deref()).await,
        TaskAction::List { user, done: true } => {
            return list_done(global, global.user(user.as_deref())).await;
        }
        TaskAction::Approve(decision) => (Action::Approve, decision),
        TaskAction::Reject(decision) => (Action::Reject, decision),
        TaskAction::Return(decision) => (Action::Return, decision),
        TaskAction::ReturnToInitiator(decision) => (Action::ReturnToInitiator, decision),
        TaskAction::Jump(decision) => (Action::Jump, decision),
        TaskAction::Disagree(decision) => (Action::Disagree, decision),
        TaskAction::Transfer(decision) => (Action::Transfer, decision),
        TaskAction::AddActor(decision) => (Action::AddActor, decision),
        TaskAction::RemoveActor(decision) => (Action::RemoveActor, decision),
        TaskAction::Claim(decision) => (Action::Claim, decision),
        TaskAction::Release(decision) => (Action::Release, decision),
    };
    decide(global, action, decision).await
}

async fn list(global: &Global, user: Option<&str>) -> Result<()> {
    let engine = global.list().await?;
    let page =
        |after| engine.tasks().given(user, |query, user| query.for_user(user)).after(after).limit(PAGE);
    if global.json {
        return visit(page, |task| task.id, |task| output::json(json::task(&task))).await;
    }
    let mut table = Table::new(["TASK", "NODE", "NAME", "INSTANCE", "DEFINITION", "FOR", "CREATED"]);
    let add = |task: Task| {
        table.row([
            cell(task.id),
            cell(&task.node),
            cell(task.name.as_deref().unwrap_or_default()),
            cell(task.instance),
            cell(&task.definition),
            cell(describe_actors(&task)),
            cell(output::time(task.created)),
        ]);
    };
    visit(page, |task| task.id, add).await?;
    table.finish("No open tasks.");
    mention_unassigned(global, &engine).await
}

/// A task does not exist until its actors are known, which its list would otherwise leave a riddle.
async fn mention_unassigned(global: &Global, engine: &Engine) -> Result<()> {
    let oldest = engine.jobs().limit(MOST_JOBS).await?;
    let unserved =
        oldest.iter().filter(|job| job.status == JobStatus::Ready && job.job_type.starts_with("assign:"));
    let unserved: Vec<_> = unserved.collect();
    if let Some(first) = unserved.first() {
        let at_least = if oldest.len() == MOST_JOBS { "at least " } else { "" };
        output::say(format_args!(
            "Not listed, for want of actors: {at_least}{}.",
            count(unserved.len(), "task")
        ));
        jobs::suggest_service(global, first);
    }
    Ok(())
}

async fn list_done(global: &Global, user: &str) -> Result<()> {
    let engine = global.list().await?;
    let page = |after| engine.done_tasks(user).after(after).limit(PAGE);
    if global.json {
        return visit(page, |task| task.id, |task| output::json(json::done_task(&task))).await;
    }
    let mut table = Table::new(["TASK", "NODE", "INSTANCE", "DEFINITION", "ACTION", "DONE", "COMMENT"]);
    let add = |task: DoneTask| {
        table.row([
            cell(task.id),
            cell(&task.node),
            cell(task.instance),
            cell(&task.definition),
            cell(describe_action(&task)),
            cell(output::time(task.done)),
            cell(output::shorten(task.comment.as_deref().unwrap_or_default())),
        ]);
    };
    visit(page, |task| task.id, add).await?;
    table.finish("No done tasks.");
    Ok(())
}

pub fn describe_actors(task: &Task) -> String {
    let actors =
        if task.actors.is_empty() { "anyone".into() } else { output::shorten(&task.actors.join(", ")) };
    match (task.claimed, task.countersign) {
        (true, _) => format!("{actors} (claimed)"),
        (_, true) => format!("{actors} (countersign)"),
        _ => actors,
    }
}

pub fn describe_action(task: &DoneTask) -> String {
    format!("{}{}", task.action, if task.overridden { ", as operator" } else { "" })
}

async fn decide(global: &Global, action: Action, decision: Decision) -> Result<()> {
    let (id, variables) = (decision.task, decision.variables.read()?);
    let act = async |engine: &Engine| {
        // A repeated request is answered although its task has ended.
        let before = open_task(engine, id).await?;
        let request = engine
            .act(id, action)
            .variables(&variables)
            .as_operator(decision.as_operator)
            .given(decision.to.as_ref(), |request, to| request.to(to))
            .given(decision.comment.as_ref(), |request, text| request.comment(text));
        let instance = global.signed(request).await.map_err(|error| global.explain(error))?;
        Ok((open_task(engine, id).await?.or(before), instance))
    };
    let (task, instance) = global.change(act).await?;
    let (node, actors) = task.map(|task| (task.node, task.actors)).unzip();
    let json = object! { task: id, node: node, instance: instance, actors: actors, action: action.name() };
    let (task, to) = (format!("task {id} of instance {instance}"), decision.to.unwrap_or_default());
    let sentence = match action {
        Action::Approve => format!("Approved {task}."),
        Action::Reject => format!("Rejected {task}."),
        Action::Return => format!("Returned {task}."),
        Action::ReturnToInitiator => format!("Returned {task} to its initiator."),
        Action::Jump => format!("Jumped from {task} to {to}."),
        Action::Disagree => format!("Disagreed at {task}."),
        Action::Transfer => format!("Transferred {task} to {to}."),
        Action::AddActor => format!("Added {to} at {task}."),
        Action::RemoveActor => format!("Removed {to} at {task}."),
        Action::Claim => format!("Claimed {task}."),
        Action::Release => format!("Released {task}."),
        other => format!("Did `{other}` at {task}."),
    };
    global.answer(json, sentence);
    show::suggest_after_change(global, instance).await
}

async fn open_task(engine: &Engine, id: u64) -> Result<Option<Task>> {
    match engine.task(id).await {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        task => Ok(Some(task?)),
    }
}
