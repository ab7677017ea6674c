//! One command: deciding it, sealing its records, and undoing it if deciding fails.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use perdure_graph::index::{Place, Row};
use perdure_graph::{
    Change, Command, Decided, Effect, JobResult, Offer, Origin, ReasonFor, Refusal, Request, Turn, Worker,
};
use perdure_journal::{Header, InstanceId, Link, Nonce, RefusalKind, Stream, Time, WorkId};
use perdure_recovery::{Source, rows};

use crate::{Failure, Machine, Output, Reply};

impl<T> Machine<T> {
    /// A panic costs the command, and halts one instance.
    pub(crate) fn execute(&mut self, request: Request, time: Time) -> Result<Reply, Failure> {
        let mut suspects = Vec::new();
        let reply = self.attempt(request, time, &mut suspects);
        if let Err(Failure::Internal(cause)) = &reply {
            let halted = suspects.into_iter().find(|&instance| {
                let (halt, before) =
                    (Command::Halt { instance, cause: cause.as_str().into() }, self.tip.position);
                self.attempt(halt.into(), time, &mut Vec::new()).is_ok() && self.tip.position > before
            });
            tracing::error!(halted, "deciding a command panicked, and it was undone");
        }
        reply
    }

    /// Executes what would come up again at once if it failed, for the sake of `stream`.
    pub(crate) fn execute_own(
        &mut self,
        stream: Stream,
        request: Request,
        time: Time,
    ) -> Result<Reply, Failure> {
        let (strikes, before) = (self.troubles.strikes(stream), self.tip.position);
        let reply = self.execute(request, time);
        match &reply {
            Ok(_) | Err(Failure::Refused(_)) => {}
            Err(Failure::Internal(_)) if self.tip.position > before => {
                self.troubles.strike(stream, strikes, "deciding keeps panicking");
            }
            Err(Failure::Internal(_)) => {
                self.troubles.set_aside(stream, "deciding panics, and nothing can be halted")
            }
            Err(Failure::Fault(fault)) => self.troubles.set_aside(stream, &fault.to_string()),
        }
        reply
    }

    pub(crate) fn hand_out(&mut self, place: Place, only_step: bool, time: Time) -> Result<Offer, Failure> {
        if self.is_running(place.id) {
            return Err(Refusal::conflict(format!("job {} is with a handler already", place.id)).into());
        }
        let offer = match if only_step { None } else { self.view.offer_without_a_turn(place) } {
            None => {
                let command = if only_step { Command::HandOutStep(place) } else { Command::HandOut(place) };
                self.execute_own(Stream::Instance(place.instance), command.into(), time)?.offers.pop()
            }
            offer => offer,
        };
        let offer = offer.ok_or_else(|| Refusal::conflict(format!("job {} is not on offer", place.id)))?;
        self.view.dispatch.begin(place.id, offer.job_type.clone(), offer.idempotent);
        Ok(offer)
    }

    /// A handler's report. Its job must not be left looking as if the handler still had it.
    pub(crate) fn report(&mut self, place: Place, request: Request, time: Time) -> Result<Reply, Failure> {
        let stream = Stream::Instance(place.instance);
        let completes = matches!(
            request.command,
            Command::Report { result: JobResult::Completed(_) | JobResult::Output { .. }, .. }
        );
        let first_output = self.held.len();
        let reply = self.execute_own(stream, request, time);
        if let Err(failure) = &reply
            && self.is_running(place.id)
        {
            let cause = format!("its handler's result could not be recorded: {failure}");
            if self.view.overlay.row(&Row::JobInFlight(place).key()).is_ok_and(|row| row.is_some()) {
                self.interrupt(place, &cause, time);
            } else if let Failure::Refused(Refusal {
                kind: RefusalKind::Limit | RefusalKind::Invalid, ..
            }) = failure
                && self.view.dispatch.is_running_idempotent(place.id)
            {
                // Asked again it would answer the same, so this costs an attempt.
                let result = JobResult::Failed { message: cause.into(), backoff_ms: None };
                let failed = Command::Report { job: place.id, worker: Worker::Handler(place), result };
                let _ = self.execute_own(stream, failed.into(), time);
            }
        }
        self.withdraw_job_ended(place.id, first_output);
        if let Some(job_type) = self.view.dispatch.finish(place.id)
            && !(completes && reply.is_ok())
        {
            self.view.dispatch.rewind(job_type, place.id);
        }
        reply
    }

    /// A handler that has reported need not be told to stop.
    fn withdraw_job_ended(&mut self, job: WorkId, from: usize) {
        self.held
            .extract_if(from.., |output| matches!(output, Output::JobEnded(ended) if *ended == job))
            .for_each(drop);
    }

    pub(crate) fn interrupt(&mut self, place: Place, cause: &str, time: Time) {
        let command =
            Command::Interrupt { instance: place.instance, token: place.token, cause: cause.into() };
        if let Err(failure) = self.execute(command.into(), time) {
            tracing::error!(job = place.id, instance = place.instance, %failure, "the job could not be marked interrupted");
        }
    }

    fn attempt(
        &mut self,
        request: Request,
        time: Time,
        suspects: &mut Vec<InstanceId>,
    ) -> Result<Reply, Failure> {
        let (origin, reason_for) = (request.origin.clone(), request.command.reason_is_for());
        let Self { view, bench, setup, random, tip, .. } = self;
        let mut turn = Turn::new(view, bench, setup, random, time, tip);
        let decided = match catch_unwind(AssertUnwindSafe(|| turn.decide(request))) {
            Ok(decided) => decided.map_err(Failure::Fault),
            Err(panic) => {
                *suspects = turn.suspects();
                Err(Failure::Internal(format!("the engine met a fault of its own: {}", words_of(&*panic))))
            }
        };
        let Decided { answer, offers, counters, request } =
            decided.inspect_err(|_| self.view.undo_command())?;
        self.tip.counters = counters;
        self.seal(&origin, reason_for, request, time);
        self.view.keep_command();
        for effect in self.bench.effects() {
            match effect {
                Effect::JobReady { job_type, place } => {
                    self.news.job_ready(&job_type);
                    self.view.dispatch.ready(job_type, place);
                }
                Effect::Tally(tally) => self.news.tallies.push(tally),
                Effect::JobEnded(job) if self.view.dispatch.is_running(job) => {
                    self.held.push(Output::JobEnded(job))
                }
                Effect::JobEnded(_) => {}
                Effect::InstanceEnded(instance) => self.held.push(Output::InstanceEnded(instance)),
            }
        }
        Ok(Reply { answer: answer?, offers })
    }

    /// Stages a record for each stream that has changed, and gives every state back to the cache.
    fn seal(&mut self, origin: &Origin, mut reason_for: ReasonFor, request: Option<Nonce>, time: Time) {
        let command = self.tip.position + 1;

        for Change { stream, state, draft } in self.bench.changes() {
            let mut end = self.view.end_of(stream);
            if !draft.is_empty() {
                let (previous, growth) = end.unzip();
                let (position, mut growth) = (self.tip.position + 1, growth.unwrap_or_default());
                let header = Header {
                    position,
                    command,
                    time,
                    stream,
                    previous,
                    actor: origin.actor.clone(),
                    request,
                };
                let keeps_reason = reason_for.goes_to(stream);
                let (bytes, hash) =
                    draft.seal(&header, origin.reason.as_ref().filter(|_| keeps_reason), || {
                        self.random.bytes()
                    });
                let last = Link { position, hash };
                self.tip.advance(&header, &hash);
                if let Some(snapshot) = growth.advance(stream, last, bytes.len() as u64, &state) {
                    self.view.overlay.put(snapshot);
                }
                self.view.overlay.put(rows::head_row(stream, position));
                self.view.overlay.append(position, bytes);
                if self.troubles.forgive(stream) {
                    self.view.dispatch.look_again();
                }
                end = Some((last, growth));
            }
            if let Some((last, growth)) = end {
                self.view.check_in(stream, state, last, growth);
            }
        }
    }
}

fn words_of(panic: &(dyn Any + Send)) -> &str {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    owned.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("a panic with no message")
}
