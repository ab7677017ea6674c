//! Random actions, aimed at what there is.

use std::collections::BTreeMap;

use perdure_graph::index::Place;
use perdure_graph::webhook::{self, Content, Credentials};
use perdure_graph::{Act, Command, Instance, JobResult, NodeState, Offer, Origin, Request, Worker};
use perdure_journal::{Actor, InstanceId, Stream, TaskAction, Text};
use perdure_recovery::Reader;
use proptest::sample::Index;

use super::actions::Action;
use crate::rules::can_change;

/// Of the handler or leaseholder that was given the job.
pub fn answer(offer: &Offer, result: JobResult) -> Command {
    let worker = offer.lease.map_or(Worker::Handler(offer.place), |lease| Worker::Leaseholder(lease.id));
    Command::Report { job: offer.place.id, worker, result }
}

/// None if there is nothing to aim it at, or it is the driver's to do.
pub fn request(
    action: Action,
    world: &BTreeMap<InstanceId, Instance>,
    reader: &mut Reader,
) -> Option<Request> {
    let unfinished = world.values().filter(|instance| can_change(instance));
    let instances: Vec<_> = unfinished.clone().map(|instance| instance.id).collect();
    let work = |is_job: bool| {
        let tokens =
            unfinished.clone().flat_map(|instance| instance.tokens.iter().map(|token| (instance.id, token)));
        let places = tokens.filter_map(|(instance, (&token, found))| match &found.state {
            NodeState::Job(job) if is_job => Some(Place { id: job.id, instance, token }),
            NodeState::Task(task) if !is_job => Some(Place { id: task.id, instance, token }),
            _ => None,
        });
        places.collect::<Vec<_>>()
    };
    let mut actor = Some(Text::from("u0"));
    let command = match action {
        Action::Start(key, variables) => {
            Command::Start { definition: "main".into(), key: key.map(Into::into), at: None, variables }
        }
        Action::Submit(command) => command,
        Action::Deliver(id, is_signed) => {
            let main = reader.definition("main").ok()??;
            let perdure_journal::Webhook { fingerprint, secret, .. } = *main.webhook.as_ref()?;
            let signed = Content::Signed { id: id.map(Into::into), payload: Ok(Default::default()) };
            let content = if is_signed { signed } else { Content::BadSignature };
            let credentials = Credentials { definition: main.id, fingerprint, secret };
            Command::Webhook(Box::new(webhook::Command::Deliver { credentials, content }))
        }
        Action::Replay => {
            let main = reader.definition("main").ok()??;
            let delivery = main.webhook.as_ref()?.last_accepted?;
            let instance = reader.delivery(main.id, delivery).ok()??.delivery.instance?;
            Command::Webhook(Box::new(webhook::Command::Replay {
                definition: "main".into(),
                delivery,
                instance,
            }))
        }
        Action::Take(job) => Command::HandOut(pick(job, &work(true))?),
        Action::Resolve(job, result) => {
            Command::Report { job: pick(job, &work(true))?.id, worker: Worker::Anyone, result }
        }
        Action::Act(task, action, variables, to) => {
            let place = pick(task, &work(false))?;
            let NodeState::Task(task) = &world[&place.instance].token(place.token).state else {
                return None;
            };
            actor = task.actors.last().cloned().or(actor);
            let to = match action {
                TaskAction::Jump => Some(node_id(reader, &world[&place.instance], |count| to.index(count))?),
                TaskAction::Transfer | TaskAction::AddActor | TaskAction::RemoveActor => {
                    Some(format!("u{}", to.index(4)).into())
                }
                _ => None,
            };
            Command::Act(Act { task: place.id, action, to, variables, comment: None, as_operator: true })
        }
        Action::Erase(one) => Command::Erase(pick(one, &world.keys().copied().collect::<Vec<_>>())?),
        Action::Withdraw(one) => Command::Withdraw(pick(one, &instances)?),
        Action::Move(one, from, to) => {
            let instance = pick(one, &instances)?;
            let from = pick(
                from,
                &world[&instance].tokens.values().map(|token| token.node as usize).collect::<Vec<_>>(),
            )?;
            Command::Move {
                instance,
                from: node_id(reader, &world[&instance], |_| from)?,
                to: node_id(reader, &world[&instance], |count| to.index(count))?,
            }
        }
        Action::Fork(one, at) => {
            let instance = pick(one, &world.keys().copied().collect::<Vec<_>>())?;
            let history = reader.history(Stream::Instance(instance), 0, usize::MAX).ok()?;
            let positions: Vec<_> = history.iter().map(|entry| entry.position).collect();
            Command::Fork { instance, at: pick(at, &positions)? }
        }
        Action::Set(one, variables) => Command::SetVariables { instance: pick(one, &instances)?, variables },
        Action::Retry(one) => Command::Retry(pick(one, &instances)?),
        Action::Cancel(one) => Command::Cancel(pick(one, &instances)?),
        Action::Suspend(one) => Command::Suspend(pick(one, &instances)?),
        Action::Resume(one) => {
            let halted: Vec<_> =
                unfinished.filter(|instance| instance.is_halted()).map(|instance| instance.id).collect();
            Command::Resume(pick(one, &halted)?)
        }
        _ => return None,
    };
    let actor = actor.map(|name| Actor { name, authenticated: false });
    Some(Request { command, origin: Origin { actor, ..Origin::default() } })
}

fn node_id(reader: &mut Reader, instance: &Instance, choose: impl Fn(usize) -> usize) -> Option<Text> {
    let table = reader.table(instance.definition, instance.version).ok()?;
    Some(table.nodes.get(choose(table.nodes.len()))?.id.clone())
}

fn pick<T: Copy>(index: Index, among: &[T]) -> Option<T> {
    (!among.is_empty()).then(|| *index.get(among))
}
