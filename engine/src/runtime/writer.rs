//! The one thread that changes the store: it gathers whatever waits, commits, and only then lets effects out.

mod reopen;

use std::sync::Arc;
use std::time::{Duration, Instant};

use perdure_graph::{Command, Worker};
use perdure_journal::Position;
use perdure_machine::{Clock, Failure, Machine, Output, Reply};
use perdure_recovery::Reader;
use perdure_store::{Batch, Identity, Snapshot};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::committer::{self, Committer};
use super::gauge::Gauge;
use super::listeners::Listeners;
use super::mailbox::{Ask, Cue, Inbox};
use super::supervisor::{Order, Supervisor};
use super::{Config, Handlers, Shared, random_seed};
use crate::{Engine, Error, Result, time};

/// A sleep follows the monotonic clock, so this is how late a change of the wall clock can be noticed.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
/// A model that loops through a timer of no length always has work due, and must not keep its store from opening.
const LONGEST_CATCH_UP: Duration = Duration::from_secs(10);
/// A smaller batch is committed in place: the engine is not busy, and its callers would feel two changes of thread.
const OVERLAPPED_RECORDS: usize = 32;
/// From each channel. Their jobs are then handed out while their instances are still in the processor's cache, and a
/// commit begins while there is more to decide.
const GATHERED_AT_ONCE: usize = 64;
/// Falling asleep and being woken would take about as long as such a handler does.
const QUICK_HANDLER: Duration = Duration::from_micros(150);

/// Who waits for a reply. Nobody waits for that to a handler's report.
type Ticket = Option<oneshot::Sender<Result<Reply>>>;

pub(super) struct Writer<'a> {
    shared: &'a Arc<Shared>,
    inbox: &'a Inbox,
    identity: Identity,
    machine: Machine<Ticket>,
    supervisor: Supervisor,
    /// Started by the first large batch.
    committer: Option<Committer>,
    gauge: Option<Gauge>,
    runtime: Handle,
    /// None if there are none, so that they cost nothing.
    listeners: Option<Listeners>,
    began: Instant,
    batch_taken: Instant,
    concurrency: usize,
    pause_between_commits: Duration,
    /// How long after `began` the next commit may be.
    paused_until: Duration,
    shutdown_deadline: Duration,
    /// Set once it is closing: how long after `began` handlers may go on.
    closes_at: Option<Duration>,
    idle_waiters: Vec<oneshot::Sender<Result<()>>>,
    has_just_handed_out: bool,
    /// Set from a failed commit until the next that succeeds.
    is_failing: bool,
}

fn clock(began: Instant) -> Clock {
    time::clocks(began)
}

fn last_position(shared: &Shared) -> Result<Position> {
    let tip = Reader::new(shared.file.view()?.snapshot).and_then(|mut reader| reader.tip());
    Ok(tip.map_err(|fault| Error::fault(shared.file.path(), fault))?.position)
}

impl<'a> Writer<'a> {
    pub fn open(
        shared: &'a Arc<Shared>,
        inbox: &'a Inbox,
        config: Config,
        handlers: Handlers,
        runtime: Handle,
        engine: &Engine,
    ) -> Result<Self> {
        let _span = tracing::info_span!("open", path = %shared.file.path().display()).entered();
        let identity = shared.file.open(config.create)?;
        let began = Instant::now();
        let opening = clock(began);
        let supervisor = Supervisor::start(handlers, &runtime, config.machine.limits, Arc::clone(shared));
        let snapshot = shared.file.view()?.snapshot;
        let gauge =
            config.machine.max_size.map(|max_size| Gauge::new(max_size, shared.file.length(), &snapshot));
        let mut listeners = None;
        if !config.listeners.is_empty() {
            let stored = shared.file.listeners()?;
            listeners =
                Some(Listeners::new(config.listeners, stored, last_position(shared)?, engine, shared));
        }
        let machine = Machine::open(snapshot, identity, config.machine, random_seed()?, opening);
        let mut writer = Self {
            shared,
            inbox,
            identity,
            machine: machine.map_err(|failure| Error::failure(shared.file.path(), failure))?,
            supervisor,
            committer: None,
            gauge,
            runtime,
            listeners,
            began,
            batch_taken: began,
            concurrency: config.concurrency,
            pause_between_commits: config.profile.pause_between_commits(),
            paused_until: Duration::ZERO,
            shutdown_deadline: config.shutdown_deadline,
            closes_at: None,
            idle_waiters: Vec::new(),
            has_just_handed_out: false,
            is_failing: false,
        };
        writer.machine.set_exceeded_size(writer.gauge.as_ref().and_then(Gauge::exceeded));
        // The clock stands still meanwhile, so that a fast cycle does not keep adding to what is due.
        loop {
            writer.machine.work(opening);
            writer.flush()?;
            if writer.machine.next_work_in(opening) != Some(0) || began.elapsed() > LONGEST_CATCH_UP {
                return Ok(writer);
            }
        }
    }

    pub fn run(mut self) -> Result<()> {
        let handlers = self.supervisor.handlers();
        for job_type in handlers.types() {
            match job_type {
                Some(body) if handlers.serve_only_steps(&body) => {
                    self.machine.serve_steps(body, self.concurrency)
                }
                _ => self.machine.serve(job_type, self.concurrency),
            }
        }
        if let Some(listeners) = &mut self.listeners {
            listeners.start(&self.runtime);
        }
        while !self.is_done() {
            if let Err(error) = self.round() {
                self.recover(error)?;
            }
            if !self.idle_waiters.is_empty() && self.is_idle() {
                self.idle_waiters.drain(..).for_each(|waiter| drop(waiter.send(Ok(()))));
            }
        }
        if self.machine.running() > 0 {
            tracing::warn!(handlers = self.machine.running(), "closing with handlers still running");
        }
        self.stop_listeners();
        Ok(())
    }

    /// Should their positions not be saved, they hear some notices again, and miss none.
    fn stop_listeners(&mut self) {
        let Some(mut listeners) = self.listeners.take() else { return };
        if !listeners.have_caught_up() {
            tracing::warn!("closing with listeners still behind");
        }
        let batch = Batch { listeners: listeners.take_changes(), ..Batch::default() };
        if !batch.is_empty()
            && let Err(error) = self.shared.file.commit(&batch)
        {
            tracing::warn!(%error, "the positions of the named listeners could not be saved");
        }
    }

    fn clock(&self) -> Clock {
        clock(self.began)
    }

    fn is_committing(&self) -> bool {
        self.committer.as_ref().is_some_and(Committer::is_busy)
    }

    fn is_idle(&self) -> bool {
        !self.is_committing()
            && self.machine.running() == 0
            && self.machine.next_work_in(self.clock()) != Some(0)
    }

    fn is_done(&self) -> bool {
        let is_quiet =
            || self.machine.running() == 0 && self.listeners.as_ref().is_none_or(Listeners::have_caught_up);
        !self.is_committing()
            && self.closes_at.is_some_and(|deadline| is_quiet() || self.began.elapsed() >= deadline)
    }

    fn sleep(&self) {
        let next_work = self.machine.next_work_in(self.clock()).map(Duration::from_millis);
        let deadline = self.closes_at.map(|deadline| deadline.saturating_sub(self.began.elapsed()));
        let save = self.listeners.as_ref().and_then(Listeners::next_save_in);
        let sleep = [next_work, deadline, save].into_iter().flatten().fold(LONGEST_SLEEP, Duration::min);
        if !sleep.is_zero() {
            if self.has_just_handed_out {
                self.inbox.watch(QUICK_HANDLER);
            }
            self.inbox.wait(sleep);
        }
    }

    fn pause_left(&self) -> Option<Duration> {
        let may_wait =
            self.machine.has_changes() && !self.machine.is_batch_full() && self.closes_at.is_none();
        self.paused_until.checked_sub(self.began.elapsed()).filter(|_| may_wait)
    }

    /// Takes from both channels in turn, so that neither starves the other.
    fn gather(&mut self) {
        self.machine.expect_reports(self.inbox.look_ahead(GATHERED_AT_ONCE).iter().filter_map(Cue::job));
        for _ in 0..GATHERED_AT_ONCE {
            let cued = self.inbox.next_cue().map(|cue| self.heed(cue));
            let asked = self.inbox.next_ask().map(|ask| match ask {
                Ask::Request(request, reply) => self.machine.submit(request, Some(reply), clock(self.began)),
                Ask::Idle(reply) => {
                    self.idle_waiters.retain(|waiter| !waiter.is_closed());
                    self.idle_waiters.push(reply);
                }
            });
            if cued.or(asked).is_none() || self.machine.is_batch_full() {
                break;
            }
        }
    }

    fn heed(&mut self, cue: Cue) {
        match cue {
            Cue::Report(place, result) => {
                let report = Command::Report { job: place.id, worker: Worker::Handler(place), result };
                self.machine.submit(report.into(), None, self.clock());
            }
            Cue::Listened => self.listeners.iter_mut().for_each(Listeners::moved),
            Cue::Shutdown => self.close_within(self.shutdown_deadline),
            Cue::Stop => self.close_within(Duration::ZERO),
        }
    }

    fn close_within(&mut self, grace: Duration) {
        self.machine.stop_serving();
        self.listeners.iter().for_each(Listeners::closing);
        let deadline = self.began.elapsed().saturating_add(grace);
        self.closes_at = Some(self.closes_at.map_or(deadline, |earlier| earlier.min(deadline)));
    }

    /// Decides whatever comes while a commit is under way, then begins the next.
    fn round(&mut self) -> Result<()> {
        if !self.is_committing() {
            self.sleep();
        }
        loop {
            self.gather();
            self.machine.work(self.clock());
            match self.committer.as_ref().filter(|committer| committer.is_busy()) {
                Some(committer) if committer.outcomes.is_empty() && !self.machine.is_batch_full() => {
                    self.inbox.wait_with(&committer.outcomes)
                }
                None if let Some(left) = self.pause_left() => self.inbox.wait(left),
                _ => break,
            }
        }
        let batch = self.next_batch()?;
        // When it closes, nothing may be left under way. Nor can the next commit follow at once, if there is a pause.
        let is_in_place = self.closes_at.is_some() || !self.pause_between_commits.is_zero();
        if batch.records.len() < OVERLAPPED_RECORDS || is_in_place {
            return self.commit(&batch);
        }
        if self.committer.is_none() {
            self.committer = Committer::start(&self.shared.file)
                .inspect_err(|error| tracing::warn!(%error, "committing in place"))
                .ok();
        }
        match &mut self.committer {
            Some(committer) => committer.begin(batch),
            None => self.commit(&batch)?,
        }
        Ok(())
    }

    /// Puts all that has been decided on disk.
    fn flush(&mut self) -> Result<()> {
        let batch = self.next_batch()?;
        self.commit(&batch)
    }

    /// Once the one before it is on disk.
    fn next_batch(&mut self) -> Result<Arc<Batch>> {
        if let Some((batch, snapshot)) = self.committer.as_mut().map(Committer::finish).transpose()?.flatten()
        {
            self.release(&batch, Some(snapshot));
        }
        if let Some(listeners) = &mut self.listeners
            && (self.machine.has_changes() || listeners.next_save_in() == Some(Duration::ZERO))
        {
            self.machine.move_listeners(listeners.take_changes());
        }
        self.batch_taken = Instant::now();
        Ok(self.machine.take_batch())
    }

    fn commit(&mut self, batch: &Batch) -> Result<()> {
        let snapshot =
            (!batch.is_empty()).then(|| committer::commit(&self.shared.file, batch)).transpose()?;
        self.release(batch, snapshot);
        Ok(())
    }

    /// Lets out the effects of the batch that has just been committed.
    fn release(&mut self, batch: &Batch, snapshot: Option<Snapshot>) {
        if snapshot.is_some() {
            self.is_failing = false;
            self.paused_until = self.began.elapsed() + self.pause_between_commits;
        }
        if let (Some(listeners), Some((position, _))) = (&self.listeners, batch.records.last()) {
            listeners.committed(*position);
        }
        if let (Some(gauge), Some(snapshot)) = (&mut self.gauge, &snapshot) {
            gauge.count(batch, snapshot);
            self.machine.set_exceeded_size(gauge.exceeded());
        }
        let mut orders = Vec::new();
        for output in self.machine.committed(snapshot) {
            match output {
                Output::Reply(ticket, reply) => self.reply(ticket, reply),
                Output::Run(offer) => orders.push(Order::Run(offer)),
                Output::JobEnded(job) => orders.push(Order::Cancel(job)),
                Output::InstanceEnded(instance) => self.shared.endings.wake(instance),
            }
        }
        self.has_just_handed_out = !orders.is_empty();
        self.supervisor.order(orders);
        self.shared.activity.committed(
            batch.records.len(),
            self.batch_taken.elapsed(),
            &self.machine.taken_news,
        );
    }

    fn reply(&self, ticket: Ticket, reply: Result<Reply, Failure>) {
        let reply = reply.map_err(|failure| Error::failure(self.shared.file.path(), failure));
        match (ticket, reply) {
            (Some(caller), reply) => drop(caller.send(reply)),
            (None, Err(error)) => tracing::info!(kind = ?error.kind(), "a handler's report was not taken"),
            (None, Ok(_)) => {}
        }
    }
}
