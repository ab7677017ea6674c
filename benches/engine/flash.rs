//! The bytes written for ten chains a second in the `flash` profile, against the default one.

use std::time::Duration;

use perdure::{Builder, Engine, InstanceState, Profile};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::{Result, count, folder, procfs, scaled, share};

const CHAINS: u64 = 300;
const PERIOD: Duration = Duration::from_millis(100);

#[tokio::main]
pub async fn run() -> Result<Value> {
    let chains = scaled(CHAINS);
    let standard = written_bytes(Engine::builder(), chains).await?;
    let flash = written_bytes(Engine::builder().profile(Profile::Flash), chains).await?;
    if standard[0] == 0 {
        return Err("the file system under `target/` counts no written bytes; put it on a disk".into());
    }
    Ok(json!({
        "instances": chains,
        "write_bytes": [standard[0], flash[0]],
        "wchar": [standard[1], flash[1]],
        "written_ratio": share(flash[0], standard[0]),
    }))
}

/// From the first start until the store is closed, so that a write which is only put off counts too.
async fn written_bytes(builder: Builder, chains: u64) -> Result<[u64; 2]> {
    let folder = folder()?;
    let path = folder.path().join("flash.db");
    let engine = builder.fallback_handler(|_| async { Ok(()) }).open(&path).await?;
    engine.deploy(include_str!("chain.bpmn")).await?;

    let before = procfs::written_bytes()?;
    let (mut interval, mut starts) = (tokio::time::interval(PERIOD), JoinSet::new());
    for _ in 0..chains {
        interval.tick().await;
        // Not awaited, so that a slow answer does not lower the rate.
        starts.spawn(engine.start("chain").into_future());
    }
    starts.join_all().await.into_iter().collect::<perdure::Result<Vec<_>>>()?;
    engine.idle().await?;
    engine.shutdown().await?;
    let after = procfs::written_bytes()?;

    assert_eq!(engine.handled().completed as u64, 3 * chains);
    let reader = Engine::builder().read_only(true).open(&path).await?;
    assert_eq!(count(&reader, InstanceState::Completed).await?, chains);
    Ok([after[0] - before[0], after[1] - before[1]])
}
