//! The engine's core on a real file, with a clock that stands still until it is moved.

use std::sync::Arc;

use perdure_graph::index::Place;
use perdure_graph::{
    Act, Command, Hooks, Instance, JobResult, NodeState, Origin, Publish, Request, Visit, Worker,
};
use perdure_journal::{Actor, Answer, HookKinds, IncidentKind, InstanceId, TaskAction, Text, Variables};
use perdure_machine::{Clock, Failure, Machine, Output, Reply, Settings};
use perdure_recovery::{At, Reader};
use perdure_store::{Options, Store};

use crate::frozen::StoreFile;

pub const MINUTE: i64 = 60_000;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// Setting this variable to true takes away the cause of an incident, in every model that has one.
pub const MENDED: &str = "mended";

pub struct Driver {
    machine: Machine<()>,
    pub store: Store,
    pub clock: Clock,
}

impl Driver {
    pub fn open(file: &StoreFile, wall_ms: i64, settings: Settings) -> Self {
        let store = Store::open(&file.path(), Options::default()).unwrap();
        let (clock, mut seed) = (Clock { wall_ms, monotonic_ms: 0 }, [0; 32]);
        seed[..8].copy_from_slice(&wall_ms.to_le_bytes());
        let machine =
            Machine::open(store.snapshot().unwrap(), store.identity(), settings, seed, clock).unwrap();
        let mut driver = Self { machine, store, clock };
        driver.settle();
        driver
    }

    /// A minute after the store's last record.
    pub fn resume(file: &StoreFile) -> Self {
        let last = file.read(|_, reader| reader.tip().unwrap().time);
        Self::open(file, last.wall_ms + MINUTE, with_hooks())
    }

    /// Gives the time on the wall clock.
    pub fn kill(self) -> i64 {
        self.store.abandon();
        self.clock.wall_ms
    }

    pub fn submit(&mut self, request: impl Into<Request>) {
        self.machine.submit(request.into(), (), self.clock);
    }

    pub fn move_listener(&mut self, name: &str, position: Option<u64>) {
        self.machine.move_listeners(vec![(name.into(), position)]);
    }

    /// Does none of the machine's own work. Gives the last reply.
    pub fn commit(&mut self) -> Option<Result<Reply, Failure>> {
        let batch = self.machine.take_batch();
        let snapshot = (!batch.is_empty()).then(|| {
            self.store.commit(&batch).unwrap();
            self.store.snapshot().unwrap()
        });
        self.machine.committed(snapshot).into_iter().rev().find_map(|output| match output {
            Output::Reply((), reply) => Some(reply),
            _ => None,
        })
    }

    pub fn settle(&mut self) -> Option<Result<Reply, Failure>> {
        let mut reply = None;
        for _ in 0..100 {
            self.machine.work(self.clock);
            reply = self.commit().or(reply);
            if self.machine.next_work_in(self.clock) != Some(0) {
                return reply;
            }
        }
        panic!("the machine never comes to rest");
    }

    pub fn wait(&mut self, ms: i64) {
        self.clock = Clock { wall_ms: self.clock.wall_ms + ms, monotonic_ms: self.clock.monotonic_ms + ms };
        self.settle();
    }

    pub fn try_to(&mut self, request: impl Into<Request>) -> Result<Reply, Failure> {
        self.submit(request);
        self.settle().expect("a reply")
    }

    #[track_caller]
    pub fn ask(&mut self, request: impl Into<Request>) -> Answer {
        let request = request.into();
        match self.try_to(request.clone()) {
            Ok(reply) => reply.answer,
            Err(failure) => panic!("{failure}: {:.300}", format!("{:?}", request.command)),
        }
    }

    pub fn reader(&self) -> Reader {
        Reader::new(self.store.snapshot().unwrap()).unwrap()
    }

    pub fn instance(&self, id: InstanceId) -> Instance {
        self.reader().instance(id, At::Latest).unwrap().unwrap().instance
    }

    /// The instance's oldest open one.
    #[track_caller]
    pub fn job(&self, instance: InstanceId) -> Place {
        let found = self.instance(instance).tokens.iter().find_map(|(&token, at)| match &at.state {
            NodeState::Job(job) => Some(Place { id: job.id, instance, token }),
            _ => None,
        });
        found.expect("an open job")
    }
}

pub fn with_hooks() -> Settings {
    Settings { hooks: Some(Arc::new(Guard)), ..Settings::default() }
}

/// An interceptor that stops tokens at the nodes with the id `guarded`.
struct Guard;

impl Hooks for Guard {
    fn kinds(&self) -> HookKinds {
        HookKinds { interceptors: true, ..HookKinds::default() }
    }

    fn interceptors(&self) -> usize {
        1
    }

    fn before(&self, _: usize, visit: &Visit) -> Result<(), String> {
        let is_mended = visit.variables.iter().any(|(name, _)| name == MENDED);
        if visit.node == "guarded" && !is_mended { Err("not yet".into()) } else { Ok(()) }
    }

    fn after(&self, _: usize, _: &Visit, _: Option<(IncidentKind, &str)>) {}

    fn assign(&self, _: &Visit) -> Result<Vec<Text>, String> {
        unreachable!("it is no assignment handler")
    }

    fn decide(&self, _: &Visit) -> Result<Option<Text>, String> {
        unreachable!("it is no decision handler")
    }
}

pub fn variables(pairs: &[(&str, &str)]) -> Variables {
    pairs.iter().map(|&(name, json)| (name.into(), json.into())).collect()
}

pub fn by(user: &str, command: Command) -> Request {
    let actor = Some(Actor { name: user.into(), authenticated: user == "ann" });
    Request { command, origin: Origin { actor, ..Origin::default() } }
}

pub fn once(request_id: &str, command: Command) -> Request {
    Request { command, origin: Origin { request_id: Some(request_id.into()), ..Origin::default() } }
}

/// The key is the variable `way` too, from which the models take their job types.
pub fn start(definition: &str, key: &str) -> Command {
    let variables = variables(&[("way", &format!("{key:?}"))]);
    Command::Start { definition: definition.into(), key: Some(key.into()), at: None, variables }
}

pub fn message(name: &str, key: &str) -> Publish {
    let variables = variables(&[("total", "59.97")]);
    Publish { name: name.into(), key: Some(key.into()), variables, ..Publish::default() }
}

pub fn signal(name: &str) -> Command {
    Command::Signal { name: name.into(), variables: variables(&[("signalled", "true")]) }
}

pub fn set(instance: InstanceId, name: &str, json: &str) -> Command {
    Command::SetVariables { instance, variables: variables(&[(name, json)]) }
}

pub fn report(job: Place, result: JobResult) -> Command {
    Command::Report { job: job.id, worker: Worker::Anyone, result }
}

pub fn done() -> JobResult {
    JobResult::Completed(variables(&[("done", "true")]))
}

pub fn output(json: &str) -> JobResult {
    JobResult::Output { output: Some(json.into()), route: None }
}

pub fn action(task: u64, action: TaskAction) -> Act {
    Act { task, action, to: None, variables: Vec::new(), comment: Some("seen".into()), as_operator: false }
}
