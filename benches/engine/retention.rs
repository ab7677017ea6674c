//! The file's size under retention, with a timer starter firing, request ids expiring and one instance left running.
//!
//! A request id lasts a day, so this drives the engine's core and a real file on a virtual clock.

use std::sync::Arc;

use perdure_graph::{Command, JobResult, Limits, Origin, Request, Worker};
use perdure_machine::{Clock, Machine, Output, Settings};
use perdure_recovery::{At, Reader};
use perdure_store::{Options, Store};
use serde_json::{Value, json};

use crate::{Result, folder, rounded};

const MEASURED_AT: [u64; 2] = [200_000, 1_000_000];
const RETENTION_MS: u64 = 12 * 3_600_000;
/// So the first measurement comes after almost three days.
const STARTS_PER_ROUND: u64 = 250;
const ROUND_MS: i64 = 5 * 60_000;

pub fn run() -> Result<Value> {
    let folder = folder()?;
    let path = folder.path().join("retention.db");
    let store = Store::open(&path, Options::default())?;
    let mut clock = Clock { wall_ms: 1_893_456_000_000, monotonic_ms: 0 };
    let settings = Settings { retention_ms: Some(RETENTION_MS), ..Settings::default() };
    let mut machine = Machine::open(store.snapshot()?, store.identity(), settings, [0; 32], clock)?;
    machine.serve(None, usize::MAX);

    let source = include_bytes!("retention.bpmn");
    let definitions = perdure_model::read(source, Limits::default().for_reading()).definitions;
    let definitions = definitions.into_iter().map(Arc::new).collect();
    let deploy = Command::Deploy {
        source: source[..].into(),
        file_name: None,
        definitions,
        options: Default::default(),
    };
    machine.submit(deploy.into(), (), clock);
    machine.submit(start("waits", 0), (), clock);

    let (mut started, mut files, mut in_use) = (0, Vec::new(), Vec::new());
    for instances in MEASURED_AT {
        while started < instances {
            (1..=STARTS_PER_ROUND).for_each(|nth| machine.submit(start("works", started + nth), (), clock));
            started += STARTS_PER_ROUND;
            settle(&mut machine, &store, clock)?;
            clock = Clock { wall_ms: clock.wall_ms + ROUND_MS, monotonic_ms: clock.monotonic_ms + ROUND_MS };
        }
        files.push(path.metadata()?.len());
        in_use.push(store.snapshot()?.bytes_in_use()?);
        eprintln!("retention: {} bytes after {instances} instances", files[files.len() - 1]);
    }

    let mut reader = Reader::new(store.snapshot()?)?;
    assert!(reader.instance(1, At::Latest)?.is_some_and(|first| !first.instance.state.has_ended()));
    assert_eq!(reader.verify(None)?.problems, []);
    let ratio = |sizes: &[u64]| rounded(sizes[1] as f64 / sizes[0] as f64);
    Ok(json!({
        "instances": started,
        "timer_starts": reader.tip()?.counters.instance - started - 1,
        "file_bytes": files,
        "size_ratio": ratio(&files),
        "in_use_ratio": ratio(&in_use),
    }))
}

fn start(definition: &str, number: u64) -> Request {
    let variables = vec![("number".into(), number.to_string().into())];
    let command = Command::Start { definition: definition.into(), key: None, at: None, variables };
    Request { command, origin: Origin { request_id: Some(number.to_string().into()), ..Origin::default() } }
}

fn settle(machine: &mut Machine<()>, store: &Store, clock: Clock) -> Result<()> {
    while machine.next_work_in(clock) == Some(0) {
        machine.work(clock);
        store.commit(&machine.take_batch())?;
        for output in machine.committed(Some(store.snapshot()?)) {
            match output {
                Output::Run(offer) => {
                    let (worker, result) = (Worker::Handler(offer.place), JobResult::Completed(Vec::new()));
                    machine.submit(Command::Report { job: offer.place.id, worker, result }.into(), (), clock);
                }
                Output::Reply((), reply) => drop(reply?),
                _ => {}
            }
        }
    }
    Ok(())
}
