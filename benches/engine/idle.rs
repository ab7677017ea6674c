//! The program in `benches/idle` while it has nothing to do: built for a device, and as a plain release.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use perdure::Engine;
use serde_json::{Value, json};

use crate::{Result, folder, megabytes, procfs, rounded, scaled};

/// Tokio ends a spare thread after ten seconds, which is the last of starting up.
const SETTLING_SECONDS: u64 = 12;
const WATCHED_SECONDS: u64 = 60;

pub fn run() -> Result<Value> {
    if cfg!(debug_assertions) {
        return measure("dev");
    }
    let mut figures = measure("device")?;
    figures["release"] = measure("release")?;
    Ok(figures)
}

fn measure(profile: &str) -> Result<Value> {
    let (program, folder) = (build(profile)?, folder()?);
    let path = folder.path().join("idle.db");
    let mut child = Command::new(&program).arg(&path).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut lines = BufReader::new(child.stdout.take().expect("it is piped")).lines();
    let instance = lines.next().ok_or("the program ended before it was idle")??.parse()?;

    sleep(Duration::from_secs(SETTLING_SECONDS));
    let (mut before, seconds) = (procfs::sleeps(child.id())?, scaled(WATCHED_SECONDS));
    sleep(Duration::from_secs(seconds));
    let (after, resident) = (procfs::sleeps(child.id())?, procfs::resident_bytes(child.id())?);
    let sleeps: u64 = after.iter().map(|(thread, now)| now - before.remove(thread).unwrap_or(0)).sum();
    // A thread that has ended woke at least once to do so.
    let wakeups = sleeps + before.len() as u64;

    // Waiting closes its input.
    assert!(child.wait()?.success());
    check(&path, instance)?;
    Ok(json!({
        "cargo_profile": profile,
        "rss_mb": megabytes(resident),
        "binary_mb": megabytes(program.metadata()?.len()),
        "wakeups_per_minute": rounded((wakeups * 60) as f64 / seconds as f64),
    }))
}

/// By itself, so that it has only the features that it asks for.
fn build(profile: &str) -> Result<PathBuf> {
    let built = Command::new(env!("CARGO"))
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .args(["rustc", "--package", "perdure-idle", "--profile", profile])
        .args(["--message-format", "json-render-diagnostics", "--", "-C", "strip=symbols"])
        .stderr(Stdio::inherit())
        .output()?;
    let messages = serde_json::Deserializer::from_slice(&built.stdout).into_iter::<Value>();
    let program = messages.flatten().find_map(|message| message["executable"].as_str().map(PathBuf::from));
    Ok(program.ok_or("`perdure-idle` did not build")?)
}

#[tokio::main]
async fn check(path: &Path, instance: u64) -> Result<()> {
    let parked = Engine::builder().read_only(true).open(path).await?.instance(instance).await?;
    assert!(parked.passed.contains(&("work".into(), 1)));
    assert_eq!((parked.waiting, parked.timers.len()), (vec!["wait".to_owned()], 1));
    Ok(())
}
