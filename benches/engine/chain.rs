//! A start and three jobs with handlers that do nothing, through the public API.

use std::path::Path;
use std::time::{Duration, Instant};

use perdure::{Engine, InstanceState};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::{RUNS, Result, bytes_in_use, folder, median, milliseconds, per_second};

const CALLERS: u64 = 1024;
const STARTS_PER_CALLER: u64 = 100;
const INSTANCES: u64 = CALLERS * STARTS_PER_CALLER;
const LONE_INSTANCES: usize = 500;

#[tokio::main]
pub async fn run() -> Result<Value> {
    let (mut times, mut bytes, mut file_bytes) = (Vec::new(), 0, 0);
    for _ in 0..RUNS {
        let folder = folder()?;
        let path = folder.path().join("chain.db");
        let time = many_at_once(&path).await?;
        eprintln!("chain: {} instances a second", per_second(INSTANCES, time));
        times.push(time);
        (file_bytes, bytes) = (path.metadata()?.len(), bytes_in_use(&path)?);
    }
    Ok(json!({
        "instances": INSTANCES,
        "per_second": per_second(INSTANCES, median(times)),
        "p50_ms": milliseconds(one_at_a_time().await?),
        "bytes_per_instance": bytes / INSTANCES,
        "file_bytes_per_instance": file_bytes / INSTANCES,
    }))
}

async fn open(path: &Path) -> Result<Engine> {
    let builder = Engine::builder().concurrency(2 * CALLERS as usize);
    let builder = ["a", "b", "c"]
        .into_iter()
        .fold(builder, |builder, name| builder.handler(name, |_| async { Ok(()) }));
    let engine = builder.open(path).await?;
    engine.deploy(include_str!("chain.bpmn")).await?;
    Ok(engine)
}

/// From the first start until the last instance's end is on disk.
async fn many_at_once(path: &Path) -> Result<Duration> {
    let engine = open(path).await?;
    let began = Instant::now();
    let callers = (0..CALLERS).map(|_| {
        let engine = engine.clone();
        async move {
            for _ in 0..STARTS_PER_CALLER {
                engine.start("chain").await?;
            }
            perdure::Result::<()>::Ok(())
        }
    });
    callers.collect::<JoinSet<_>>().join_all().await.into_iter().collect::<perdure::Result<()>>()?;
    engine.idle().await?;
    let time = began.elapsed();

    let completed = engine.instances().state(InstanceState::Completed).limit(usize::MAX).await?;
    assert_eq!(completed.len() as u64, INSTANCES);
    engine.shutdown().await?;
    Ok(time)
}

async fn one_at_a_time() -> Result<Duration> {
    let folder = folder()?;
    let engine = open(&folder.path().join("chain.db")).await?;
    let mut times = Vec::new();
    for _ in 0..LONE_INSTANCES {
        let began = Instant::now();
        engine.ended(engine.start("chain").await?).await?;
        times.push(began.elapsed());
    }
    Ok(median(times))
}
