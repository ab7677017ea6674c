//! Memory under producers that offer work as fast as they can, and the time of others beside an instance that loops.

use std::time::{Duration, Instant};

use perdure::{Engine, InstanceState, Limits};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::{Result, folder, median, milliseconds, per_second, procfs, rounded};

/// Ten times what the engine's mailbox holds. Each sends its next request as soon as it has an answer.
const PRODUCERS: u64 = 40_960;
/// The caches are full by the first measurement.
const STARTS_EACH: [u64; 2] = [8, 24];
const PROBES: usize = 100;

#[tokio::main]
pub async fn run() -> Result<Value> {
    let folder = folder()?;
    let mut limits = Limits::default();
    (limits.nodes_without_waiting, limits.repeated_work) = (u32::MAX, u64::MAX);
    let builder = Engine::builder().limits(limits).handler("instant", |_| async { Ok(()) });
    let engine = builder.open(folder.path().join("overload.db")).await?;
    engine.deploy(include_str!("overload.bpmn")).await?;

    let mut figures = json!({"alone_ms": probe(&engine).await?});
    for (looping, figure) in [("spins", "beside_a_loop_ms"), ("churns", "beside_a_loop_of_jobs_ms")] {
        let id = engine.start(looping).await?;
        figures[figure] = probe(&engine).await?.into();
        engine.cancel(id).await?;
    }

    let (began, mut resident) = (Instant::now(), Vec::new());
    for starts in STARTS_EACH {
        flood(&engine, starts).await?;
        // Of the whole process, so this workload runs before the others.
        resident.push(procfs::peak_resident_bytes()?);
    }
    figures["starts_per_second"] =
        per_second(PRODUCERS * STARTS_EACH.iter().sum::<u64>(), began.elapsed()).into();
    figures["peak_rss_mib"] = (resident[1] >> 20).into();
    figures["rss_ratio"] = rounded(resident[1] as f64 / resident[0] as f64).into();
    engine.shutdown().await?;
    Ok(figures)
}

/// The median time from the start of an instance with one job to its end.
async fn probe(engine: &Engine) -> Result<f64> {
    let mut times: Vec<Duration> = Vec::new();
    for _ in 0..PROBES {
        let began = Instant::now();
        assert_eq!(engine.ended(engine.start("works").await?).await?.state, InstanceState::Completed);
        times.push(began.elapsed());
    }
    Ok(milliseconds(median(times)))
}

async fn flood(engine: &Engine, starts_each: u64) -> Result<()> {
    let mut producers = JoinSet::new();
    for producer in 0..PRODUCERS {
        let engine = engine.clone();
        producers.spawn(async move {
            for nth in 0..starts_each {
                engine.start("works").variables(&json!({"producer": producer, "nth": nth})).await?;
            }
            perdure::Result::Ok(())
        });
    }
    Ok(producers.join_all().await.into_iter().collect::<perdure::Result<()>>()?)
}
