//! The engine, with its own threads, on a simulated disk. Faults are seeded, and the threads' timing is not.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use perdure_recovery::{At, Reader};
use perdure_store::Options;
use perdure_store::simulated::{Call, Fault, Plan, SimulatedDisk};
use tokio::sync::mpsc::unbounded_channel;
use tokio::task::JoinSet;

use crate::{Builder, Engine, ErrorKind, Job, Profile};

const ORDER: &str = include_str!("../tests/engine/order.bpmn");
const STARTS_AT_ONCE: usize = 100;

static DISKS: Mutex<BTreeMap<PathBuf, SimulatedDisk>> = Mutex::new(BTreeMap::new());

pub(crate) fn disk_under(path: &Path) -> Option<SimulatedDisk> {
    DISKS.lock().unwrap().get(path).cloned()
}

#[derive(Clone)]
struct Site {
    path: PathBuf,
    disk: SimulatedDisk,
}

impl Site {
    fn new(name: &str, seed: u64) -> Self {
        let site = Self { path: format!("{name} {seed}").into(), disk: SimulatedDisk::new(seed) };
        DISKS.lock().unwrap().insert(site.path.clone(), site.disk.clone());
        site
    }

    async fn open(&self, builder: Builder) -> Engine {
        let engine = builder.open(&self.path).await.unwrap();
        engine.deploy(ORDER).non_idempotent("charge").await.unwrap();
        engine
    }

    /// Of what `twin` has once its power is lost.
    fn read_after_a_crash(&self, twin: &SimulatedDisk) -> (Reader, perdure_store::Store) {
        twin.cut_power();
        twin.restart();
        let store = twin.open_read_only(&self.path, Options::default()).unwrap();
        (Reader::new(store.snapshot().unwrap()).unwrap(), store)
    }
}

/// What has been let out, each with the disk as it was then.
#[derive(Default)]
struct Seen {
    answers: BTreeMap<usize, u64>,
    begun: BTreeSet<u64>,
    begun_twice: Vec<u64>,
    /// An instance, and whether its job has begun.
    moments: Vec<(u64, bool, SimulatedDisk)>,
}

impl Seen {
    /// Opening a twin takes long, so it is done for the first of a round and for some others.
    fn note(&mut self, instance: u64, has_begun: bool, disk: &SimulatedDisk) {
        if self.moments.iter().all(|(earlier, begun, _)| *begun != has_begun || earlier + 32 <= instance) {
            self.moments.push((instance, has_begun, disk.twin(instance)));
        }
    }
}

/// Gives the names of the threads that its faults have struck.
async fn live_through_faults(seed: u64) -> BTreeSet<String> {
    let (site, seen) = (Site::new("faults", seed), Arc::new(Mutex::new(Seen::default())));
    let (mut random, mut struck) = (fastrand::Rng::with_seed(seed), BTreeSet::new());
    let builder = || {
        let (seen, disk) = (Arc::clone(&seen), site.disk.clone());
        let charge = move |job: Job| {
            let mut seen = seen.lock().unwrap();
            seen.note(job.instance(), true, &disk);
            if !seen.begun.insert(job.instance()) {
                seen.begun_twice.push(job.instance());
            }
            async { Ok(()) }
        };
        let profile = if seed.is_multiple_of(3) { Profile::Flash } else { Profile::Standard };
        Engine::builder().profile(profile).handler("charge", charge)
    };
    let mut engine = site.open(builder()).await;
    let faults = [Fault::FalseError, Fault::PowerLoss, Fault::Error, Fault::Kill];
    for (round, fault) in faults.into_iter().enumerate() {
        let (at, most) = if random.bool() { (Call::Sync, 4) } else { (Call::Write, 24) };
        site.disk.plan(Plan { fault, at: Some(at), after: random.u32(..most) });
        let mut unanswered: Vec<_> = (round * STARTS_AT_ONCE..).take(STARTS_AT_ONCE).collect();
        while !unanswered.is_empty() {
            let mut callers = JoinSet::new();
            for number in unanswered.drain(..) {
                let start = engine.start("order").key(number.to_string()).request_id(number.to_string());
                let (seen, disk) = (Arc::clone(&seen), site.disk.clone());
                callers.spawn(async move {
                    let instance = start.await.map_err(|error| (number, error))?;
                    let mut seen = seen.lock().unwrap();
                    seen.note(instance, false, &disk);
                    seen.answers.insert(number, instance);
                    Ok(())
                });
            }
            let mut is_closed = false;
            for (number, error) in callers
                .join_all()
                .await
                .into_iter()
                .filter_map(|answer: Result<(), (usize, crate::Error)>| answer.err())
            {
                assert!(
                    matches!(error.kind(), ErrorKind::OutcomeUnknown | ErrorKind::Io),
                    "seed {seed}: {error}"
                );
                is_closed |= error.kind() == ErrorKind::Io;
                unanswered.push(number);
            }
            is_closed |= engine.idle().await.is_err() && engine.file().unavailable().is_some();
            site.disk.cancel_plan();
            site.disk.mend();
            // A closed engine would try again only in a second.
            if is_closed || site.disk.is_down() {
                drop(engine);
                site.disk.restart();
                engine = site.open(builder()).await;
            }
        }
        struck.extend(site.disk.last_struck_thread().and_then(|thread| thread.name().map(str::to_owned)));
    }
    engine.shutdown().await.unwrap();

    let seen = seen.lock().unwrap();
    assert_eq!(seen.begun_twice, [0; 0], "seed {seed}");
    for (instance, has_begun, twin) in &seen.moments {
        let (mut reader, _store) = site.read_after_a_crash(twin);
        let found = reader.instance(*instance, At::Latest).unwrap();
        let found =
            found.unwrap_or_else(|| panic!("seed {seed}: instance {instance} was let out before its commit"));
        let is_on_offer = found.instance.tokens.values().any(|token| {
            matches!(&token.state, perdure_graph::NodeState::Job(job) if job.status == perdure_graph::JobStatus::Ready)
        });
        assert!(!(*has_begun && is_on_offer), "seed {seed}: the job of {instance} began before its commit");
    }
    let (mut reader, _store) = site.read_after_a_crash(&site.disk);
    assert_eq!(reader.verify(None).unwrap().problems, []);
    assert_eq!(reader.tip().unwrap().counters.instance as usize, seen.answers.len(), "seed {seed}");
    for (number, instance) in &seen.answers {
        let key = reader.instance(*instance, At::Latest).unwrap().unwrap().instance.key;
        assert_eq!(key.as_deref(), Some(&*number.to_string()), "seed {seed}");
    }
    struck
}

#[tokio::test]
async fn all_that_is_let_out_is_on_disk_and_no_payment_begins_twice() {
    let mut struck = BTreeSet::new();
    for seed in 1.. {
        struck.extend(live_through_faults(seed).await);
        // How large a batch gets, and so which thread commits it, is up to the threads.
        if seed >= 6 && struck.contains("perdure-writer") && struck.contains("perdure-commit") {
            return;
        }
        assert!(seed < 60, "faults have struck only {struck:?}");
    }
}

#[tokio::test]
async fn a_cancellation_whose_commit_only_seems_to_fail_reaches_the_handler() {
    let (site, (show, mut shown)) = (Site::new("cancelled", 1), unbounded_channel());
    let charge = move |job: Job| {
        show.send(job).unwrap();
        std::future::pending::<Result<(), _>>()
    };
    let engine = site.open(Engine::builder().handler("charge", charge)).await;
    let id = engine.start("order").await.unwrap();
    let job = shown.recv().await.unwrap();
    site.disk.plan(Plan { fault: Fault::FalseError, at: Some(Call::Sync), after: 1 });
    assert_eq!(engine.cancel(id).await.unwrap_err().kind(), ErrorKind::OutcomeUnknown);
    let patience = std::time::Duration::from_secs(60);
    tokio::time::timeout(patience, job.cancelled()).await.unwrap();
}

#[tokio::test]
async fn no_other_file_is_taken_for_the_store_after_a_failed_commit() {
    for (seed, words) in [(1, "another store"), (2, "an earlier copy"), (3, "an earlier copy")] {
        let (site, other) = (Site::new("replaced", seed), Path::new("other"));
        let engine = site.open(Engine::builder()).await;
        if seed == 1 {
            drop(site.disk.open(other, Options::default()).unwrap());
        } else {
            let snapshot = engine.file().view().unwrap().snapshot;
            let copy = perdure_store::Fresh::like(&snapshot, other).unwrap();
            copy.copy_records(&snapshot, &mut |_| {})
                .and_then(|()| copy.copy_rows(&snapshot, &mut |_| {}))
                .unwrap();
            // A backup that lacks nothing, or a plain copy that does.
            if seed == 2 {
                copy.mark_as_backup(1).unwrap()
            } else {
                _ = engine.start("order").await.unwrap()
            }
            copy.keep().unwrap();
        }
        site.disk.move_file(other, &site.path).unwrap();
        site.disk.plan(Plan { fault: Fault::FalseError, at: Some(Call::Write), after: 0 });
        assert_eq!(engine.start("order").await.unwrap_err().kind(), ErrorKind::OutcomeUnknown);
        let error = engine.start("order").await.unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}
