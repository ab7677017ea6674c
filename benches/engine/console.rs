//! What the console's pages ask of the server, among ten thousand instances and among a million.

use std::time::{Duration, Instant};

use perdure::Engine;
use serde_json::{Value, json};

use crate::http::{Api, serve};
use crate::{Result, folder, in_parallel, median, milliseconds, random_key, rounded, scaled};

const INSTANCES: [u64; 2] = [10_000, 1_000_000];
const ONE_UNFINISHED_IN: u64 = 10;
const CALLERS: u64 = 1024;
const READS: usize = 21;
const PAGE: usize = 50;

#[tokio::main]
pub async fn run() -> Result<Value> {
    let instances = INSTANCES.map(|instances| scaled(instances).max(1000));
    let (small, large) = (times(instances[0]).await?, times(instances[1]).await?);
    let mut figures = json!({"instances": instances});
    for ((name, small), (_, large)) in small.into_iter().zip(large) {
        figures[format!("{name}_ms")] = json!([milliseconds(small), milliseconds(large)]);
        figures[format!("{name}_ratio")] = rounded(large.div_duration_f64(small)).into();
    }
    Ok(figures)
}

async fn times(instances: u64) -> Result<[(&'static str, Duration); 4]> {
    let folder = folder()?;
    let engine = Engine::builder().open(folder.path().join("console.db")).await?;
    engine.deploy(include_str!("console.bpmn")).await?;
    let starter = engine.clone();
    in_parallel(CALLERS, instances, move |number| {
        let (engine, variables) = (starter.clone(), json!({"stays": number % ONE_UNFINISHED_IN == 0}));
        async move { Ok(engine.start("order").key(random_key(number)).variables(&variables).await.map(drop)?) }
    })
    .await?;

    let (api, mut tasks) = serve(&engine).await?;
    let page = async |filter: &str, length| {
        let path = format!("/instances?newest_first=true&limit={PAGE}{filter}");
        time(&api, &path, |page| page["items"].as_array().map(Vec::len) == Some(length)).await
    };
    let mut slowest = Duration::ZERO;
    for (filter, length) in [
        ("", PAGE),
        ("&state=active", PAGE),
        ("&definition=order&state=completed", PAGE),
        (&format!("&key={}", random_key(7)), 1),
        ("&state=cancelled", 0),
        ("&incident=true", 0),
        ("&runs=true", 0),
    ] {
        slowest = slowest.max(page(filter, length).await?);
    }
    let unfinished = instances / ONE_UNFINISHED_IN;
    let times = [
        ("page", slowest),
        ("node", page("&definition=order&node=review", PAGE).await?),
        ("counts", time(&api, "/unfinished", |all| all["versions"][0]["active"] == unfinished).await?),
        (
            "tokens",
            time(&api, "/definitions/order/tokens", |all| all["nodes"][0]["token_count"] == unfinished)
                .await?,
        ),
    ];
    tasks.shutdown().await;
    engine.shutdown().await?;
    Ok(times)
}

async fn time(api: &Api, path: &str, is_right: impl Fn(&Value) -> bool) -> Result<Duration> {
    let mut times = Vec::new();
    for _ in 0..READS {
        let began = Instant::now();
        let answer = api.get(path).await?;
        times.push(began.elapsed());
        assert!(is_right(&answer), "{path}: {answer}");
    }
    Ok(median(times))
}
