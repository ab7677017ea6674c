//! Gives each instance of a store what it waits for, until all have ended.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::iter::repeat_n;

use perdure_graph::index::Place;
use perdure_graph::{
    Command, Instance, JobResult, JobStatus, NodeState, Publish, ROOT_TOKEN, Request, Token, Worker,
};
use perdure_journal::{Awaits, IncidentKind, InstanceId, InstanceState, TaskAction, TokenId};
use perdure_recovery::Filter;

use crate::contents;
use crate::driver::*;
use crate::frozen::StoreFile;

/// Gives the idempotency keys that handlers are told, and how the store's own instances end.
pub fn run_to_the_end(file: &StoreFile) -> String {
    let last = file.read(|_, reader| reader.tip().unwrap().counters);
    let (mut d, mut text) = (Driver::resume(file), String::new());
    d.ask(Command::Enable("switched-off".into()));
    let early = d.ask(start("one-message", "early"));
    let took_held = matches!(early, perdure_journal::Answer::Started(id) if d.instance(id).state.has_ended());
    assert!(took_held, "the message that was held for it has not come");

    let mut retried = BTreeSet::new();
    for pause in repeat_n(HOUR, 24).chain(repeat_n(DAY, 70)) {
        // One instance's end may let another go on, or begin.
        while let waiting =
            ids_in(&d, &[InstanceState::Active, InstanceState::Suspended, InstanceState::Failed])
            && let moved = waiting.into_iter().map(|id| serve(&mut d, id, last.work, &mut retried, &mut text))
            && moved.sum::<usize>() > 0
        {}
        if ids_in(&d, &InstanceState::UNFINISHED).is_empty() && d.reader().held_messages().unwrap() == 0 {
            let all = contents::instances(&mut d.reader());
            text.extend(all.iter().filter(|seen| seen.instance.id <= last.instance).map(contents::instance));
            return text;
        }
        d.wait(pause);
    }
    let left =
        contents::instances(&mut d.reader()).into_iter().filter(|seen| !seen.instance.state.has_ended());
    panic!("these never end:\n{}", left.map(|seen| contents::instance(&seen)).collect::<String>());
}

fn ids_in(d: &Driver, states: &[InstanceState]) -> BTreeSet<InstanceId> {
    let of = |&state| d.reader().instances(Filter { state: Some(state), ..Filter::default() }, 0, usize::MAX);
    states.iter().flat_map(|state| of(state).unwrap()).collect()
}

/// Does all that can be done for one instance without waiting, and says how many requests that took.
fn serve(
    d: &mut Driver,
    id: InstanceId,
    last_stored_job: u64,
    retried: &mut BTreeSet<InstanceId>,
    text: &mut String,
) -> usize {
    for count in 0..100 {
        let instance = d.instance(id);
        let request = match instance.state {
            InstanceState::Failed if retried.insert(id) => Some(Command::Retry(id).into()),
            InstanceState::Suspended => Some(Command::Resume(id).into()),
            InstanceState::Active => {
                instance.tokens.iter().find_map(|(at, token)| wanted(&instance, *at, token))
            }
            _ => None,
        };
        let Some(request) = request else { return count };
        let Command::HandOut(job) = request.command else {
            d.ask(request);
            continue;
        };
        let offer = d.try_to(request).unwrap().offers.remove(0);
        if job.id <= last_stored_job {
            let _ =
                writeln!(text, "job {}: idempotency key {}", job.id, hex::encode(offer.idempotency_key()));
        }
        d.ask(Command::Report { job: job.id, worker: Worker::Handler(job), result: result(&offer.job_type) });
    }
    panic!("instance {id} takes requests without end");
}

fn wanted(instance: &Instance, at: TokenId, token: &Token) -> Option<Request> {
    let id = instance.id;
    let is_mended = instance.variables_at(ROOT_TOKEN).iter().any(|(name, _)| name == MENDED);
    let mend = (!is_mended).then(|| set(id, MENDED, "true"));
    let command = match (&token.incident, &token.state) {
        (Some(incident), _) if incident.kind == IncidentKind::Stuck => Command::Cancel(id),
        (Some(_), _) => mend.unwrap_or(Command::Retry(id)),
        _ if !token.is_waiting() => return None,
        (_, NodeState::Job(job)) => match job.status {
            JobStatus::Ready => Command::HandOut(Place { id: job.id, instance: id, token: at }),
            // The lease is from before the store was killed.
            JobStatus::Leased(lease) => Command::Report {
                job: job.id,
                worker: Worker::Leaseholder(lease.id),
                result: result(&job.job_type),
            },
            _ => return None,
        },
        (_, NodeState::Task(task)) => {
            let user = task.actors.first().map_or("ann", |user| user);
            return Some(by(user, Command::Act(action(task.id, TaskAction::Approve))));
        }
        // Of several triggers, the last is the one that has not come.
        _ => token.waiters.iter().rev().map(|waiter| &instance.waiters[waiter]).find_map(|waiter| {
            let name = waiter.name.as_deref().unwrap_or_default();
            match waiter.awaits {
                Awaits::Message => {
                    Some(Command::Publish(Publish { key: waiter.key.clone(), ..message(name, "") }))
                }
                Awaits::Signal => Some(signal(name)),
                Awaits::Condition => mend.clone(),
                Awaits::Timer(_) => None,
            }
        })?,
    };
    Some(command.into())
}

fn result(job_type: &str) -> JobResult {
    match job_type {
        "assign:rota" => output(r#"["bob"]"#),
        "decide:risk" => output(r#""it-check""#),
        _ => done(),
    }
}
