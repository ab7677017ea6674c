//! One parallel multi-instance of 100,000 jobs against one of 10,000: ten times the items must cost about ten times.

use std::time::{Duration, Instant};

use perdure::{Engine, InstanceState, Job};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{RUNS, Result, bytes_in_use, folder, median, milliseconds, per_second, rounded};

const SIZES: [u64; 2] = [10_000, 100_000];

#[tokio::main]
pub async fn run() -> Result<Value> {
    let (mut times, mut bytes) = ([Vec::new(), Vec::new()], [0, 0]);
    // By turns, so that a busy spell of the machine falls on both.
    for _ in 0..RUNS {
        for (which, jobs) in SIZES.into_iter().enumerate() {
            let (time, size) = fan_out(jobs).await?;
            eprintln!("fanout: {jobs} jobs in {} ms and {size} bytes", milliseconds(time));
            times[which].push(time);
            bytes[which] = size;
        }
    }
    let [small, large] = times.map(median);
    Ok(json!({
        "per_second": per_second(SIZES[1], large),
        "bytes_per_job": bytes[1] / SIZES[1],
        "time_ratio": rounded(large.div_duration_f64(small)),
        "bytes_ratio": rounded(bytes[1] as f64 / bytes[0] as f64),
    }))
}

#[derive(Deserialize)]
struct Input {
    item: u64,
}

#[derive(Deserialize)]
struct Output {
    results: Vec<u64>,
}

async fn fan_out(jobs: u64) -> Result<(Duration, u64)> {
    let folder = folder()?;
    let path = folder.path().join("fanout.db");
    let double = |job: Job| async move { Ok(json!({"result": 2 * job.variables::<Input>()?.item})) };
    let engine = Engine::builder().handler("double", double).open(&path).await?;
    engine.deploy(include_str!("fanout.bpmn")).await?;
    let variables = json!({"items": (0..jobs).collect::<Vec<_>>()});

    let began = Instant::now();
    let id = engine.start("fanout").variables(&variables).await?;
    engine.idle().await?;
    let time = began.elapsed();

    let instance = engine.instance(id).await?;
    assert_eq!(instance.state, InstanceState::Completed);
    assert!(instance.variables.to::<Output>()?.results.into_iter().eq((0..jobs).map(|item| 2 * item)));
    engine.shutdown().await?;
    Ok((time, bytes_in_use(&path)?))
}
