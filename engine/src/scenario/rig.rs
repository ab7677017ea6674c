//! The machine and a store in a temporary file, driven by hand on a virtual clock.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::{fmt, fs, io};

use perdure_graph::index::{Place, prefix, query};
use perdure_graph::{Command, DIRECTORY_JOBS, Fault, JobResult, Limits, Offer, Origin, Request, Worker};
use perdure_journal::{Actor, Answer, InstanceId, Text, WorkId};
use perdure_machine::{Clock, Failure, Machine, Output, Reply, Settings};
use perdure_recovery::{At, Reader, Seen};
use perdure_store::{Fresh, Options, Snapshot, Store};
use tempfile::TempDir;

use crate::{FileDirectory, Job, directory, runtime};

/// With the clock standing still, more than any of these means that the definitions feed themselves for ever.
const RECORDS_UNTIL_IDLE: usize = 200_000;
const COMMITS_UNTIL_IDLE: u32 = 10_000;
/// Commits after which no token can move, and yet another timer is due. Only a loop gives many.
const TIMER_ROUNDS_UNTIL_IDLE: u32 = 2_000;

/// Why a step did not go through.
pub(super) enum Stop {
    /// By the engine, which a scenario may expect.
    Refused(String),
    Failed(String),
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(message) => {
                write!(f, "expected the step to be accepted, found a refusal: {message}")
            }
            Self::Failed(message) => f.write_str(message),
        }
    }
}

macro_rules! fail_on {
    ($($error:ty),*) => {$(
        impl From<$error> for Stop {
            fn from(error: $error) -> Self {
                Self::Failed(error.to_string())
            }
        }
    )*};
}
fail_on!(Fault, Failure, perdure_graph::Refusal, io::Error, perdure_store::Error, perdure_expr::JsonError);

pub(super) struct Rig {
    /// None only in the middle of a restart.
    process: Option<Process>,
    pub limits: Limits,
    clock: Clock,
    restarts: u64,
    /// Sets one run's random values apart from another's.
    luck: u64,
    /// Whether the states that the machine holds are compared with replay as it goes.
    compares_live: bool,
    directory: Option<Rc<FileDirectory>>,
    /// Last, so that the file is closed before it is removed.
    folder: TempDir,
}

/// Whom a reply is for.
enum Ticket {
    Step,
    /// The directory, or a handler that was told to stop and only frees its slot.
    Nobody,
}

/// All that a crash takes away.
struct Process {
    machine: Machine<Ticket>,
    in_flight: BTreeMap<WorkId, Place>,
    /// This and `seen` last until the next commit.
    reader: Option<Reader>,
    seen: HashMap<InstanceId, Option<Rc<Seen>>>,
    store: Store,
}

impl Rig {
    pub fn new(
        wall_ms: i64,
        directory: Option<FileDirectory>,
        options: &super::Options,
    ) -> Result<Self, Stop> {
        let folder = TempDir::with_prefix("perdure-scenario-")?;
        let mut rig = Self {
            process: None,
            limits: options.limits.inner(),
            clock: Clock { wall_ms, monotonic_ms: 0 },
            restarts: 0,
            luck: options.luck,
            compares_live: options.check_history,
            directory: directory.map(Rc::new),
            folder,
        };
        rig.open()?;
        Ok(rig)
    }

    fn open(&mut self) -> Result<(), Stop> {
        let store = Store::open(&self.path(), Options::default())?;
        // The same in every run, so that a failure can be repeated, and yet never the same twice in one store.
        let mut seed = [0; 32];
        seed[..8].copy_from_slice(&self.restarts.to_le_bytes());
        seed[8..16].copy_from_slice(&self.luck.to_le_bytes());
        let settings = Settings { limits: self.limits, ..Settings::default() };
        let mut machine = Machine::open(store.snapshot()?, store.identity(), settings, seed, self.clock)?;
        if self.directory.is_some() {
            DIRECTORY_JOBS.into_iter().for_each(|job_type| machine.serve(Some(job_type.into()), usize::MAX));
        }
        self.process =
            Some(Process { machine, in_flight: BTreeMap::new(), reader: None, seen: HashMap::new(), store });
        self.run_until_idle().map(drop)
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("perdure.db")
    }

    /// Closes the store cleanly, and copies it.
    pub fn keep(mut self, copy: &Path) -> io::Result<()> {
        self.process = None;
        fs::copy(self.path(), copy).map(drop)
    }

    pub fn wall_ms(&self) -> i64 {
        self.clock.wall_ms
    }

    fn process(&mut self) -> &mut Process {
        self.process.as_mut().expect("a scenario ends if a restart fails")
    }

    pub fn restart(&mut self, down_ms: u64) -> Result<(), Stop> {
        if let Some(process) = self.process.take() {
            process.store.abandon();
        }
        self.clock = Clock { wall_ms: self.wall_after(down_ms)?, monotonic_ms: 0 };
        self.restarts += 1;
        self.open()
    }

    /// Stops at each time that the machine has something to do.
    pub fn advance(&mut self, mut span_ms: u64) -> Result<(), Stop> {
        self.wall_after(span_ms)?;
        while span_ms > 0 {
            let clock = self.clock;
            let stride =
                self.process().machine.next_work_in(clock).map_or(span_ms, |next| next.clamp(1, span_ms));
            self.clock.wall_ms += stride.cast_signed();
            self.clock.monotonic_ms += stride.cast_signed();
            span_ms -= stride;
            self.run_until_idle()?;
        }
        Ok(())
    }

    /// Stops nowhere on the way, so what falls due is done late.
    pub fn stall(&mut self, span_ms: u64) -> Result<(), Stop> {
        self.clock.wall_ms = self.wall_after(span_ms)?;
        self.clock.monotonic_ms += span_ms.cast_signed();
        self.run_until_idle().map(drop)
    }

    fn wall_after(&self, span_ms: u64) -> Result<i64, Stop> {
        let wall_ms = self.clock.wall_ms.saturating_add_unsigned(span_ms);
        match jiff::Timestamp::from_millisecond(wall_ms) {
            Ok(_) => Ok(wall_ms),
            Err(_) => Err(Stop::Failed("this takes the clock past the year 9999".into())),
        }
    }

    pub fn command(&mut self, command: Command, actor: Option<&Text>) -> Result<Answer, Stop> {
        let actor = actor.map(|name| Actor { name: name.clone(), authenticated: false });
        let (request, clock) =
            (Request { command, origin: Origin { actor, ..Origin::default() } }, self.clock);
        self.process().machine.submit(request, Ticket::Step, clock);
        self.answer()
    }

    pub fn take(&mut self, job: Place) -> Result<(), Stop> {
        let clock = self.clock;
        self.process().machine.take(job, Ticket::Step, clock);
        self.process().in_flight.insert(job.id, job);
        self.answer().map(drop).inspect_err(|_| _ = self.process().in_flight.remove(&job.id))
    }

    /// Has a handler begin a job, which steps go on counting as one that nobody has taken.
    pub fn pass_over(&mut self, job: Place) -> Result<(), Stop> {
        if !self.process().machine.is_running(job.id) {
            self.take(job)?;
            self.process().in_flight.remove(&job.id);
        }
        Ok(())
    }

    /// Answers as the job's handler, taking it first if need be.
    pub fn report(&mut self, job: Place, result: JobResult, actor: Option<&Text>) -> Result<(), Stop> {
        if !self.process().machine.is_running(job.id) {
            self.take(job)?;
        }
        self.process().in_flight.remove(&job.id);
        self.command(Command::Report { job: job.id, worker: Worker::Handler(job), result }, actor).map(drop)
    }

    pub fn is_in_flight(&mut self, job: Place) -> bool {
        self.process().in_flight.contains_key(&job.id)
    }

    pub fn has_job_in_flight(&mut self) -> bool {
        !self.process().in_flight.is_empty()
    }

    fn answer(&mut self) -> Result<Answer, Stop> {
        match self.run_until_idle()? {
            Some(Ok(reply)) => Ok(reply.answer),
            Some(Err(Failure::Refused(refusal))) => Err(Stop::Refused(refusal.message)),
            Some(Err(Failure::Fault(fault))) => Err(fault.into()),
            Some(Err(Failure::Internal(cause))) => {
                Err(Stop::Failed(format!("a fault of the engine's: {cause}")))
            }
            None => Err(Stop::Failed("a fault of the engine's: it gave no answer".into())),
        }
    }

    /// Returns the reply to what was submitted, if anything was.
    fn run_until_idle(&mut self) -> Result<Option<Result<Reply, Failure>>, Stop> {
        let (clock, directory, compares_live) = (self.clock, self.directory.clone(), self.compares_live);
        let limits = self.limits;
        let Process { machine, in_flight, reader, seen, store } = self.process();
        let (mut reply, mut records, mut timer_rounds) = (None, 0, 0);
        for commit in 0..COMMITS_UNTIL_IDLE {
            machine.work(clock);
            // Before the commit, after which an instance that has ended is no longer held. Not at each of a long
            // run's commits, which would be quadratic.
            if compares_live && (commit + 1).is_power_of_two() {
                machine.compare_with_replay()?;
            }
            let batch = machine.take_batch();
            let mut snapshot = None;
            if !batch.is_empty() {
                *reader = None;
                seen.clear();
                store.commit(&batch)?;
                snapshot = Some(store.snapshot()?);
            }
            let mut has_reported = false;
            for output in machine.committed(snapshot) {
                match output {
                    Output::Reply(Ticket::Step, result) => reply = Some(result),
                    Output::JobEnded(job) => {
                        let Some(place) = in_flight.remove(&job) else { continue };
                        let result =
                            JobResult::Failed { message: "it was told to stop".into(), backoff_ms: None };
                        let report = Command::Report { job, worker: Worker::Handler(place), result };
                        machine.submit(report.into(), Ticket::Nobody, clock);
                        has_reported = true;
                    }
                    Output::Run(offer) => {
                        let directory = directory.as_ref().expect("no other job is served");
                        machine.submit(look_up(directory, offer, &limits)?.into(), Ticket::Nobody, clock);
                        has_reported = true;
                    }
                    Output::Reply(Ticket::Nobody, _) | Output::InstanceEnded(_) => {}
                }
            }
            records += batch.records.len();
            if !has_reported && machine.next_work_in(clock) != Some(0) {
                if compares_live && commit > 0 {
                    machine.compare_with_replay()?;
                }
                return Ok(reply);
            }
            let now = Reader::new(store.snapshot()?)?;
            timer_rounds += u32::from(query::first(now.index(), &prefix::runnable())?.is_none());
            if records > RECORDS_UNTIL_IDLE || timer_rounds > TIMER_ROUNDS_UNTIL_IDLE {
                break;
            }
        }
        Err(Stop::Failed(format!(
            "the engine is never idle: it wrote {records} records while the clock stood still. \
             Look for a loop through messages, signals, calls or timers that are due at once"
        )))
    }

    pub fn reader(&mut self) -> Result<&mut Reader, Stop> {
        let Process { reader, store, .. } = self.process();
        Ok(match reader {
            Some(reader) => reader,
            None => reader.insert(Reader::new(store.snapshot()?)?),
        })
    }

    /// How many were ever created.
    pub fn instance_count(&mut self) -> Result<u64, Stop> {
        Ok(self.reader()?.tip()?.counters.instance)
    }

    /// As replaying its records gives it.
    pub fn instance(&mut self, id: InstanceId) -> Result<Option<Rc<Seen>>, Stop> {
        if !self.process().seen.contains_key(&id) {
            let seen = self.reader()?.instance(id, At::Latest)?;
            self.process().seen.insert(id, seen.map(Rc::new));
        }
        Ok(self.process().seen[&id].clone())
    }

    /// The first index row that differs once the index is made anew from the journal, if any does.
    pub fn row_that_rebuilding_changes(&mut self) -> Result<Option<Vec<u8>>, Stop> {
        let path = self.folder.path().join("rebuilt.db");
        let snapshot = self.process().store.snapshot()?;
        let (live, fresh) = (rows(&snapshot)?, Fresh::like(&snapshot, &path)?);
        fresh.copy_records(&snapshot, &mut |_| {})?;
        perdure_recovery::rebuild(snapshot, &fresh, &mut |_| {})?;
        Ok(live.symmetric_difference(&rows(&fresh.snapshot()?)?).next().map(|(key, _)| key.clone()))
    }

    /// Checks that the rows which the live engine wrote are those that replay gives.
    pub fn verify(&mut self) -> Result<(), Stop> {
        match self.reader()?.verify(None)?.problems.first() {
            Some(problem) => Err(Stop::Failed(format!(
                "a fault of the engine's: the store does not verify: {}",
                problem.message
            ))),
            None => Ok(()),
        }
    }
}

type Row = (Vec<u8>, Vec<u8>);

fn rows(snapshot: &Snapshot) -> Result<BTreeSet<Row>, Stop> {
    let mut rows = BTreeSet::new();
    snapshot.scan(&[], &[], &mut |key, value| {
        rows.insert((key.to_vec(), value.to_vec()));
        ControlFlow::Continue(())
    })?;
    Ok(rows)
}

/// The directory's report on one of its jobs.
fn look_up(directory: &FileDirectory, offer: Offer, limits: &Limits) -> Result<Command, Stop> {
    let (place, job) = (offer.place, Job::new(offer));
    let asked = pin!(directory::actors(directory, &job)).poll(&mut Context::from_waker(Waker::noop()));
    let Poll::Ready(actors) = asked else { unreachable!("a file's directory has all in memory") };
    let result = runtime::answer(&job, actors, limits)?;
    Ok(Command::Report { job: place.id, worker: Worker::Handler(place), result })
}
