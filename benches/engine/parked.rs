//! A million instances that each wait on a key and a timer, against ten thousand.
//!
//! Each store is only ever written by a child process, which ends by SIGKILL. The first child fills it.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use perdure::{Engine, InstanceState, Outcome};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Result, count, folder, in_parallel, median, megabytes, milliseconds, procfs, random_key, rounded, scaled,
};

/// The environment variable that makes this program a child.
pub const PLAN: &str = "PERDURE_BENCH_PARKED_PLAN";
const INSTANCES: [u64; 2] = [10_000, 1_000_000];
const CALLERS: u64 = 512;
const REOPENINGS: u64 = 7;
const WAKES_PER_CHILD: u64 = 200;
/// A prime, so that its multiples reach instances all over the store, and none twice.
const STRIDE: u64 = 2_654_435_761;

#[derive(Serialize, Deserialize)]
struct Plan {
    path: PathBuf,
    instances: u64,
    /// How many children the store has had.
    kills: u64,
}

#[derive(Serialize, Deserialize)]
struct Report {
    /// From opening until the first wake is answered. It includes the filling, if there was any.
    first_answer: Duration,
    wakes: Vec<Duration>,
    resident_bytes: u64,
    peak_bytes: u64,
}

pub fn run() -> Result<Value> {
    let (folder, sizes) = (folder()?, INSTANCES.map(scaled));
    let path = |instances| folder.path().join(format!("parked-{instances}.db"));
    let mut reports = [Vec::new(), Vec::new()];
    // In turn, so that a change in the disk's speed falls on both.
    for kills in 0..=REOPENINGS {
        for (reports, instances) in reports.iter_mut().zip(sizes) {
            reports.push(run_and_kill(&Plan { path: path(instances), instances, kills })?);
        }
    }
    for instances in sizes {
        check(path(instances), instances)?;
    }

    let reopened = reports.each_ref().map(|reports| &reports[1..]);
    let wake =
        reopened.map(|reports| median(reports.iter().flat_map(|report| report.wakes.clone()).collect()));
    let reopen = reopened.map(|reports| median(reports.iter().map(|report| report.first_answer).collect()));
    let most_resident = reopened[1].iter().map(|report| report.resident_bytes).max();
    Ok(json!({
        "instances": sizes,
        "rss_mb": megabytes(reports[1][0].resident_bytes),
        "peak_rss_mb": megabytes(reports[1][0].peak_bytes),
    "reopened_rss_mb": most_resident.map(megabytes),
        "wake_ms": wake.map(milliseconds),
        "wake_ms_before_kill": reports.each_ref().map(|reports| milliseconds(median(reports[0].wakes.clone()))),
        "wake_ratio": rounded(wake[1].div_duration_f64(wake[0])),
        "reopen_ms": reopen.map(milliseconds),
        "reopen_ratio": rounded(reopen[1].div_duration_f64(reopen[0])),
    }))
}

fn run_and_kill(plan: &Plan) -> Result<Report> {
    let mut command = Command::new(std::env::current_exe()?);
    command.env(PLAN, serde_json::to_string(plan)?).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn()?;
    let line = BufReader::new(child.stdout.take().expect("it is piped")).lines().next();
    child.kill()?;
    child.wait()?;
    Ok(serde_json::from_str(&line.ok_or("the child ended before its report")??)?)
}

#[tokio::main]
pub async fn child(plan: &str) -> Result<()> {
    let Plan { path, instances, kills } = serde_json::from_str(plan)?;
    let began = Instant::now();
    let engine = Engine::builder().open(path).await?;
    let mut filled_bytes = 0;
    if kills == 0 {
        fill(engine.clone(), instances).await?;
        filled_bytes = procfs::resident_bytes(std::process::id())?;
        eprintln!("parked: {instances} instances in {:.1?}", began.elapsed());
    }

    let (mut first_answer, mut wakes) = (None, Vec::new());
    for nth in kills * scaled(WAKES_PER_CHILD)..(kills + 1) * scaled(WAKES_PER_CHILD) {
        let (key, asked) = (random_key((nth + 1) * STRIDE % instances), Instant::now());
        let published = engine.publish("wake").key(&key).variables(&json!({"woken_by": key})).await?;
        wakes.push(asked.elapsed());
        first_answer.get_or_insert(began.elapsed());
        assert_eq!((published.outcome, published.instances.len()), (Outcome::Delivered, 1));
    }
    let resident_bytes = filled_bytes.max(procfs::resident_bytes(std::process::id())?);
    let first_answer = first_answer.expect("it wakes at least one");
    println!(
        "{}",
        json!(Report { first_answer, wakes, resident_bytes, peak_bytes: procfs::peak_resident_bytes()? })
    );

    // The store stays open until the kill, or until the parent is gone.
    std::io::stdin().read_line(&mut String::new())?;
    Ok(())
}

async fn fill(engine: Engine, instances: u64) -> Result<()> {
    engine.deploy(include_str!("parked.bpmn")).await?;
    in_parallel(CALLERS, instances, move |number| {
        let start = engine.start("parked").variables(&json!({"key": random_key(number)}));
        async move { Ok(start.await.map(drop)?) }
    })
    .await
}

/// The kills have lost no start and no wake.
#[tokio::main]
async fn check(path: PathBuf, instances: u64) -> Result<()> {
    let engine = Engine::builder().open(path).await?;
    let woken = engine.instances().state(InstanceState::Completed).limit(usize::MAX).await?;
    assert_eq!(woken.len() as u64, (REOPENINGS + 1) * scaled(WAKES_PER_CHILD));
    assert_eq!(count(&engine, InstanceState::Active).await?, instances - woken.len() as u64);
    for instance in woken {
        let variables: Value = engine.instance(instance.id).await?.variables.to()?;
        assert!(variables["key"].is_string() && variables["woken_by"] == variables["key"]);
    }
    for instance in engine.instances().state(InstanceState::Active).await? {
        let parked = engine.instance(instance.id).await?;
        assert_eq!((parked.messages.len(), parked.timers.len()), (1, 1));
    }
    Ok(engine.shutdown().await?)
}
