//! One page of one person's open tasks, among a thousand tasks and among a million.

use std::time::{Duration, Instant};

use perdure::Engine;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::{Result, folder, median, milliseconds, rounded};

const FLOW: &str = r#"{"name": "review",
    "nodes": [{"id": "start", "type": "start"}, {"id": "review", "type": "task", "properties": {"assignee": "${reviewer}"}}],
    "edges": [{"sourceNodeId": "start", "targetNodeId": "review"}]}"#;
const TASKS: [u64; 2] = [1_000, 1_000_000];
/// Each person has one page of tasks, spread evenly over the store.
const PAGE: u64 = 50;
const CALLERS: u64 = 500;
const PAGES_READ: u64 = 200;

#[tokio::main]
pub async fn run() -> Result<Value> {
    let (small, large) = (page_times(TASKS[0]).await?, page_times(TASKS[1]).await?);

    Ok(json!({
        "tasks": TASKS,
        "first_read_ms": [milliseconds(small[0]), milliseconds(large[0])],
        "page_ms": [milliseconds(small[1]), milliseconds(large[1])],
        "page_ratio": rounded(large[1].div_duration_f64(small[1])),
    }))
}

/// Of a page's first reading, and of its second, when the file's pages are in the store's cache.
async fn page_times(tasks: u64) -> Result<[Duration; 2]> {
    let (folder, people) = (folder()?, tasks / PAGE);
    let engine = Engine::builder().open(folder.path().join("inbox.db")).await?;
    engine.deploy(FLOW).await?;
    let callers = (0..CALLERS).map(|caller| {
        let engine = engine.clone();
        async move {
            for task in (caller..tasks).step_by(CALLERS as usize) {
                engine
                    .start("review")
                    .variables(&json!({"reviewer": format!("u{:06}", task % people)}))
                    .await?;
            }
            perdure::Result::<()>::Ok(())
        }
    });
    callers.collect::<JoinSet<_>>().join_all().await.into_iter().collect::<perdure::Result<()>>()?;

    let mut times = [Vec::new(), Vec::new()];
    for page in 0..PAGES_READ {
        for times in &mut times {
            let began = Instant::now();
            let found =
                engine.tasks().for_user(format!("u{:06}", page * 97 % people)).limit(PAGE as usize).await?;
            times.push(began.elapsed());
            assert_eq!(found.len() as u64, PAGE);
        }
    }
    engine.shutdown().await?;
    Ok(times.map(median))
}
