//! The one thread that changes the store: it gathers whatever waits, commits, and only then lets effects out.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use perdure_graph::{Command, Worker};
use perdure_machine::{Clock, Failure, Machine, Output, Reply};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::handlers::Tasks;
use super::mailbox::{Ask, CAPACITY, Inbox, Notice};
use super::{Config, Handlers, Shared, random_seed};
use crate::{Error, ErrorKind, Result, time};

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

impl<'a> Writer<'a> {
    pub fn open(
        shared: &'a Arc<Shared>,
        inbox: &'a Inbox,
        config: Config,
        handlers: Handlers,
        runtime: Handle,
    ) -> Result<Self> {
        let _span = tracing::info_span!("open", path = %shared.file.path().display()).entered();
        let identity = shared.file.open(config.create)?;
        let began = Instant::now();
        let opening = clock(began);
        let tasks = Tasks::new(handlers, runtime, config.machine.limits);
        let machine =
            Machine::open(shared.file.view()?.snapshot, identity, config.machine, random_seed()?, opening);
        let mut writer = Self {
            shared,
            inbox,
            machine: machine.map_err(|fault| Error::fault(shared.file.path(), fault))?,
            tasks,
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
        Ok(())
    }

    fn clock(&self) -> Clock {
        clock(self.began)
    }

    fn is_idle(&self) -> bool {
        self.machine.running() == 0 && self.machine.next_work_in(self.clock()) != Some(0)
    }

    fn is_done(&self) -> bool {
        self.closes_at.is_some_and(|deadline| self.tasks.len() == 0 || self.began.elapsed() >= deadline)
    }

    fn sleep(&self) {
        let next_work = self.machine.next_work_in(self.clock()).map(Duration::from_millis);
        let deadline = self.closes_at.map(|deadline| deadline.saturating_sub(self.began.elapsed()));
        let sleep = [next_work, deadline].into_iter().flatten().fold(LONGEST_SLEEP, Duration::min);
        if !sleep.is_zero() {
            self.inbox.wait(sleep);
        }
    }

    /// Takes from both channels in turn, so that neither starves the other. Refusals do not fill a batch, so the
    /// rounds are counted too.
    fn gather(&mut self) {
        for _ in 0..CAPACITY {
            let noticed = self.inbox.next_notice().map(|notice| self.heed(notice));
            let asked = self.inbox.next_ask().map(|ask| match ask {
                Ask::Request(request, reply) => self.machine.submit(request, Some(reply), clock(self.began)),
                Ask::Idle(reply) => {
                    self.idle_waiters.retain(|waiter| !waiter.is_closed());
                    self.idle_waiters.push(reply);
                }
            });
            if noticed.or(asked).is_none() || self.machine.is_batch_full() {
                break;
            }
        }
    }

    fn heed(&mut self, notice: Notice) {
        match notice {
            Notice::Report(place, result) => {
                self.tasks.finished(place.id);
                let report = Command::Report { job: place.id, worker: Worker::Handler(place), result };
                self.machine.submit(report.into(), None, self.clock());
            }
            Notice::Shutdown => self.close_within(self.shutdown_deadline),
            Notice::Stop => self.close_within(Duration::ZERO),
        }
    }

    fn close_within(&mut self, grace: Duration) {
        self.machine.stop_serving();
        let deadline = self.began.elapsed().saturating_add(grace);
        self.closes_at = Some(self.closes_at.map_or(deadline, |earlier| earlier.min(deadline)));
    }

    fn commit(&mut self) -> Result<()> {
        let file = &self.shared.file;
        let batch = self.machine.take_batch();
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
        let path = self.shared.file.path();
        let reply = reply.map_err(|failure| match failure {
            Failure::Refused(refusal) => Error::refused(refusal),
            Failure::Fault(fault) => Error::fault(path, fault),
            Failure::Internal(cause) => Error::new(ErrorKind::Internal, cause),
        });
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
            recovered.map_err(|fault| Error::fault(file.path(), fault))
        });
        if let Err(cause) = &reopened {
            file.give_up(cause.clone());
        }
        // The commit may have ended instances after all.
        self.shared.endings.wake_all();
        reopened
    }

    /// While there is no store, callers are told why. Handlers' reports are kept for when it is back.
    fn refuse_for_a_while(&mut self, cause: &Error, reports: &mut Vec<Notice>) {
        let began = Instant::now();
        while let Some(left) = REOPEN_PAUSE.checked_sub(began.elapsed()).filter(|_| self.closes_at.is_none())
        {
            self.inbox.wait(left);
            if let Some(ask) = self.inbox.next_ask() {
                ask.refuse(cause.clone());
            }
            match self.inbox.next_notice() {
                Some(report @ Notice::Report(..)) => reports.push(report),
                Some(closing) => self.heed(closing),
                None => {}
            }
        }
    }
}
