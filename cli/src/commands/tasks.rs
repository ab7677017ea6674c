//! `task`: human tasks.

use anyhow::{Result, bail};
use perdure::{Engine, ErrorKind, Task};

use super::show;
use crate::args::{Decision, Global, TaskAction};
use crate::json::{self, object};
use crate::output;
use crate::session::{Given, PAGE, visit};
use crate::table::{Table, cell};

pub async fn act(global: &Global, action: TaskAction) -> Result<()> {
    match action {
        TaskAction::List { user } => list(global, user.as_deref()).await,
        TaskAction::Approve(decision) => decide(global, decision, false).await,
        TaskAction::Reject(decision) => decide(global, decision, true).await,
        TaskAction::Other(_) => unreachable!("refused before any command runs"),
    }
}

async fn list(global: &Global, user: Option<&str>) -> Result<()> {
    let engine = global.read().await?;
    let page =
        |after| engine.tasks().given(user, |query, user| query.for_user(user)).after(after).limit(PAGE);
    if global.json {
        return visit(page, |task| task.id, |task| output::json(json::task(&task))).await;
    }
    let mut table = Table::new(["TASK", "NODE", "INSTANCE", "FOR"]);
    let add = |task: Task| {
        table.row([cell(task.id), cell(&task.node), cell(task.instance), cell(describe_actors(&task))])
    };
    visit(page, |task| task.id, add).await?;
    table.finish("No open tasks.");
    Ok(())
}

pub fn describe_actors(task: &Task) -> String {
    let groups = task.groups.iter().map(|group| format!("the group {group}"));
    let all: Vec<_> = task.actors.iter().cloned().chain(groups).collect();
    if all.is_empty() { "anyone".into() } else { all.join(", ") }
}

async fn decide(global: &Global, decision: Decision, rejects: bool) -> Result<()> {
    let (id, comment, variables) = (decision.task, decision.comment, decision.variables.read()?);
    let act = async |engine: &Engine| {
        // A repeated request is answered although its task has ended.
        let task =
            engine.tasks().after(id.saturating_sub(1)).limit(1).await?.pop().filter(|task| task.id == id);
        let request = if rejects { engine.reject(id) } else { engine.approve(id) };
        let request = request.variables(&variables).given(comment, |request, text| request.comment(text));
        match global.signed(request).await {
            Err(error) if error.kind() == ErrorKind::Forbidden && global.actor.is_none() => {
                bail!("{error}; say who you are with --actor NAME")
            }
            instance => Ok((task, instance?)),
        }
    };
    let (task, instance) = global.change(act).await?;
    let (node, actors) = task.map(|task| (task.node, task.actors)).unzip();
    let json = object! { task: id, node: node, instance: instance, actors: actors };
    let did = if rejects { "Rejected" } else { "Approved" };
    global.answer(json, format_args!("{did} task {id} of instance {instance}."));
    show::suggest_after_change(global, instance).await
}
