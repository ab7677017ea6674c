//! `task`: human tasks.

use anyhow::Result;
use perdure::{JobStatus, TaskAction as Action};
use perdure_server::api::{Act, DoneTask, ListDoneTasks, ListJobs, ListTasks, Task};

use super::{jobs, show};
use crate::args::{Decision, Global, TaskAction};
use crate::output::{self, count};
use crate::session::if_allowed;
use crate::table::cell;

/// How many of the oldest jobs are searched for one that holds a task back.
const MOST_JOBS: usize = 100;

pub async fn act(global: &Global, action: TaskAction) -> Result<()> {
    let (action, decision) = match action {
        TaskAction::List { user, done: false } => return list(global, user).await,
        TaskAction::List { user, done: true } => {
            return list_done(global, global.user(user)).await;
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

async fn list(global: &Global, user: Option<String>) -> Result<()> {
    let row = |task: Task| {
        [
            cell(task.id),
            cell(&task.node),
            cell(task.name.as_deref().unwrap_or_default()),
            cell(task.instance),
            cell(&task.definition),
            cell(describe_actors(&task)),
            cell(task.created),
        ]
    };
    let heading = ["TASK", "NODE", "NAME", "INSTANCE", "DEFINITION", "FOR", "CREATED"];
    global.list(ListTasks { user, ..Default::default() }, heading, row, "No open tasks.").await?;
    if global.json { Ok(()) } else { mention_unassigned(global).await }
}

/// A task does not exist until its actors are known, which its list would otherwise leave a riddle.
async fn mention_unassigned(global: &Global) -> Result<()> {
    let oldest = if_allowed(global.ask(ListJobs { after: None, limit: Some(MOST_JOBS) }).await)?;
    let oldest = oldest.map(|page| page.items).unwrap_or_default();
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

async fn list_done(global: &Global, user: Option<String>) -> Result<()> {
    let row = |task: DoneTask| {
        [
            cell(task.id),
            cell(&task.node),
            cell(task.instance),
            cell(&task.definition),
            cell(describe_action(&task)),
            cell(task.done),
            cell(output::shorten(task.comment.as_deref().unwrap_or_default())),
        ]
    };
    let heading = ["TASK", "NODE", "INSTANCE", "DEFINITION", "ACTION", "DONE", "COMMENT"];
    global.list(ListDoneTasks { user, ..Default::default() }, heading, row, "No done tasks.").await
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
    let Decision { task: id, to, comment, as_operator, variables } = decision;
    let act = Act {
        task: id,
        action,
        to: to.clone(),
        comment,
        variables: Some(variables.json(global)?),
        as_operator,
    };
    let acted = global.tell(act).await.map_err(|error| global.explain(error))?;
    let instance = acted.instance;
    let (task, to) = (format!("task {id} of instance {instance}"), to.unwrap_or_default());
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
    global.answer(acted, sentence);
    show::suggest_after_change(global, instance).await
}
