//! `cargo bench --bench engine -- chain|ceiling|fanout|inbox|overload|retention`. Each ends on one line of JSON; with no name, all run.

mod ceiling;
mod chain;
mod fanout;
mod inbox;
mod overload;
mod retention;

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
type Workload = fn() -> Result<serde_json::Value>;

const WORKLOADS: [(&str, Workload); 6] = [
    ("overload", overload::run),
    ("ceiling", ceiling::run),
    ("chain", chain::run),
    ("fanout", fanout::run),
    ("inbox", inbox::run),
    ("retention", retention::run),
];
/// Each figure is the median of so many runs, each on a new file.
const RUNS: usize = 3;

fn main() -> Result<ExitCode> {
    // `cargo test --all-targets` runs this unoptimised, and without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let asked: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if let Some(unknown) = asked.iter().find(|asked| WORKLOADS.iter().all(|(name, _)| name != asked)) {
        eprintln!("expected chain, ceiling, fanout, inbox, overload or retention, found `{unknown}`");
        return Ok(ExitCode::from(2));
    }
    for (name, run) in WORKLOADS {
        if asked.is_empty() || asked.iter().any(|asked| asked == name) {
            let mut figures = run()?;
            figures["workload"] = name.into();
            println!("{figures}");
        }
    }
    Ok(ExitCode::SUCCESS)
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
