//! The thread-free core: commands into batches, the cache of graphs, and effects held until the commit.
//!
//! A driver goes round one loop: [`submit`](Machine::submit) whatever is waiting, let the machine
//! [`work`](Machine::work), [`take_batch`](Machine::take_batch), commit that, and say
//! [`committed`](Machine::committed) or [`failed`](Machine::failed). It owns the store, and brings the time and
//! the seed of all randomness.

mod cache;
mod clock;
mod decide;
mod dispatch;
mod doubt;
mod layer;
mod news;
mod overlay;
mod retention;
mod trouble;
mod unsaved;
mod view;
mod work;

use std::sync::Arc;

use perdure_graph::index::{Place, prefix, query};
use perdure_graph::{
    Command, Fault, Hooks, Limits, Offer, Random, Refusal, Request, Setup, Workbench, Worker, prefetch,
};
use perdure_journal::{Answer, InstanceId, Position, Text, Time, Tip, WorkId};
use perdure_recovery::{fault_of, rows};
use perdure_store::{Batch, Identity, Snapshot};

pub use clock::Clock;
use clock::Timekeeper;
use dispatch::Dispatch;
use doubt::Doubt;
pub use news::News;
use retention::Retention;
use trouble::Troubles;
use unsaved::Unsaved;
use view::Staged;

/// Past these a larger batch saves no time, and only makes its first caller wait.
const COMMANDS_PER_BATCH: usize = 4096;
const BYTES_PER_BATCH: usize = 8 << 20;

#[derive(Clone)]
pub struct Settings {
    pub limits: Limits,
    /// Half for states, and half for templates. What the last batch has touched stays, whatever its size.
    pub cache_bytes: usize,
    pub hooks: Option<Arc<dyn Hooks>>,
    /// Goes on, on record, although the store remembers hooks that are not given.
    pub without_hooks: bool,
    /// How long ended instances are kept. None is for ever.
    pub retention_ms: Option<u64>,
    /// In bytes. The driver, who has the file, measures it and calls `set_exceeded_size`.
    pub max_size: Option<u64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            limits: Limits::default(),
            cache_bytes: 32 << 20,
            hooks: None,
            without_hooks: false,
            retention_ms: None,
            max_size: None,
        }
    }
}

/// What a commit releases.
#[derive(Debug)]
pub enum Output<T> {
    Reply(T, Result<Reply, Failure>),
    /// For a handler, which keeps its slot until it reports.
    Run(Offer),
    /// Its handler is still running, and may stop.
    JobEnded(WorkId),
    InstanceEnded(InstanceId),
}

#[derive(Debug)]
pub struct Reply {
    pub answer: Answer,
    pub offers: Vec<Offer>,
}

/// Why a command had no effect.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Fault(#[from] Fault),
    #[error("{0}")]
    Internal(String),
}

/// `T` is the caller's ticket for a reply.
pub struct Machine<T> {
    setup: Setup,
    bench: Workbench,
    random: Random,
    view: Staged,
    /// With the staged records.
    tip: Tip,
    timekeeper: Timekeeper,
    retention: Option<Retention>,
    troubles: Troubles,
    unsaved: Unsaved,
    held: Vec<Output<T>>,
    /// Those of the batch that has been taken.
    taken: Vec<Output<T>>,
    news: News,
    /// That of the batch that was taken last.
    pub taken_news: News,
    doubt: Doubt,
    /// The runnable instance whose turn it was last.
    last_continued: InstanceId,
}

impl<T> Machine<T> {
    /// Replays nothing. The non-idempotent jobs that were in flight are interrupted in the first batch.
    pub fn open(
        snapshot: Snapshot,
        identity: Identity,
        settings: Settings,
        seed: [u8; 32],
        clock: Clock,
    ) -> Result<Self, Failure> {
        let backup = snapshot.backup().map_err(fault_of)?;
        let view = Staged::new(snapshot, settings.cache_bytes);
        let tip = rows::tip(&view.overlay)?;
        let mut machine = Self {
            setup: Setup { limits: settings.limits, hooks: settings.hooks, secret: identity.secret },
            bench: Workbench::default(),
            random: Random::new(seed),
            view,
            tip,
            timekeeper: Timekeeper::new(&tip, clock),
            retention: settings.retention_ms.map(|age_ms| Retention { age_ms, next_ms: 0 }),
            troubles: Troubles::default(),
            unsaved: Unsaved::default(),
            held: Vec::new(),
            taken: Vec::new(),
            news: News::default(),
            taken_news: News::default(),
            doubt: Doubt::new(backup),
            last_continued: 0,
        };
        let time = machine.tick(clock);
        if let Some(backup) = backup {
            machine.restore(backup, time)?;
        }
        machine.execute(Command::CompareHooks { may_bypass: settings.without_hooks }.into(), time)?;
        machine.interrupt_orphans("the engine stopped while its handler was running", clock)?;
        Ok(machine)
    }

    /// While the store is past this `max_size`, new work is refused.
    pub fn set_exceeded_size(&mut self, max_size: Option<u64>) {
        self.view.exceeded_size = max_size;
    }

    /// Says that the process has a handler for a job type or, with none, one for all other types.
    pub fn serve(&mut self, job_type: Option<Text>, most_at_once: usize) {
        self.view.dispatch.serve(job_type, most_at_once, false);
    }

    /// As [`Self::serve`], but other jobs of the type than those of pipelines' steps stay on offer.
    pub fn serve_steps(&mut self, job_type: Text, most_at_once: usize) {
        self.view.dispatch.serve(Some(job_type), most_at_once, true);
    }

    /// Hands out no more jobs. Those that are running can still report.
    pub fn stop_serving(&mut self) {
        self.view.dispatch.stop_serving();
    }

    /// A handler's report frees its job's slot, whatever comes of it.
    pub fn submit(&mut self, request: Request, ticket: T, clock: Clock) {
        let time = self.tick(clock);
        let reply = match request.command {
            Command::Report { job, worker: Worker::Handler(place), .. } => {
                self.report_and_keep(Place { id: job, ..place }, request, time)
            }
            Command::HandOut(place) => self
                .hand_out(place, false, time)
                .map(|offer| Reply { answer: Answer::Done, offers: vec![offer] }),
            _ => self.execute(request, time),
        };
        self.held.push(Output::Reply(ticket, reply));
    }

    /// A handler begins this very job, whose offer comes in the reply.
    pub fn take(&mut self, place: Place, ticket: T, clock: Clock) {
        self.submit(Command::HandOut(place).into(), ticket, clock);
    }

    /// Changes nothing. See [`prefetch`].
    pub fn expect_reports(&self, jobs: impl Iterator<Item = Place>) {
        let instances =
            jobs.filter(|job| self.is_running(job.id)).filter_map(|job| self.view.peek(job.instance));
        prefetch(&instances.collect::<Vec<_>>());
    }

    pub fn is_running(&self, job: WorkId) -> bool {
        self.view.dispatch.is_running(job)
    }

    pub fn running(&self) -> usize {
        self.view.dispatch.running()
    }

    pub fn is_batch_full(&self) -> bool {
        self.held.len() >= COMMANDS_PER_BATCH || self.view.overlay.staged_bytes() >= BYTES_PER_BATCH
    }

    /// A file that has failed a read is of no more use. A commit then fails too, and has the driver open it anew.
    pub fn has_changes(&self) -> bool {
        let overlay = &self.view.overlay;
        overlay.staged_bytes() > 0 || overlay.committed().is_some_and(Snapshot::has_failed)
    }

    /// Has the next batch write how far named listeners have come. None forgets one.
    pub fn move_listeners(&mut self, positions: Vec<(String, Option<Position>)>) {
        self.view.overlay.listeners.extend(positions);
    }

    /// `committed` or `failed` must follow before another is taken, even if it is empty. Meanwhile the machine
    /// may go on with the next batch, which rests on this one and fails with it.
    pub fn take_batch(&mut self) -> Arc<Batch> {
        self.doubt.take_batch(self.tip.position);
        self.taken.append(&mut self.held);
        self.taken_news = std::mem::take(&mut self.news);
        self.view.dispatch.take_batch();
        self.unsaved.take_batch();
        if self.has_changes() {
            self.view.overlay.put(rows::tip_row(&self.tip));
        }
        self.view.overlay.take_batch()
    }

    /// Takes a fresh snapshot, or none if the batch was empty.
    pub fn committed(&mut self, snapshot: Option<Snapshot>) -> Vec<Output<T>> {
        self.doubt.committed();
        self.view.committed(snapshot);
        self.unsaved.committed();
        std::mem::take(&mut self.taken)
    }

    /// Gives the tickets whose outcome is unknown. Until `recover`, the machine does no work.
    pub fn failed(&mut self) -> Vec<T> {
        self.view.failed();
        self.news = News::default();
        for output in &self.taken {
            if let Output::JobEnded(job) = output {
                self.doubt.may_have_ended(*job);
            }
        }
        let tickets = self.taken.drain(..).chain(self.held.drain(..)).filter_map(|output| match output {
            Output::Reply(ticket, _) => Some(ticket),
            _ => None,
        });
        tickets.collect()
    }

    /// Goes on from the store as it was opened again. Handlers that are still running are not interrupted.
    pub fn recover(&mut self, snapshot: Snapshot, clock: Clock) -> Result<(), Fault> {
        let backup = snapshot.backup().map_err(fault_of)?;
        self.view.committed(Some(snapshot));
        self.troubles = Troubles::default();
        let recovered = rows::tip(&self.view.overlay).and_then(|tip| {
            self.doubt.recovered(backup, tip.position)?;
            self.tip = tip;
            let time = self.tick(clock);
            self.repeat_unsaved(time);
            self.interrupt_orphans("a commit failed while it was with its handler", clock)
        });
        recovered.inspect_err(|_| self.view.failed())?;
        let untold = self.doubt.ended_jobs().filter(|job| self.view.dispatch.is_running(*job));
        self.held.extend(untold.map(Output::JobEnded));
        Ok(())
    }

    pub fn time(&self, clock: Clock) -> Time {
        self.timekeeper.time(clock)
    }

    /// Replays each cached state from its stream's first record, and names the first that differs. For tests.
    pub fn compare_with_replay(&mut self) -> Result<(), Fault> {
        self.view.compare_with_replay()
    }

    /// All in the first batch, so that the store is never on record as restored with a job still on offer.
    fn restore(&mut self, backup: Position, time: Time) -> Result<(), Failure> {
        let before = self.tip.position;
        self.execute(Command::Restore(backup).into(), time)?;
        if self.tip.position > before {
            for prefix in query::job_prefixes(&self.view.overlay)? {
                for row in query::all(&self.view.overlay, &prefix)? {
                    // An instance that cannot be read runs no job either.
                    if let Err(failure) =
                        self.execute(Command::InterruptRestored(row.to_place()).into(), time)
                    {
                        tracing::error!(instance = row.to_place().instance, %failure, "its job could not be marked interrupted");
                    }
                }
            }
        }
        Ok(())
    }

    fn interrupt_orphans(&mut self, cause: &str, clock: Clock) -> Result<(), Fault> {
        let in_flight = query::all(&self.view.overlay, &prefix::jobs_in_flight())?;
        let time = self.tick(clock);
        for place in in_flight.iter().map(|row| row.to_place()) {
            if !self.is_running(place.id) {
                self.interrupt(place, cause, time);
            }
        }
        Ok(())
    }
}
