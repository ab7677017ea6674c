//! One instance that counts messages in a loop, with a hundred thousand records and with a thousand.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use perdure::{Engine, Instance, Outcome};
use serde_json::{Value, json};

use crate::{Result, folder, in_parallel, median, milliseconds, rounded, scaled};

const RECORDS: [u64; 2] = [1_000, 100_000];
const CALLERS: u64 = 16;
const SEEKS: usize = 1_000;
/// Each adds a record, so the loads are at as many distances from the last snapshot.
const REOPENINGS: u64 = 101;

struct Counter {
    path: PathBuf,
    instance: u64,
    /// Of each record: the start, and then one for each message.
    positions: Vec<u64>,
}

#[tokio::main]
pub async fn run() -> Result<Value> {
    let (folder, sizes) = (folder()?, RECORDS.map(scaled));
    let small = fill(folder.path().join("small.db"), sizes[0]).await?;
    let counters = [small, fill(folder.path().join("large.db"), sizes[1]).await?];
    let seek = seek_times(&counters).await?;

    let (mut reads, mut commands) = ([Vec::new(), Vec::new()], [Vec::new(), Vec::new()]);
    for added in 0..scaled(REOPENINGS) {
        for (nth, counter) in counters.iter().enumerate() {
            reads[nth].push(first_read(counter, added).await?);
            commands[nth].push(first_command(counter).await?);
        }
    }
    let (load, command) = (reads.map(median), commands.map(median));
    Ok(json!({
        "records": sizes,
        "load_ms": load.map(milliseconds),
        "load_ratio": rounded(load[1].div_duration_f64(load[0])),
        "first_command_ms": command.map(milliseconds),
        "seek_ms": seek.map(milliseconds),
        "seek_ratio": rounded(seek[1].div_duration_f64(seek[0])),
    }))
}

async fn fill(path: PathBuf, records: u64) -> Result<Counter> {
    let engine = Engine::builder().open(&path).await?;
    engine.deploy(include_str!("history.bpmn")).await?;
    let instance = engine.start("history").key("counter").variables(&json!({"ticks": 0})).await?;
    let sender = engine.clone();
    in_parallel(CALLERS, records - 1, move |_| tick(sender.clone())).await?;

    let history = engine.history(instance).limit(usize::MAX).await?;
    assert_eq!(history.len() as u64, records);
    engine.shutdown().await?;
    Ok(Counter { path, instance, positions: history.iter().map(|record| record.position).collect() })
}

async fn tick(engine: Engine) -> Result<()> {
    assert_eq!(engine.publish("tick").key("counter").await?.outcome, Outcome::Delivered);
    Ok(())
}

fn ticks(instance: &Instance) -> Result<u64> {
    Ok(instance.variables.to::<Value>()?["ticks"].as_u64().ok_or("expected a count in `ticks`")?)
}

async fn seek_times(counters: &[Counter; 2]) -> Result<[Duration; 2]> {
    let open = |counter: &Counter| Engine::builder().open(counter.path.clone());
    let engines = [open(&counters[0]).await?, open(&counters[1]).await?];
    let (mut random, mut times) = (fastrand::Rng::with_seed(1), [Vec::new(), Vec::new()]);
    for _ in 0..SEEKS {
        for ((counter, engine), times) in counters.iter().zip(&engines).zip(&mut times) {
            let (record, began) = (random.usize(..counter.positions.len()), Instant::now());
            let then = engine.instance(counter.instance).at(counter.positions[record]).await?;
            times.push(began.elapsed());
            assert_eq!(ticks(&then)?, record as u64);
        }
    }
    for engine in engines {
        engine.shutdown().await?;
    }
    Ok(times.map(median))
}

async fn first_read(counter: &Counter, added: u64) -> Result<Duration> {
    let engine = Engine::builder().open(&counter.path).await?;
    let began = Instant::now();
    let now = engine.instance(counter.instance).await?;
    let time = began.elapsed();
    assert_eq!(ticks(&now)?, counter.positions.len() as u64 - 1 + added);
    engine.shutdown().await?;
    Ok(time)
}

/// The writer loads the instance for itself. This includes a commit, which would flatter the ratio.
async fn first_command(counter: &Counter) -> Result<Duration> {
    let engine = Engine::builder().open(&counter.path).await?;
    let began = Instant::now();
    tick(engine.clone()).await?;
    let time = began.elapsed();
    engine.shutdown().await?;
    Ok(time)
}
