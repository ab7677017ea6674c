//! The chain with its client and its workers across loopback. They share the server's process and its cores.

use std::sync::Arc;
use std::time::{Duration, Instant};

use perdure::{Engine, InstanceState};
use perdure_server::{Access, Server};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use crate::{RUNS, Result, count, folder, in_parallel, median, milliseconds, per_second, scaled};

const INSTANCES: u64 = 40_960;
const CALLERS: u64 = 256;
const IN_FLIGHT: usize = 2048;
const LONE_INSTANCES: usize = 300;

/// Of each job type.
#[derive(Clone, Copy)]
struct Workers {
    count: usize,
    jobs_per_request: usize,
}

const BATCHING: Workers = Workers { count: 4, jobs_per_request: 256 };
const ONE_BY_ONE: Workers = Workers { count: 128, jobs_per_request: 1 };

#[derive(Deserialize)]
struct Taken {
    jobs: Vec<Job>,
}

#[derive(Deserialize)]
struct Job {
    job: u64,
    lease: String,
}

#[derive(Serialize)]
struct Reports {
    reports: Vec<Report>,
}

#[derive(Serialize)]
struct Report {
    job: u64,
    complete: Completion,
}

#[derive(Serialize)]
struct Completion {
    lease: String,
}

#[derive(Deserialize)]
struct Started {
    state: Option<String>,
}

#[derive(Clone)]
pub struct Api {
    client: reqwest::Client,
    url: Arc<str>,
}

impl Api {
    pub async fn get(&self, path: &str) -> Result<Value> {
        let request = self.client.get(format!("{}{path}", self.url));
        Ok(serde_json::from_slice(&request.send().await?.error_for_status()?.bytes().await?)?)
    }

    async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        let request = self.client.post(format!("{}{path}", self.url)).body(serde_json::to_vec(body)?);
        Ok(serde_json::from_slice(&request.send().await?.error_for_status()?.bytes().await?)?)
    }

    /// Gives a permit to `finished` for each job whose completion is on disk.
    async fn work(self, job_type: &str, most: usize, finished: Option<Arc<Semaphore>>) -> Result<()> {
        let take = json!({"type": job_type, "limit": most, "wait": "30s"});
        loop {
            let jobs = self.post::<Taken>("/jobs/take", &take).await?.jobs.into_iter();
            let reports = jobs.map(|Job { job, lease }| Report { job, complete: Completion { lease } });
            let reports = Reports { reports: reports.collect() };
            self.post::<IgnoredAny>("/jobs/reports", &reports).await?;
            finished.iter().for_each(|finished| finished.add_permits(reports.reports.len()));
        }
    }
}

#[tokio::main]
pub async fn run() -> Result<Value> {
    let (instances, mut times) = (scaled(INSTANCES), Vec::new());
    for _ in 0..RUNS {
        times.push(many_at_once(instances, BATCHING).await?);
    }
    let fewer = instances / 4;
    Ok(json!({
        "instances": instances,
        "per_second": per_second(instances, median(times)),
        "one_job_a_request_per_second": per_second(fewer, many_at_once(fewer, ONE_BY_ONE).await?),
        "p50_ms": milliseconds(one_at_a_time().await?),
    }))
}

/// Until its task is dropped.
pub async fn serve(engine: &Engine) -> Result<(Api, JoinSet<Result<()>>)> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    #[allow(deprecated, reason = "the provider that the product has")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let url = format!("http://{}/api/v1", listener.local_addr()?).into();
    let api = Api { client: reqwest::Client::builder().no_proxy().build()?, url };
    let (server, mut tasks) = (Server::new(engine.clone(), Access::Loopback), JoinSet::new());
    tasks.spawn(async move { Ok(server.serve(listener, std::future::pending()).await?) });
    Ok((api, tasks))
}

/// Runs `client` beside a server on a new file and its workers. Each chain that ends gives a permit to `room`.
async fn beside_a_server<T>(
    workers: Workers,
    room: &Arc<Semaphore>,
    client: impl AsyncFnOnce(Api, &Engine) -> Result<T>,
) -> Result<T> {
    let folder = folder()?;
    let engine = Engine::builder().open(folder.path().join("http.db")).await?;
    engine.deploy(include_str!("chain.bpmn")).await?;
    let (api, mut tasks) = serve(&engine).await?;
    for job_type in ["a", "b", "c"].repeat(workers.count) {
        let finished = (job_type == "c").then(|| room.clone());
        tasks.spawn(api.clone().work(job_type, workers.jobs_per_request, finished));
    }
    let outcome = tokio::select! {
        outcome = client(api, &engine) => outcome,
        stopped = tasks.join_next() => Err(format!("the server or a worker has stopped: {stopped:?}").into()),
    };
    tasks.shutdown().await;
    engine.shutdown().await?;
    outcome
}

/// From the first start until the last completion has been answered.
async fn many_at_once(instances: u64, workers: Workers) -> Result<Duration> {
    let room = Arc::new(Semaphore::new(IN_FLIGHT));
    beside_a_server(workers, &room, async |api, engine| {
        let (began, shared) = (Instant::now(), (api, room.clone()));
        in_parallel(CALLERS, instances, move |_| {
            let (api, room) = shared.clone();
            async move {
                room.acquire().await?.forget();
                api.post::<IgnoredAny>("/instances", &json!({"definition": "chain"})).await.map(drop)
            }
        })
        .await?;
        drop(room.acquire_many(IN_FLIGHT as u32).await?);
        let time = began.elapsed();
        assert_eq!(count(engine, InstanceState::Completed).await?, instances);
        Ok(time)
    })
    .await
}

async fn one_at_a_time() -> Result<Duration> {
    beside_a_server(
        Workers { count: 1, jobs_per_request: 1 },
        &Arc::new(Semaphore::new(0)),
        async |api, _| {
            let (start, mut times) = (json!({"definition": "chain", "wait": "30s"}), Vec::new());
            for _ in 0..LONE_INSTANCES {
                let began = Instant::now();
                assert_eq!(
                    api.post::<Started>("/instances", &start).await?.state.as_deref(),
                    Some("completed")
                );
                times.push(began.elapsed());
            }
            Ok(median(times))
        },
    )
    .await
}
