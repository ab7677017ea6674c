//! A driver with no threads.

use std::sync::Arc;

use perdure_graph::{Instance, Offer, Request};
use perdure_journal::{Answer, DeployOptions, IncidentKind, InstanceId, Position};
use perdure_machine::{Clock, Failure, Machine, Output, Settings};
use perdure_recovery::{At, Filter, Reader};
pub use perdure_simulator::workload::shorthand::*;
use perdure_store::{Batch, Fresh, Options, Store};
use tempfile::TempDir;

pub struct Rig {
    pub machine: Machine<()>,
    pub clock: Clock,
    /// The jobs that handlers have been given.
    pub running: Vec<Offer>,
    /// All that commits have released, but for offers.
    pub outputs: Vec<Output<()>>,
    pub journal_bytes: usize,
    under_way: Option<Arc<Batch>>,
    store: Option<Store>,
    settings: Settings,
    boots: u8,
    folder: TempDir,
}

impl Rig {
    pub fn new() -> Self {
        Self::with(Settings::default())
    }

    pub fn with(settings: Settings) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("store"), Options::default()).unwrap();
        let clock = Clock { wall_ms: NEW_YEAR, monotonic_ms: 0 };
        let machine =
            Machine::open(store.snapshot().unwrap(), store.identity(), settings.clone(), [0; 32], clock)
                .unwrap();
        let (running, outputs) = (Vec::new(), Vec::new());
        Self {
            machine,
            clock,
            running,
            outputs,
            journal_bytes: 0,
            under_way: None,
            store: Some(store),
            settings,
            boots: 0,
            folder,
        }
    }

    pub fn store(&self) -> &Store {
        self.store.as_ref().unwrap()
    }

    pub fn reader(&self) -> Reader {
        Reader::new(self.store().snapshot().unwrap()).unwrap()
    }

    fn reopen_store(&mut self) {
        self.under_way = None;
        self.store.take().unwrap().abandon();
        self.store = Some(Store::open(&self.folder.path().join("store"), Options::default()).unwrap());
    }

    /// Kills the process, with all that is not committed, and starts another when the wall clock says `wall_ms`.
    pub fn crash_until(&mut self, wall_ms: i64) {
        self.machine.failed();
        self.reopen_store();
        self.running.clear();
        self.boots += 1;
        self.clock = Clock { wall_ms, monotonic_ms: -5 * i64::from(self.boots) };
        let (snapshot, identity) = (self.store().snapshot().unwrap(), self.store().identity());
        self.machine =
            Machine::open(snapshot, identity, self.settings.clone(), [self.boots; 32], self.clock).unwrap();
    }

    /// Goes on from a backup that is taken now.
    pub fn restore_from_backup(&mut self) {
        let (snapshot, path) = (self.store().snapshot().unwrap(), self.folder.path().join("backup"));
        let fresh = Fresh::like(&snapshot, &path).unwrap();
        fresh
            .copy_records(&snapshot, &mut |_| {})
            .and_then(|()| fresh.copy_rows(&snapshot, &mut |_| {}))
            .unwrap();
        fresh.mark_as_backup(self.position()).and_then(|()| fresh.keep()).unwrap();
        std::fs::rename(path, self.folder.path().join("store")).unwrap();
        self.crash();
    }

    pub fn crash(&mut self) {
        self.crash_until(self.clock.wall_ms);
    }

    /// Gives how many callers were told that the outcome is unknown.
    pub fn fail_commit(&mut self, is_durable: bool) -> usize {
        self.machine.work(self.clock);
        let batch = self.under_way.take().unwrap_or_else(|| self.machine.take_batch());
        if is_durable {
            self.store().commit(&batch).unwrap();
        }
        let unknown = self.machine.failed().len();
        self.reopen_store();
        self.machine.recover(self.store().snapshot().unwrap(), self.clock).unwrap();
        unknown
    }

    /// One round of a driver's loop.
    pub fn commit(&mut self) {
        self.machine.work(self.clock);
        self.begin_commit();
        self.end_commit();
    }

    /// Until `end_commit`, what is submitted rests on a batch that is not on disk.
    pub fn begin_commit(&mut self) {
        self.end_commit();
        self.under_way = Some(self.machine.take_batch());
    }

    pub fn end_commit(&mut self) {
        let Some(batch) = self.under_way.take() else { return };
        self.journal_bytes += batch.records.iter().map(|(_, bytes)| bytes.len()).sum::<usize>();
        let snapshot = (!batch.is_empty()).then(|| {
            self.store().commit(&batch).unwrap();
            self.store().snapshot().unwrap()
        });
        for output in self.machine.committed(snapshot) {
            match output {
                Output::Run(offer) => self.running.push(offer),
                other => self.outputs.push(other),
            }
        }
    }

    pub fn is_busy(&self) -> bool {
        self.machine.next_work_in(self.clock) == Some(0)
    }

    pub fn settle(&mut self) {
        for _ in 0..100 {
            self.commit();
            if !self.is_busy() {
                return;
            }
        }
        panic!("the machine never comes to rest");
    }

    /// Both clocks run on.
    pub fn pass(&mut self, ms: i64) {
        self.clock = Clock { wall_ms: self.clock.wall_ms + ms, monotonic_ms: self.clock.monotonic_ms + ms };
    }

    pub fn wait(&mut self, ms: i64) {
        self.pass(ms);
        self.settle();
    }

    pub fn submit(&mut self, request: impl Into<Request>) {
        self.machine.submit(request.into(), (), self.clock);
    }

    pub fn ask(&mut self, request: impl Into<Request>) -> Result<Answer, Failure> {
        self.submit(request);
        self.settle();
        self.last_answer()
    }

    pub fn last_answer(&self) -> Result<Answer, Failure> {
        let replies = self.outputs.iter().rev().find_map(|output| match output {
            Output::Reply((), reply) => {
                Some(reply.as_ref().map(|reply| reply.answer.clone()).map_err(Clone::clone))
            }
            _ => None,
        });
        replies.expect("a reply")
    }

    pub fn deploy(&mut self, xml: &str) {
        self.ask(deployment(xml, DeployOptions::default())).unwrap();
    }

    pub fn start(&mut self, definition: &str) -> InstanceId {
        match self.ask(start(definition, &[])) {
            Ok(Answer::Started(id)) => id,
            other => panic!("{other:?}"),
        }
    }

    pub fn position(&self) -> Position {
        self.reader().tip().unwrap().position
    }

    pub fn instance(&self, id: InstanceId) -> Instance {
        self.reader().instance(id, At::Latest).unwrap().unwrap().instance
    }

    pub fn instances(&self) -> Vec<InstanceId> {
        self.reader().instances(Filter::default(), 0, usize::MAX).unwrap()
    }

    pub fn has_ended(&self, id: InstanceId) -> bool {
        self.instance(id).state.has_ended()
    }

    pub fn incidents(&self, id: InstanceId) -> Vec<IncidentKind> {
        self.instance(id).tokens.values().filter_map(|token| Some(token.incident.as_ref()?.kind)).collect()
    }

    pub fn problems(&self) -> Vec<String> {
        self.reader().verify(None).unwrap().problems.into_iter().map(|problem| problem.message).collect()
    }

    pub fn assert_sound(&mut self) {
        self.machine.compare_with_replay().unwrap();
        assert_eq!(self.problems(), [""; 0]);
        let snapshot = self.store().snapshot().unwrap();
        let fresh = Fresh::like(&snapshot, &self.folder.path().join("rebuilt")).unwrap();
        fresh.copy_records(&snapshot, &mut |_| {}).unwrap();
        perdure_recovery::rebuild(snapshot, &fresh, &mut |_| {}).unwrap();
        assert_eq!(rows_of(&fresh), rows_of(self.store()), "rebuilding gives other rows");
    }
}

pub fn rows_of(store: &Store) -> Vec<(Vec<u8>, Vec<u8>)> {
    let mut rows = Vec::new();
    let mut collect = |key: &[u8], value: &[u8]| {
        rows.push((key.to_vec(), value.to_vec()));
        std::ops::ControlFlow::Continue(())
    };
    store.snapshot().unwrap().scan(&[], &[], &mut collect).unwrap();
    rows
}
