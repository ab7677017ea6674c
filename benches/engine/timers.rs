//! A hundred thousand instances whose timers are due at one instant, while another is sent commands.

use std::time::{Duration, Instant, SystemTime};

use jiff::Timestamp;
use perdure::{Engine, InstanceState};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::time::sleep;

use crate::{
    RUNS, Result, chains_per_second, folder, in_parallel, median, milliseconds, per_second, scaled, share,
};

const TIMERS: u64 = 100_000;
const CALLERS: u64 = 512;
const PROBE_PAUSE: Duration = Duration::from_millis(5);

pub fn run() -> Result<Value> {
    let (chains, timers) = (chains_per_second()?, scaled(TIMERS));
    // The instant is chosen before the first start, and a start is less work than a chain.
    let lead_seconds = 3 + 2 * timers / chains.max(1);
    let (mut times, mut answers) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        let (time, probes) = fire(timers, lead_seconds)?;
        eprintln!("timers: {} a second, and {} other commands", per_second(timers, time), probes.len());
        times.push(time);
        answers.extend(probes);
    }
    let fired = per_second(timers, median(times));
    Ok(json!({
        "timers": timers,
        "per_second": fired,
        "chain_per_second": chains,
        "chain_ratio": share(fired, chains),
        "answers": answers.len(),
        "answer_ms": answers.into_iter().max().map(milliseconds),
    }))
}

/// The time from the instant until the last instance's end is on disk, and that of each command meanwhile.
#[tokio::main]
async fn fire(timers: u64, lead_seconds: u64) -> Result<(Duration, Vec<Duration>)> {
    let folder = folder()?;
    let engine = Engine::builder().open(folder.path().join("timers.db")).await?;
    engine.deploy(include_str!("timers.bpmn")).await?;
    let bystander = engine.start("timers").variables(&json!({"due": "2200-01-01T00:00:00Z"})).await?;
    let due_second = SystemTime::UNIX_EPOCH.elapsed()?.as_secs() + lead_seconds;
    let due = Timestamp::from_second(due_second as i64)?;
    let (starter, variables) = (engine.clone(), json!({"due": due.to_string()}));
    in_parallel(CALLERS, timers, move |_| {
        let start = starter.start("timers").variables(&variables);
        async move { Ok(start.await.map(drop)?) }
    })
    .await?;

    let due = SystemTime::UNIX_EPOCH + Duration::from_secs(due_second);
    let left =
        due.duration_since(SystemTime::now()).map_err(|_| "the timers were due before all were set")?;
    sleep(left).await;
    let (stop, stopped) = oneshot::channel();
    let prober = tokio::spawn(probe(engine.clone(), bystander, stopped));
    // An engine whose clock is a moment behind is idle before its first timer.
    engine.ended(bystander + 1).await?;
    engine.idle().await?;
    let finished = SystemTime::now();
    drop(stop);
    let answers = prober.await??;

    let fired = engine.instances().state(InstanceState::Completed).limit(usize::MAX).await?;
    assert_eq!(fired.len() as u64, timers);
    assert!(fired.iter().all(|fired| fired.ended.is_some_and(|ended| (due..=finished).contains(&ended))));
    assert_eq!(engine.instance(bystander).await?.variables.to::<Value>()?["probes"], answers.len());
    engine.shutdown().await?;
    Ok((finished.duration_since(due)?, answers))
}

async fn probe(engine: Engine, bystander: u64, mut stopped: oneshot::Receiver<()>) -> Result<Vec<Duration>> {
    let mut answers = Vec::new();
    loop {
        let asked = Instant::now();
        engine.set_variables(bystander, &json!({"probes": answers.len() + 1})).await?;
        answers.push(asked.elapsed());
        if tokio::time::timeout(PROBE_PAUSE, &mut stopped).await.is_ok() {
            return Ok(answers);
        }
    }
}
