//! Handlers and workers, who do jobs. Workers may be slow, answer twice or vanish.

use std::collections::{BTreeMap, BTreeSet};

use perdure_graph::index::query;
use perdure_graph::{
    Command, DIRECTORY_JOBS, JobResult, JobStatus, NodeState, Offer, Phase, Request, Worker,
};
use perdure_journal::{Nonce, Text, WorkId};

use crate::attempts::Attempts;
use crate::calm::{PROBE, TILL};
use crate::run::Run;
use crate::workload::requests::answer;
use crate::workload::shorthand::MINUTE;
use crate::writer::reader;

#[derive(Default)]
pub(crate) struct Workers {
    /// The jobs that handlers and workers are at.
    pub working: Vec<Offer>,
    /// Of those, the handlers' that have been told to stop.
    pub told: BTreeSet<WorkId>,
    pub attempts: Attempts,
    /// Each lease that has been given, and whether its worker has reported.
    leases: BTreeMap<Nonce, bool>,
    /// The lease under which each job has last begun.
    holders: BTreeMap<WorkId, Option<Nonce>>,
    /// The ids of requests that were made under a lease when another had the job already.
    late: BTreeSet<Text>,
    /// The id of the request whose result each job has taken.
    results: BTreeMap<WorkId, Option<Text>>,
}

impl Workers {
    /// Handlers end with their process. Workers outside it go on.
    pub fn lose_handlers(&mut self) {
        self.working.retain(|offer| offer.lease.is_some());
        self.told.clear();
    }

    /// A backup has been restored.
    pub fn go_back_to(&mut self, last_job: WorkId) {
        self.attempts.go_back_to(last_job);
        *self = Self { attempts: std::mem::take(&mut self.attempts), ..Self::default() };
    }

    /// The request has been answered, and not with a refusal.
    pub fn accepted(&mut self, request: &Request) {
        let id = &request.origin.request_id;
        assert!(
            id.as_ref().is_none_or(|id| !self.late.contains(id)),
            "{id:?} is taken, though another has its job"
        );
        if let Command::Report { job, result, .. } = &request.command
            && is_final(result)
        {
            let first = self.results.insert(*job, id.clone());
            assert!(
                first.is_none_or(|first| id.is_some() && first == *id),
                "job {job} has taken two results"
            );
        }
    }
}

fn is_final(result: &JobResult) -> bool {
    match result {
        JobResult::Costing(_, result) => is_final(result),
        result => matches!(result, JobResult::Completed(_) | JobResult::Output { .. }),
    }
}

impl Run {
    pub fn begin(&mut self, offer: Offer) {
        let (workers, place, lease) = (&mut self.workers, offer.place, offer.lease.map(|lease| lease.id));
        if let Some(lease) = lease {
            // A worker that asks again is told of the same lease again.
            if workers.leases.contains_key(&lease) {
                return;
            }
            workers.leases.insert(lease, false);
        } else {
            workers.told.remove(&place.id);
        }
        // By the workload, since the engine might have lost the flag.
        let is_payment = &*offer.job_type == "pay" || [PROBE, TILL].contains(&&*offer.definition);
        assert!(!(is_payment && offer.idempotent), "{place:?} is a payment, and is offered as idempotent");
        assert!(
            offer.idempotent || workers.attempts.begin(place.id, lease, &mut self.ledger.jobs),
            "job {} of instance {} is not idempotent, and has begun twice",
            place.id,
            place.instance
        );
        workers.holders.insert(place.id, lease);
        workers.working.push(offer);
        self.tally.event(if lease.is_some() { "jobs_leased" } else { "jobs_run" });
    }

    /// A worker asks for a type of job that is on offer.
    pub fn lease(&mut self) {
        let types = self.disk.spared(|| query::ready_job_types(reader(self.store()?).ok()?.index()).ok());
        let types = types.into_iter().flatten().filter(|job_type| !DIRECTORY_JOBS.contains(&&job_type[..]));
        if let Some(job_type) = self.random.choice(types.collect::<Vec<_>>()) {
            let most = self.random.usize(1..3);
            self.ask(Command::Lease { job_type, lease_ms: 3 * MINUTE as u64, most, is_poll: false });
        }
    }

    /// One who has a lease extends it, or reports.
    pub fn use_a_lease(&mut self) {
        let leased = self
            .workers
            .working
            .iter()
            .enumerate()
            .filter_map(|(at, offer)| Some((at, offer.place.id, offer.lease?.id)));
        let Some((at, job, lease)) = self.random.choice(leased.collect::<Vec<_>>()) else {
            return self.lease();
        };
        match self.random.u8(..5) {
            0 => {
                self.tally.event("extensions_asked");
                let worker = Worker::Leaseholder(lease);
                self.ask_under(job, lease, Command::ExtendLease { job, worker, lease_ms: 5 * MINUTE as u64 })
            }
            1 => self.report(at, JobResult::Failed { message: "no".into(), backoff_ms: None }),
            _ => self.report(at, JobResult::Completed(Vec::new())),
        }
    }

    /// Of the job at this place among those that are worked on.
    pub fn report(&mut self, at: usize, result: JobResult) {
        let offer = self.workers.working.remove(at);
        let (job, report) = (offer.place.id, answer(&offer, result));
        let Some(lease) = offer.lease else { return self.submit(report.into()) };
        if self.workers.leases[&lease.id] {
            self.tally.fault("duplicate_worker");
        } else if self.has_faults {
            match self.random.u8(..12) {
                0..2 => return self.tally.fault("vanished_worker"),
                2..5 => self.workers.working.push(offer),
                5..8 => self.outlast_the_lease(offer.job_type),
                _ => {}
            }
        }
        self.workers.leases.insert(lease.id, true);
        self.ask_under(job, lease.id, report);
    }

    /// Meanwhile another may get the job.
    fn outlast_the_lease(&mut self, job_type: Text) {
        self.tally.fault("slow_worker");
        self.pass(6 * MINUTE);
        self.flush();
        if self.random.bool() {
            self.ask(Command::Lease { job_type, lease_ms: MINUTE as u64, most: 2, is_poll: false });
            self.flush();
        }
    }

    fn ask_under(&mut self, job: WorkId, lease: Nonce, command: Command) {
        let is_late = self.workers.holders[&job] != Some(lease);
        let id = self.ask(command);
        if is_late {
            self.tally.event("late_requests");
            self.workers.late.insert(id);
        }
    }

    /// With all that is committed heard, and `world` up to date.
    pub fn assert_handlers_are_told(&self) {
        let untold = |offer: &&Offer| offer.lease.is_none() && !self.workers.told.contains(&offer.place.id);
        for Offer { place, .. } in self.workers.working.iter().filter(untold) {
            let token =
                self.world.0.get(&place.instance).and_then(|instance| instance.tokens.get(&place.token));
            let is_open = token.is_some_and(|token| match &token.state {
                NodeState::Job(job) if job.id == place.id && token.phase == Phase::Active => {
                    matches!(job.status, JobStatus::Ready | JobStatus::WithHandler)
                }
                _ => false,
            });
            assert!(
                is_open,
                "the attempt at {place:?} is over, and its handler has not been told: {token:?}"
            );
        }
    }
}
