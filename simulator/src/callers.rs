//! The world outside the engine: callers who ask again, and handlers and workers who do jobs.

use std::collections::{BTreeMap, BTreeSet};

use perdure_graph::{Command, JobResult, Offer, Request};
use perdure_journal::{Answer, InstanceId, Nonce, WorkId};
use perdure_machine::{Failure, Output, Reply};

use crate::run::Run;
use crate::workload::requests::answer;

#[derive(Default)]
pub(crate) struct Callers {
    last_request: u64,
    /// Those with an id that have had no answer, or that the outcome is unknown.
    pub unanswered: Vec<Request>,
    answered: Vec<Request>,
    pub last_answer: Option<Answer>,
    /// The jobs that handlers and workers are at.
    pub working: Vec<Offer>,
    leases: BTreeSet<Nonce>,
    /// The non-idempotent jobs whose bodies have begun, with no failure reported and no retry asked for since.
    begun: BTreeMap<WorkId, InstanceId>,
}

impl Callers {
    /// Handlers end with their process. Workers outside it go on.
    pub fn lose_handlers(&mut self) {
        self.working.retain(|offer| offer.lease.is_some());
    }

    /// The ids after `last_job` are given out anew.
    pub fn go_back_to(&mut self, last_job: WorkId) {
        self.working.clear();
        self.begun.retain(|job, _| *job <= last_job);
    }

    /// It may have had its effect, or not.
    pub fn leave_in_doubt(&mut self, request: Request) {
        self.allow_again(&request.command);
        if request.origin.request_id.is_some() {
            self.unanswered.push(request);
        }
    }

    fn allow_again(&mut self, command: &Command) {
        match command {
            Command::Retry(instance) => self.begun.retain(|_, of| of != instance),
            Command::Report { job, result: JobResult::Failed { .. }, .. } => drop(self.begun.remove(job)),
            _ => {}
        }
    }

    fn begin(&mut self, offer: Offer) {
        // A worker that asks again is told of the same lease again.
        if offer.lease.is_some_and(|lease| !self.leases.insert(lease.id)) {
            return;
        }
        let place = offer.place;
        let is_first = offer.idempotent || self.begun.insert(place.id, place.instance).is_none();
        assert!(
            is_first,
            "job {} of instance {} is not idempotent, and has begun twice",
            place.id, place.instance
        );
        self.working.push(offer);
    }
}

impl Run {
    /// Sends it with a new request id.
    pub fn ask(&mut self, request: impl Into<Request>) {
        let mut request = request.into();
        self.callers.last_request += 1;
        request.origin.request_id = Some(format!("r{}", self.callers.last_request).into());
        self.submit(request);
    }

    /// Asks, and asks again, until there is an answer.
    pub fn insist(&mut self, command: Command) -> Answer {
        self.come_back();
        self.ask_again();
        self.ask(command);
        loop {
            self.flush();
            if self.callers.unanswered.is_empty() {
                return self.callers.last_answer.take().expect("it has been answered");
            }
            self.come_back();
            self.ask_again();
        }
    }

    pub fn ask_again(&mut self) {
        for request in std::mem::take(&mut self.callers.unanswered) {
            self.tally.event("requests_retried");
            self.submit(request);
        }
    }

    /// As when the answer has been lost on its way.
    pub fn repeat_a_request(&mut self) {
        if let Some(request) = self.random.choice(&self.callers.answered).cloned() {
            self.tally.fault("duplicate_request");
            self.submit(request);
        }
    }

    /// Of the job at this place among those that are worked on.
    pub fn report(&mut self, at: usize, result: JobResult) {
        let offer = self.callers.working.remove(at);
        let report = answer(&offer, result);
        let Some(lease) = offer.lease else { return self.submit(report.into()) };
        if self.has_faults && self.random.u8(..6) == 0 {
            return self.tally.fault("vanished_worker");
        }
        if self
            .process
            .as_ref()
            .is_some_and(|process| process.machine.time(self.clock).elapsed_ms >= lease.until_ms)
        {
            self.tally.fault("slow_worker");
        }
        if self.has_faults && self.random.u8(..5) == 0 {
            self.tally.fault("duplicate_worker");
            self.callers.working.push(offer);
        }
        self.ask(report);
    }

    pub fn hear(&mut self, output: Output<Request>) {
        match output {
            Output::Run(offer) => {
                self.note(format_args!("runs {:?}", offer.place));
                self.tally.event("jobs_run");
                self.callers.begin(offer);
            }
            Output::Reply(request, reply) => self.hear_reply(request, reply),
            Output::JobEnded(_) | Output::InstanceEnded(_) => self.note(format_args!("{output:?}")),
        }
    }

    fn hear_reply(&mut self, request: Request, reply: Result<Reply, Failure>) {
        let id = request.origin.request_id.clone();
        self.note(format_args!("answers {id:?}: {:?}", reply.as_ref().map(|reply| &reply.answer)));
        let answer = match reply {
            Ok(Reply { answer, offers }) => {
                self.callers.allow_again(&request.command);
                offers.into_iter().for_each(|offer| self.callers.begin(offer));
                answer
            }
            Err(Failure::Refused(refusal)) => Answer::Refused(refusal.kind),
            Err(Failure::Fault(fault)) => {
                self.excuse("a request", fault);
                return self.callers.unanswered.extend(id.map(|_| request));
            }
            Err(Failure::Internal(cause)) => panic!("{cause}"),
        };
        self.tally.event("answers");
        if let Some(id) = id {
            self.ledger.answered(&id, answer.clone());
            self.callers.answered.push(request);
            self.callers.last_answer = Some(answer);
        }
    }
}
