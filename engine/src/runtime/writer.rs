//! The one thread that changes the store: it gathers whatever waits, commits, and only then lets effects out.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use perdure_graph::{Command, Worker};
use perdure_journal::Position;
use perdure_machine::{Clock, Failure, Machine, Output, Reply};
use perdure_recovery::Reader;
use perdure_store::Batch;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::handlers::Tasks;
use super::listeners::Listeners;
use super::mailbox::{Ask, CAPACITY, Cue, Inbox};
use super::{Config, Handlers, Shared, random_seed};
use crate::{Engine, Error, ErrorKind, Result, time};

/// A sleep follows the monotonic clock, so this is how late a change of the wall clock can be noticed.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
/// A model that loops through a timer of no length always has work due, and must not keep its store from opening.
const LONGEST_CATCH_UP: Duration = Duration::from_secs(10);
/// Between tries at a disk that keeps failing.
const REOPEN_PAUSE: Duration = Duration::from_secs(1);

/// Who waits for a reply. Nobody waits for that to a handler's report.
type Ticket = Option<oneshot::Sender<Result<Reply>>>;

pub(super) struct Writer<'a> {
    shared: &'a Arc<Shared>,
    inbox: &'a Inbox,
    machine: Machine<Ticket>,
    tasks: Tasks,
    /// None if there are none, so that they cost nothing.
    listeners: Option<Listeners>,
    began: Instant,
    concurrency: usize,
    shutdown_deadline: Duration,
    /// Set once it is closing: how long after `began` handlers may go on.
    closes_at: Option<Duration>,
    idle_waiters: Vec<oneshot::Sender<Result<()>>>,
    /// Set from a failed commit until the next that succeeds.
    is_failing: bool,
}

fn clock(began: Instant) -> Clock {
    let monotonic_ms = i64::try_from(began.elapsed().as_millis()).unwrap_or(i64::MAX);
    Clock { wall_ms: time::wall_ms(SystemTime::now()), monotonic_ms }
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
        let tasks = Tasks::new(handlers, runtime, config.machine.limits);
        let mut listeners = None;
        if !config.listeners.is_empty() {
            let stored = shared.file.listeners()?;
            listeners =
                Some(Listeners::new(config.listeners, stored, last_position(shared)?, engine, shared));
        }
        let machine =
            Machine::open(shared.file.view()?.snapshot, identity, config.machine, random_seed()?, opening);
        let mut writer = Self {
            shared,
            inbox,
            machine: machine.map_err(|failure| Error::failure(shared.file.path(), failure))?,
            tasks,
            listeners,
            began,
            concurrency: config.concurrency,
            shutdown_deadline: config.shutdown_deadline,
            closes_at: None,
            idle_waiters: Vec::new(),
            is_failing: false,
        };
        // The clock stands still meanwhile, so that a fast cycle does not keep adding to what is due.
        loop {
            writer.machine.work(opening);
            writer.commit()?;
            if writer.machine.next_work_in(opening) != Some(0) || began.elapsed() > LONGEST_CATCH_UP {
                return Ok(writer);
            }
        }
    }

    pub fn run(mut self) -> Result<()> {
        for job_type in self.tasks.handlers.types() {
            self.machine.serve(job_type, self.concurrency);
        }
        if let Some(listeners) = &mut self.listeners {
            listeners.start(&self.tasks.runtime);
        }
        while !self.is_done() {
            self.sleep();
            self.gather();
            self.machine.work(self.clock());
            if let Err(error) = self.commit() {
                self.recover(error)?;
            }
            if !self.idle_waiters.is_empty() && self.is_idle() {
                self.idle_waiters.drain(..).for_each(|waiter| drop(waiter.send(Ok(()))));
            }
        }
        if self.tasks.len() > 0 {
            tracing::warn!(handlers = self.tasks.len(), "closing with handlers still running");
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

    fn is_idle(&self) -> bool {
        self.machine.running() == 0 && self.machine.next_work_in(self.clock()) != Some(0)
    }

    fn is_done(&self) -> bool {
        let is_quiet =
            || self.tasks.len() == 0 && self.listeners.as_ref().is_none_or(Listeners::have_caught_up);
        self.closes_at.is_some_and(|deadline| is_quiet() || self.began.elapsed() >= deadline)
    }

    fn sleep(&self) {
        let next_work = self.machine.next_work_in(self.clock()).map(Duration::from_millis);
        let deadline = self.closes_at.map(|deadline| deadline.saturating_sub(self.began.elapsed()));
        let save = self.listeners.as_ref().and_then(Listeners::next_save_in);
        let sleep = [next_work, deadline, save].into_iter().flatten().fold(LONGEST_SLEEP, Duration::min);
        if !sleep.is_zero() {
            self.inbox.wait(sleep);
        }
    }

    /// Takes from both channels in turn, so that neither starves the other. Refusals do not fill a batch, so the
    /// rounds are counted too.
    fn gather(&mut self) {
        for _ in 0..CAPACITY {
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
                self.tasks.finished(place.id);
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

    fn commit(&mut self) -> Result<()> {
        let file = &self.shared.file;
        let mut batch = self.machine.take_batch();
        if let Some(listeners) = &mut self.listeners
            && (!batch.is_empty() || listeners.next_save_in() == Some(Duration::ZERO))
        {
            batch.listeners = listeners.take_changes();
        }
        let mut snapshot = None;
        if !batch.is_empty() {
            let _span =
                tracing::debug_span!("commit", records = batch.records.len(), rows = batch.rows.len())
                    .entered();
            let committed = file.commit(&batch);
            committed.map_err(|cause| {
                Error::outcome_unknown(file.path(), format_args!("a commit failed: {cause}"))
            })?;
            snapshot =
                Some(file.view().map_err(|cause| Error::outcome_unknown(file.path(), cause))?.snapshot);
            self.is_failing = false;
            if let (Some(listeners), Some((position, _))) = (&self.listeners, batch.records.last()) {
                listeners.committed(*position);
            }
        }
        for output in self.machine.committed(snapshot) {
            match output {
                Output::Reply(ticket, reply) => self.reply(ticket, reply),
                Output::Run(offer) => self.tasks.spawn(offer, self.shared),
                Output::JobEnded(job) => self.tasks.cancel(job),
                Output::InstanceEnded(instance) => self.shared.endings.wake(instance),
            }
        }
        Ok(())
    }

    fn reply(&self, ticket: Ticket, reply: Result<Reply, Failure>) {
        let reply = reply.map_err(|failure| Error::failure(self.shared.file.path(), failure));
        match (ticket, reply) {
            (Some(caller), reply) => drop(caller.send(reply)),
            (None, Err(error)) => tracing::info!(kind = ?error.kind(), "a handler's report was not taken"),
            (None, Ok(_)) => {}
        }
    }

    /// A failed commit may be on disk or not, and only opening the file anew can tell.
    fn recover(&mut self, unknown: Error) -> Result<()> {
        tracing::error!(error = %unknown, "opening the store again");
        let callers = self.machine.failed();
        let mut reopened = self.reopen();
        // Only now, so that a caller who looks at once finds the store open.
        callers.into_iter().flatten().for_each(|caller| drop(caller.send(Err(unknown.clone()))));
        self.idle_waiters.drain(..).for_each(|waiter| drop(waiter.send(Err(unknown.clone()))));

        let mut reports = Vec::new();
        if std::mem::replace(&mut self.is_failing, true) && reopened.is_ok() {
            // The machine's own work would otherwise fail again at once, and spin.
            self.inbox.wait(REOPEN_PAUSE);
        }
        while let Err(cause) = reopened {
            self.refuse_for_a_while(&cause, &mut reports);
            if self.closes_at.is_some() {
                return Err(cause);
            }
            reopened = self.reopen();
        }
        reports.into_iter().for_each(|report| self.heed(report));
        if self.closes_at.is_some() { Err(unknown) } else { Ok(()) }
    }

    fn reopen(&mut self) -> Result<()> {
        let file = &self.shared.file;
        file.give_up(Error::at(
            file.path(),
            ErrorKind::Io,
            "a commit failed, and the store is being opened again",
        ));
        let reopened = file.open(false).and_then(|_| {
            let recovered = self.machine.recover(file.view()?.snapshot, clock(self.began));
            recovered.map_err(|fault| Error::fault(file.path(), fault))?;
            if let Some(listeners) = &mut self.listeners {
                listeners.reopened(last_position(self.shared)?);
            }
            Ok(())
        });
        if let Err(cause) = &reopened {
            file.give_up(cause.clone());
        }
        // The commit may have ended instances after all.
        self.shared.endings.wake_all();
        reopened
    }

    /// While there is no store, callers are told why. Handlers' reports are kept for when it is back.
    fn refuse_for_a_while(&mut self, cause: &Error, reports: &mut Vec<Cue>) {
        let began = Instant::now();
        while let Some(left) = REOPEN_PAUSE.checked_sub(began.elapsed()).filter(|_| self.closes_at.is_none())
        {
            self.inbox.wait(left);
            if let Some(ask) = self.inbox.next_ask() {
                ask.refuse(cause.clone());
            }
            match self.inbox.next_cue() {
                Some(report @ Cue::Report(..)) => reports.push(report),
                Some(other) => self.heed(other),
                None => {}
            }
        }
    }
}
