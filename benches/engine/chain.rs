//! A start and three jobs with handlers that do nothing, through the public API.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use perdure::{Engine, InstanceState};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::{
    RUNS, Result, bytes_in_use, count, folder, in_parallel, median, milliseconds, per_second, scaled,
};

/// Enough to decide one batch while another is committed.
const IN_FLIGHT: usize = 2048;
const CALLERS: u64 = 1024;
const INSTANCES: u64 = 102_400;
const LONE_INSTANCES: usize = 500;

#[tokio::main]
pub async fn run() -> Result<Value> {
    let (instances, mut times, mut bytes, mut file_bytes) = (scaled(INSTANCES), Vec::new(), 0, 0);
    for _ in 0..RUNS {
        let folder = folder()?;
        let path = folder.path().join("chain.db");
        let time = many_at_once(&path, instances).await?;
        eprintln!("chain: {} instances a second", per_second(instances, time));
        times.push(time);
        (file_bytes, bytes) = (path.metadata()?.len(), bytes_in_use(&path)?);
    }
    Ok(json!({
        "instances": instances,
        "per_second": per_second(instances, median(times)),
        "p50_ms": milliseconds(one_at_a_time().await?),
        "bytes_per_instance": bytes / instances,
        "file_bytes_per_instance": file_bytes / instances,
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
async fn many_at_once(path: &Path, instances: u64) -> Result<Duration> {
    let room = Arc::new(Semaphore::new(IN_FLIGHT));
    let engine = open(path, room.clone()).await?;
    let began = Instant::now();
    let starter = engine.clone();
    in_parallel(CALLERS, instances, move |_| {
        let (engine, room) = (starter.clone(), room.clone());
        async move {
            room.acquire().await?.forget();
            Ok(engine.start("chain").await.map(drop)?)
        }
    })
    .await?;
    engine.idle().await?;
    let time = began.elapsed();

    assert_eq!(count(&engine, InstanceState::Completed).await?, instances);
    engine.shutdown().await?;
    Ok(time)
}

async fn one_at_a_time() -> Result<Duration> {
    let folder = folder()?;
    let engine = open(&folder.path().join("chain.db"), Arc::new(Semaphore::new(0))).await?;
    let mut times = Vec::new();
    for _ in 0..LONE_INSTANCES {
        let began = Instant::now();
        assert_eq!(engine.ended(engine.start("chain").await?).await?.state, InstanceState::Completed);
        times.push(began.elapsed());
    }
    Ok(median(times))
}
