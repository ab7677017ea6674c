//! `cargo bench --bench engine -- WORKLOAD`. Each ends on one line of JSON; with no name, all run.
//!
//! `PERDURE_BENCH_DIVISOR=100` makes most of them a hundredth of their size, to try them in a build that is not optimised.

mod ceiling;
mod chain;
mod console;
mod fanout;
mod flash;
mod history;
mod http;
mod idle;
mod inbox;
mod order;
mod overload;
mod parked;
mod procfs;
mod retention;
mod timers;

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use perdure::{Engine, InstanceState};
use tokio::task::JoinSet;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
type Workload = fn() -> Result<serde_json::Value>;

const WORKLOADS: &[(&str, Workload)] = &[
    ("overload", overload::run),
    ("ceiling", ceiling::run),
    ("chain", chain::run),
    ("console", console::run),
    ("fanout", fanout::run),
    ("flash", flash::run),
    ("history", history::run),
    ("http", http::run),
    ("idle", idle::run),
    ("inbox", inbox::run),
    ("order", order::run),
    ("parked", parked::run),
    ("retention", retention::run),
    ("timers", timers::run),
];
/// Each figure is the median of so many runs, each on a new file.
const RUNS: usize = 3;
const DIVISOR: &str = "PERDURE_BENCH_DIVISOR";

fn main() -> Result<ExitCode> {
    if let Ok(plan) = std::env::var(parked::PLAN) {
        return parked::child(&plan).map(|()| ExitCode::SUCCESS);
    }
    // `cargo test --all-targets` runs this unoptimised, and without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let asked: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if let Some(unknown) = asked.iter().find(|asked| WORKLOADS.iter().all(|(name, _)| name != asked)) {
        let names: Vec<_> = WORKLOADS.iter().map(|(name, _)| *name).collect();
        eprintln!("expected one of {}, found `{unknown}`", names.join(", "));
        return Ok(ExitCode::from(2));
    }
    let Some(divisor) = divisor() else {
        eprintln!("expected a whole number from 1 to 100 in {DIVISOR}");
        return Ok(ExitCode::from(2));
    };
    for &(name, run) in WORKLOADS {
        if asked.is_empty() || asked.iter().any(|asked| asked == name) {
            let mut figures = run()?;
            figures["workload"] = name.into();
            if divisor > 1 {
                figures["divisor"] = divisor.into();
            }
            println!("{figures}");
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn divisor() -> Option<u64> {
    let Some(text) = std::env::var_os(DIVISOR) else { return Some(1) };
    text.to_str()?.parse().ok().filter(|divisor| (1..=100).contains(divisor))
}

fn scaled(size: u64) -> u64 {
    size.div_ceil(divisor().expect("main has checked it"))
}

/// Has so many callers share the numbers below `count`, each with one call in flight.
async fn in_parallel<F: Future<Output = Result<()>> + Send>(
    callers: u64,
    count: u64,
    call: impl Fn(u64) -> F + Clone + Send + 'static,
) -> Result<()> {
    let tasks = (0..callers).map(|caller| {
        let call = call.clone();
        async move {
            for number in (caller..count).step_by(callers as usize) {
                call(number).await?;
            }
            Ok(())
        }
    });
    tasks.collect::<JoinSet<_>>().join_all().await.into_iter().collect()
}

/// Neighbouring numbers give keys that are far apart in an index.
fn random_key(number: u64) -> String {
    format!("{:032x}", fastrand::Rng::with_seed(number).u128(..))
}

async fn count(engine: &Engine, state: InstanceState) -> Result<u64> {
    let (mut count, mut after) = (0, 0);
    loop {
        let page = engine.instances().state(state).after(after).await?;
        let Some(last) = page.last() else { return Ok(count) };
        (count, after) = (count + page.len() as u64, last.id);
    }
}

/// What a throughput is compared with.
fn chains_per_second() -> Result<u64> {
    Ok(chain::run()?["per_second"].as_u64().ok_or("expected `per_second` from `chain`")?)
}

/// Under `target/`, since the system's temporary folder may be in memory, where a sync costs nothing.
fn folder() -> Result<tempfile::TempDir> {
    Ok(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?)
}

/// Of a closed store. Its file is longer, by a share that depends on when it last grew.
fn bytes_in_use(path: &Path) -> Result<u64> {
    let database = ceiling::settings().open(path)?;
    let stats = database.begin_write()?.stats()?;
    Ok(stats.allocated_pages() * stats.page_size() as u64)
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

fn per_second(count: u64, time: Duration) -> u64 {
    (count as f64 / time.as_secs_f64()) as u64
}

fn milliseconds(time: Duration) -> f64 {
    rounded(time.as_secs_f64() * 1000.0)
}

fn rounded(figure: f64) -> f64 {
    (figure * 100.0).round() / 100.0
}

/// Finer than `rounded`, which could carry a share across its target.
fn share(part: u64, whole: u64) -> f64 {
    (part as f64 / whole as f64 * 1000.0).round() / 1000.0
}

fn megabytes(bytes: u64) -> f64 {
    rounded(bytes as f64 / f64::from(1 << 20))
}
