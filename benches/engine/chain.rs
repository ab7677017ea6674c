//! A start and three jobs with handlers that do nothing, through the public API.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use perdure::{Engine, InstanceState};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use crate::{RUNS, Result, bytes_in_use, folder, median, milliseconds, per_second};

/// Enough to decide one batch while another is committed. Many more no longer fit the processor's cache.
const IN_FLIGHT: usize = 768;
const CALLERS: u64 = 256;
const STARTS_PER_CALLER: u64 = 400;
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

/// The last job of each instance gives a permit to `room`.
async fn open(path: &Path, room: Arc<Semaphore>) -> Result<Engine> {
    let builder = Engine::builder().concurrency(IN_FLIGHT);
    let builder = builder.handler("a", |_| async { Ok(()) }).handler("b", |_| async { Ok(()) }).handler(
        "c",
        move |_| {
            room.add_permits(1);
            async { Ok(()) }
        },
    );
    let engine = builder.open(path).await?;
    engine.deploy(include_str!("chain.bpmn")).await?;
    Ok(engine)
}

/// From the first start until the last instance's end is on disk.
async fn many_at_once(path: &Path) -> Result<Duration> {
    let room = Arc::new(Semaphore::new(IN_FLIGHT));
    let engine = open(path, room.clone()).await?;
    let began = Instant::now();
    let callers = (0..CALLERS).map(|_| {
        let (engine, room) = (engine.clone(), room.clone());
        async move {
            for _ in 0..STARTS_PER_CALLER {
                room.acquire().await.expect("it is never closed").forget();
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
    let engine = open(&folder.path().join("chain.db"), Arc::new(Semaphore::new(0))).await?;
    let mut times = Vec::new();
    for _ in 0..LONE_INSTANCES {
        let began = Instant::now();
        engine.ended(engine.start("chain").await?).await?;
        times.push(began.elapsed());
    }
    Ok(median(times))
}
