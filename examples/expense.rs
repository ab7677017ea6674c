//! An expense approval inside a program: `cargo run --example expense`.
//!
//! A directory finds the applicant's leader, an assignment handler picks the auditors, an interceptor holds
//! payments while the books are closed, and a named listener tells people of their tasks.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use perdure::{Engine, FileDirectory, Interceptor, Job, JobError, Notice, NoticeKind, Visit};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Expense {
    amount: u64,
}

/// Holds every token that comes to the node `pay` while the books are closed.
struct Books {
    are_closed: Arc<AtomicBool>,
}

impl Interceptor for Books {
    fn before(&self, visit: &Visit) -> Result<(), String> {
        match visit.node() {
            "pay" if self.are_closed.load(SeqCst) => Err("the books are closed for the month".into()),
            _ => Ok(()),
        }
    }
}

/// The node `audit` is a countersign, so each of these gets a task of their own.
async fn auditors(job: Job) -> Result<Vec<&'static str>, JobError> {
    let Expense { amount } = job.variables()?;
    Ok(if amount > 3_000 { vec!["auditor1", "auditor2"] } else { vec!["auditor1"] })
}

/// It may run late, after a restart too, so it looks at the instance as it was at the notice.
async fn mail(notice: Notice, engine: Engine) -> Result<(), JobError> {
    let then = engine.instance(notice.instance).at(notice.position).await?;
    let (to, text) = match notice.kind {
        NoticeKind::TaskCreated { task: id, .. }
            if let Some(task) = then.tasks.iter().find(|task| task.id == id) =>
        {
            (task.actors.join(", "), format!("waits for you at `{}`", task.node))
        }
        NoticeKind::CopyCreated { user, .. } => (user, "is for your information".into()),
        NoticeKind::IncidentRaised { kind, .. } => ("operator".into(), format!("is stopped: {kind}")),
        NoticeKind::InstanceEnded { state, .. } => {
            (then.initiator.unwrap_or_default(), format!("is {state}"))
        }
        _ => return Ok(()),
    };
    println!("  mail to {to}: expense {} {text}", notice.instance);
    Ok(())
}

async fn approve(engine: &Engine, user: &str) -> perdure::Result<()> {
    // The directory and the assignment handler answer just after the action before.
    engine.idle().await?;
    for task in engine.tasks().for_user(user).await? {
        println!("{user} approves `{}`", task.node);
        engine.approve(task.id).actor(user).await?;
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let are_closed = Arc::new(AtomicBool::new(true));
    let engine = Engine::builder()
        .directory(FileDirectory::parse(include_str!("directory.yaml"))?)
        .assignment_handler("auditors", auditors)
        .interceptor(0, Books { are_closed: Arc::clone(&are_closed) })
        .named_listener("mail", mail)
        .open(folder.path().join("perdure.db"))
        .await?;

    engine.deploy(include_str!("expense.json")).await?;
    let id = engine.start("expense").actor("u1").variables(&Expense { amount: 4_200 }).await?;
    engine.send_copies(id, ["u2"]).actor("u1").await?;
    for user in ["u1", "manager", "auditor1", "auditor2"] {
        approve(&engine, user).await?;
    }

    for incident in engine.instance(id).await?.incidents {
        println!("held at `{}`: {}", incident.node, incident.message);
    }
    are_closed.store(false, SeqCst);
    println!("the books are open again");
    engine.retry(id).actor("operator").await?;
    approve(&engine, "cashier").await?;

    // This lets the listener catch up.
    Ok(engine.shutdown().await?)
}
