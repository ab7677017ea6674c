//! Callers, who ask again until they have an answer, and wait for instances to end.

use std::collections::BTreeSet;

use perdure_graph::{Command, JobResult, Request};
use perdure_journal::{Answer, InstanceId, Text};
use perdure_machine::{Failure, Output, Reply};

use crate::run::Run;

#[derive(Default)]
pub(crate) struct Callers {
    last_request: u64,
    /// Those with an id that have had no answer, or that the outcome is unknown.
    pub unanswered: Vec<Request>,
    answered: Vec<Request>,
    pub last_answer: Option<Answer>,
    /// They have been seen unfinished, and their end has not been told.
    pub awaited: BTreeSet<InstanceId>,
}

impl Callers {
    /// It may have had its effect, or not.
    pub fn leave_in_doubt(&mut self, request: Request) {
        if request.origin.request_id.is_some() {
            self.unanswered.push(request);
        }
    }
}

impl Run {
    /// Sends it with a new request id, and gives that.
    pub fn ask(&mut self, request: impl Into<Request>) -> Text {
        let mut request = request.into();
        self.callers.last_request += 1;
        let id = Text::from(format!("r{}", self.callers.last_request));
        request.origin.request_id = Some(id.clone());
        if let Command::Retry(_) = request.command {
            self.workers.attempts.retries.insert(self.ledger.nonce(&id));
        }
        self.submit(request);
        id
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
            self.tally.event("requests_repeated");
            self.submit(request);
        }
    }

    pub fn note_request(&mut self, request: &Request) {
        let command = match &request.command {
            Command::Deploy { definitions, .. } => format!("Deploy({})", definitions[0].id),
            command => format!("{command:?}"),
        };
        self.note(format_args!("asks {:?}: {command}", request.origin.request_id));
        if let Command::Report { job, result: JobResult::Failed { .. }, .. } = request.command {
            *self.workers.attempts.failures.entry(job).or_default() += 1;
        }
    }

    pub fn hear(&mut self, output: Output<Request>) {
        match output {
            Output::Run(offer) => {
                self.note(format_args!("runs {:?}", offer.place));
                self.begin(offer);
            }
            Output::Reply(request, reply) => self.hear_reply(request, reply),
            Output::JobEnded(job) => {
                self.note(format_args!("tells the handler of job {job} to stop"));
                self.tally.event("handlers_stopped");
                self.workers.told.insert(job);
            }
            Output::InstanceEnded(instance) => {
                self.note(format_args!("tells that instance {instance} has ended"));
                self.callers.awaited.remove(&instance);
            }
        }
    }

    /// With all that is committed heard, and `world` up to date.
    pub fn assert_endings_are_told(&mut self) {
        let unfinished = self.world.0.values().filter(|instance| !instance.state.has_ended());
        let before =
            std::mem::replace(&mut self.callers.awaited, unfinished.map(|instance| instance.id).collect());
        let untold: Vec<_> = before.difference(&self.callers.awaited).collect();
        assert!(untold.is_empty(), "instances {untold:?} have ended, and nobody has been told");
    }

    fn hear_reply(&mut self, request: Request, reply: Result<Reply, Failure>) {
        let id = request.origin.request_id.clone();
        self.note(format_args!("answers {id:?}: {:?}", reply.as_ref().map(|reply| &reply.answer)));
        let answer = match reply {
            Ok(Reply { answer, offers }) => {
                self.workers.accepted(&request);
                offers.into_iter().for_each(|offer| self.begin(offer));
                answer
            }
            Err(Failure::Refused(refusal)) => Answer::Refused(refusal.kind),
            Err(Failure::Fault(fault)) => {
                self.excuse("a request", fault);
                return self.callers.leave_in_doubt(request);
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
