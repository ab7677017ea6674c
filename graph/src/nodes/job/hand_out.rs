//! Handing a job to whoever is to do it.

use perdure_journal::{Answer, InstanceEvent, Lease, Leased, NodeIx, Nonce, Text, Variables, WorkId};

use perdure_model::Kind;

use super::report::locate;
use super::{JobStatus, headers, open_at};
use crate::index::{Place, query};
use crate::pipeline::body;
use crate::run::Run;
use crate::{Error, Fault, Instance, Refusal, Template, Turn, Worker};

/// All that a handler or worker is told of a job.
#[derive(Clone, Debug)]
pub struct Offer {
    pub place: Place,
    pub job_type: Text,
    pub definition: Text,
    pub definition_number: u32,
    pub is_called: bool,
    pub version: u32,
    pub node: Text,
    pub key: Option<Text>,
    pub variables: Variables,
    pub headers: Vec<(String, String)>,
    /// Its instance's nonce, its node, and how many jobs that had made before it.
    identity: (Nonce, NodeIx, u64),
    /// From 1.
    pub attempt: u32,
    pub attempts: u32,
    pub hand_outs: u32,
    pub idempotent: bool,
    pub lease: Option<Lease>,
    /// It is a pipeline's step, whose answer is one output.
    pub is_step: bool,
}

impl Offer {
    /// The same for every attempt.
    pub fn idempotency_key(&self) -> Nonce {
        let (nonce, node, visit) = self.identity;
        let hash = blake3::Hasher::new()
            .update(&nonce)
            .update(&node.to_be_bytes())
            .update(&visit.to_be_bytes())
            .finalize();
        std::array::from_fn(|at| hash.as_bytes()[at])
    }

    /// For a process's idempotent job that is on offer: giving that to a handler changes nothing, and so needs no turn.
    pub fn without_a_turn(instance: &Instance, template: &Template, place: Place) -> Option<Self> {
        let (job, token) = (open_at(instance, place)?, instance.token(place.token));
        let Kind::Job(node) = &template.node(token.node).kind else { return None };
        let is_plain = job.idempotent && instance.progress.is_none() && !token.is_asking();
        (is_plain && job.is_on_offer(instance, token))
            .then(|| Self::new(instance, template, place, node.headers.clone()))
    }

    fn new(instance: &Instance, template: &Template, place: Place, headers: Vec<(String, String)>) -> Self {
        let (token, table) = (instance.token(place.token), &template.table);
        let job = token.state.job();
        Self {
            place,
            job_type: job.job_type.clone(),
            definition: table.node(perdure_model::ROOT).id.clone(),
            definition_number: instance.definition,
            is_called: matches!(instance.cause, perdure_journal::Cause::Call { .. }),
            version: instance.version,
            node: table.node(token.node).id.clone(),
            key: instance.key.clone(),
            variables: instance.variables_at(place.token),
            headers,
            identity: (instance.nonce, token.node, job.visit),
            attempt: job.failures + 1,
            attempts: job.attempts,
            hand_outs: job.hand_outs,
            idempotent: job.idempotent,
            lease: job.lease(),
            is_step: is_step(instance, place),
        }
    }
}

fn is_step(instance: &Instance, place: Place) -> bool {
    instance.progress.is_some() && !instance.token(place.token).is_asking()
}

fn offer(run: &mut Run, place: Place) {
    let offer = Offer::new(run.instance(), &run.template, place, headers(run, place.token));
    run.turn.offers.push(offer);
}

pub(crate) fn hand_to_handler(turn: &mut Turn, place: Place, only_step: bool) -> Result<(), Error> {
    let not_on_offer = || Refusal::conflict(format!("job {} is not on offer", place.id));
    let mut run = turn.find_run(place.instance)?.ok_or_else(not_on_offer)?;
    let job =
        open_at(run.instance(), place).filter(|job| job.is_on_offer(run.instance(), run.token(place.token)));
    let job = job.filter(|_| !only_step || is_step(run.instance(), place)).ok_or_else(not_on_offer)?;
    if !job.idempotent || body::time_limit_ms(&run, place.token).is_some() {
        run.emit(InstanceEvent::JobHandedOut { token: place.token, lease: None });
        body::limit_time(&mut run, place.token);
    }
    offer(&mut run, place);
    Ok(())
}

pub(crate) fn lease(turn: &mut Turn, job_type: &str, lease_ms: u64, most: usize) -> Result<Answer, Error> {
    let until_ms = lease_end(turn, lease_ms)?;
    let (mut leased, mut after) = (Vec::new(), 0);
    while leased.len() < most
        && let Some(place) = query::ready_jobs(turn.index(), job_type, after, 1)?.pop()
    {
        after = place.id;
        if turn.view.is_running(place.id) {
            continue;
        }
        let lease = Lease { id: turn.random.bytes(), until_ms };
        let mut run = turn.run(place.instance)?;
        run.emit(InstanceEvent::JobHandedOut { token: place.token, lease: Some(lease) });
        body::limit_time(&mut run, place.token);
        offer(&mut run, place);
        leased.push(Leased { job: place.id, instance: place.instance, token: place.token, lease: lease.id });
    }
    Ok(Answer::Leased(leased))
}

/// For a repeated request: those of its jobs that are still under the same lease.
pub(crate) fn offer_again(turn: &mut Turn, jobs: &[Leased]) -> Result<(), Fault> {
    for &Leased { job: id, instance, token, lease } in jobs {
        let (Some(mut run), place) = (turn.find_run(instance)?, Place { id, instance, token }) else {
            continue;
        };
        if open_at(run.instance(), place)
            .is_some_and(|job| matches!(job.status, JobStatus::Leased(held) if held.id == lease))
        {
            offer(&mut run, place);
        }
    }
    Ok(())
}

pub(crate) fn extend(turn: &mut Turn, job: WorkId, worker: Worker, lease_ms: u64) -> Result<Answer, Error> {
    let until_ms = lease_end(turn, lease_ms)?;
    let (mut run, place) = locate(turn, job, worker)?;
    if !matches!(run.token(place.token).state.job().status, JobStatus::Leased(_)) {
        return Err(Refusal::stale_lease(format!("job {job} has no lease to extend")).into());
    }
    run.emit(InstanceEvent::LeaseExtended { token: place.token, until_ms });
    Ok(Answer::Worked(place.instance))
}

pub(crate) fn release(turn: &mut Turn, job: WorkId, lease: Nonce) -> Result<Answer, Error> {
    let (mut run, place) = locate(turn, job, Worker::Leaseholder(lease))?;
    if !matches!(run.token(place.token).state.job().status, JobStatus::Leased(_)) {
        return Err(Refusal::stale_lease(format!("this lease on job {job} has run out")).into());
    }
    run.close_inner_waiters(place.token);
    run.emit(InstanceEvent::JobReleased { token: place.token });
    Ok(Answer::Worked(place.instance))
}

fn lease_end(turn: &Turn, lease_ms: u64) -> Result<i64, Refusal> {
    match lease_ms {
        0 => Err(Refusal::invalid("a lease must last at least a millisecond".into())),
        _ => Ok(turn.time.after(lease_ms)),
    }
}
