//! Carries out a step as commands to the machine.

use std::path::Path;

use perdure_graph::index::{Place, query};
use perdure_graph::{
    Act, Command, JobResult, JobStatus, Limits, NodeState, Phase, Publish, Token, Usage, Worker,
};
use perdure_journal::{Answer, DeployOptions, InstanceId, InstanceState, TaskAction, Text, TokenId};
use perdure_recovery::Filter;

use super::expect::all_tables;
use super::rig::{Rig, Stop};
use super::script::{Action, Target};
use crate::input;
use crate::request::variables;

/// What a step can do with an open job or task.
#[derive(Clone, Copy, PartialEq)]
enum Work {
    Job,
    InFlight,
    Leased,
    Interrupted,
    Task,
}

pub(super) fn perform(
    rig: &mut Rig,
    action: &Action,
    actor: Option<&Text>,
    folder: &Path,
) -> Result<(), Stop> {
    let limits = rig.limits;
    let stored =
        |json: &str| input::variables(json, &limits).map_err(|refusal| Stop::Refused(refusal.message));
    let command = match action {
        Action::Deploy { file, options } => deployment(folder, file, options.clone(), &limits)?,
        Action::Plain(command) => command.clone(),
        Action::Start { definition, key, at, variables } => Command::Start {
            definition: definition.clone(),
            key: key.clone(),
            at: at.clone(),
            variables: stored(variables)?,
        },
        Action::Trigger { definition, key, at, variables } => Command::StartAsTrigger {
            definition: definition.clone(),
            key: key.clone(),
            at: at.clone(),
            variables: stored(variables)?,
        },
        Action::Publish { message, variables, .. } => {
            Command::Publish(Publish { variables: stored(variables)?, ..message.clone() })
        }
        Action::Signal { name, variables } => {
            Command::Signal { name: name.clone(), variables: stored(variables)? }
        }
        Action::Set { instance, at: None, variables } => {
            Command::SetVariables { instance: *instance, variables: stored(variables)? }
        }
        Action::Set { instance, at: Some(at), variables } => {
            let (token, _) = token(rig, *instance, at, "token", |_| true)?;
            Command::SetVariablesAt {
                instance: *instance,
                token,
                is_local: true,
                variables: stored(variables)?,
            }
        }
        Action::Resolve { instance, at } => {
            let (_, token) = token(rig, *instance, at, "incident", |token| token.incident.is_some())?;
            // As at any `retry`, a job that has used up its attempts has them anew.
            if let (NodeState::Job(job), Phase::Active) = (&token.state, &token.phase)
                && job.failures >= job.attempts
            {
                rig.command(
                    Command::SetAttempts { job: job.id, worker: Worker::Anyone, left: job.attempts },
                    actor,
                )?;
            }
            Command::Resolve {
                instance: *instance,
                incident: token.incident.expect("it was chosen so").number,
            }
        }
        Action::Take { target, lease_ms } => {
            let is_free = |work| matches!(work, Work::Job | Work::Interrupted);
            let (place, _) = find(rig, target, "job that is not in flight", None, is_free)?;
            return match lease_ms {
                Some(lease_ms) => lease(rig, place, *lease_ms),
                None => rig.take(place),
            };
        }
        Action::Extend { target, lease_ms } => {
            let (place, _) = find(rig, target, "job", None, |work| work != Work::Task)?;
            Command::ExtendLease { job: place.id, worker: Worker::Anyone, lease_ms: *lease_ms }
        }
        Action::Attempts { target, left } => {
            let (place, _) = find(rig, target, "job", None, |work| work != Work::Task)?;
            Command::SetAttempts { job: place.id, worker: Worker::Anyone, left: *left }
        }
        Action::Complete { target, variables, output, route, usage } => {
            let (variables, is_step_result) = (stored(variables)?, output.is_some() || route.is_some());
            let result = match is_step_result {
                true => JobResult::Output {
                    output: output.as_deref().map(|json| stored_output(json, &limits)).transpose()?,
                    route: route.clone(),
                },
                false => JobResult::Completed(variables.clone()),
            };
            let result = costing(usage, result);
            match find(rig, target, "job or task", None, |_| true)? {
                (_, Work::Task) if is_step_result || usage.is_some() => {
                    let node = &target.node;
                    return Err(Stop::Failed(format!(
                        "`{node}` is a human task, which takes only `variables`"
                    )));
                }
                (task, Work::Task) => Command::Act(Act {
                    task: task.id,
                    action: TaskAction::Approve,
                    to: None,
                    variables,
                    comment: None,
                    as_operator: true,
                }),
                (job, Work::Interrupted) => Command::Report { job: job.id, worker: Worker::Anyone, result },
                found => return answer(rig, target, found, result, actor),
            }
        }
        Action::Report { target, result, usage } => {
            return report(rig, target, costing(usage, result.clone()), actor);
        }
        Action::Throw { target, code, message, variables } => {
            let result = JobResult::Threw {
                code: code.clone(),
                message: message.clone(),
                variables: stored(variables)?,
            };
            return report(rig, target, result, actor);
        }
        Action::Act { target, action, to, variables, comment } => Command::Act(Act {
            task: find(rig, target, "task", actor.filter(|_| !target.as_operator), |work| {
                work == Work::Task
            })?
            .0
            .id,
            variables: stored(variables)?,
            comment: comment.clone(),
            as_operator: target.as_operator,
            action: *action,
            to: to.clone(),
        }),
        Action::Advance { span_ms } => return rig.advance(*span_ms),
        Action::Stall { span_ms } => return rig.stall(*span_ms),
        Action::Restart { down_ms } => return rig.restart(*down_ms),
        Action::Expect(expected) => return super::expect::check(rig, expected),
    };
    if let (Answer::Published { outcome, .. }, Action::Publish { outcome: Some(expected), .. }) =
        (rig.command(command, actor)?, action)
    {
        let found = format!("{outcome:?}").to_lowercase();
        if **expected != found {
            return Err(Stop::Failed(format!("outcome: expected {expected}, found {found}")));
        }
    }
    Ok(())
}

fn deployment(folder: &Path, file: &Text, options: DeployOptions, limits: &Limits) -> Result<Command, Stop> {
    let path = folder.join(&**file);
    let source = super::read_bounded(&path)
        .map_err(|error| Stop::Failed(format!("{} cannot be read: {error}", path.display())))?;
    let deployment = input::deployment(source.into(), Some(file.clone()), options, limits);
    deployment.map(|(command, _warnings)| command).map_err(|error| Stop::Refused(error.to_string()))
}

/// An output is held to the limits of a variable.
fn stored_output(json: &str, limits: &Limits) -> Result<Text, Stop> {
    let variables = input::variables(&format!(r#"{{"output":{json}}}"#), limits);
    Ok(variables.map_err(|refusal| Stop::Refused(refusal.message))?.remove(0).1)
}

fn costing(usage: &Option<Usage>, result: JobResult) -> JobResult {
    match usage {
        Some(usage) => JobResult::Costing(usage.clone(), Box::new(result)),
        None => result,
    }
}

fn report(rig: &mut Rig, target: &Target, result: JobResult, actor: Option<&Text>) -> Result<(), Stop> {
    let found = find(rig, target, "job", None, |work| work != Work::Task)?;
    answer(rig, target, found, result, actor)
}

fn answer(
    rig: &mut Rig,
    target: &Target,
    (job, work): (Place, Work),
    result: JobResult,
    actor: Option<&Text>,
) -> Result<(), Stop> {
    if target.as_operator || work == Work::Leased {
        return rig.command(Command::Report { job: job.id, worker: Worker::Anyone, result }, actor).map(drop);
    }
    rig.report(job, result, actor)
}

/// A worker gets the oldest job of a type that no handler has, so handlers must have the older ones.
fn lease(rig: &mut Rig, job: Place, lease_ms: u64) -> Result<(), Stop> {
    let seen = rig.instance(job.instance)?.expect("it has a job");
    let NodeState::Job(open) = &seen.instance.token(job.token).state else { unreachable!("it is a job") };
    let job_type = open.job_type.clone();
    let ready = query::ready_jobs(rig.reader()?.index(), &job_type, 0, usize::MAX)?;
    if !ready.contains(&job) {
        return Err(Stop::Refused(format!("job {} is not on offer", job.id)));
    }
    ready.into_iter().take_while(|older| *older != job).try_for_each(|older| rig.pass_over(older))?;
    match rig
        .command(Command::Lease { job_type: job_type.clone(), lease_ms, most: 1, is_poll: false }, None)?
    {
        Answer::Leased(leased) if leased.first().is_some_and(|leased| leased.job == job.id) => Ok(()),
        _ => Err(Stop::Failed(format!("job {} is not the one that a worker of `{job_type}` gets", job.id))),
    }
}

/// They are on offer to nobody, and a step that means one is to hear that from the engine.
fn suspended_tasks(rig: &mut Rig) -> Result<Vec<Place>, Stop> {
    let suspended = Filter { state: Some(InstanceState::Suspended), ..Filter::default() };
    let mut places = Vec::new();
    for instance in rig.reader()?.instances(suspended, 0, usize::MAX)? {
        let Some(seen) = rig.instance(instance)? else { continue };
        places.extend(seen.instance.tokens.iter().filter_map(|(&token, at)| match &at.state {
            NodeState::Task(task) => Some(Place { id: task.id, instance, token }),
            _ => None,
        }));
    }
    Ok(places)
}

/// The token that a step means, among those that `fits`.
fn token(
    rig: &mut Rig,
    instance: InstanceId,
    at: &Target,
    what: &str,
    fits: fn(&Token) -> bool,
) -> Result<(TokenId, Token), Stop> {
    let seen =
        rig.instance(instance)?.ok_or_else(|| Stop::Refused(format!("there is no instance {instance}")))?;
    let ids = variables::tokens_named(&seen, &at.node).map_err(|refusal| Stop::Refused(refusal.message))?;
    let fitting = ids.into_iter().map(|id| (id, seen.instance.token(id))).filter(|(_, token)| fits(token));
    let found = fitting.zip(1..).find(|(_, nth)| *nth == at.nth).map(|((id, token), _)| (id, token.clone()));
    found.ok_or_else(|| Stop::Refused(format!("there is no {what} number {} at `{}`", at.nth, at.node)))
}

/// The open job or task that a step means, among those that `fits` and that are open to `actor`.
fn find(
    rig: &mut Rig,
    target: &Target,
    what: &str,
    actor: Option<&Text>,
    fits: fn(Work) -> bool,
) -> Result<(Place, Work), Stop> {
    let Target { node, instance, nth, .. } = target;
    let reader = rig.reader()?;
    let mut places = [reader.jobs(0, usize::MAX)?, reader.tasks(0, usize::MAX)?].concat();
    places.extend(suspended_tasks(rig)?);
    places.retain(|place| instance.is_none_or(|instance| instance == place.instance));
    places.sort();
    places.dedup();
    let mut count = 0;
    for place in places {
        let Some(seen) = rig.instance(place.instance)? else { continue };
        let token = seen.instance.token(place.token);
        let work = match &token.state {
            _ if seen.table.node(token.node).id != *node || token.phase != Phase::Active => continue,
            NodeState::Job(_) if rig.is_in_flight(place) => Work::InFlight,
            NodeState::Job(job) if matches!(job.status, JobStatus::Interrupted(_)) => Work::Interrupted,
            NodeState::Job(job) if matches!(job.status, JobStatus::Leased(_)) => Work::Leased,
            NodeState::Job(_) => Work::Job,
            NodeState::Task(task)
                if task.actors.is_empty() || actor.is_none_or(|actor| task.actors.contains(actor)) =>
            {
                Work::Task
            }
            _ => continue,
        };
        count += u64::from(fits(work));
        if count == *nth {
            return Ok((place, work));
        }
    }
    let mut message = format!("there is no open {what} at `{node}`");
    message.extend(actor.map(|actor| format!(" for {actor}")));
    message.extend(instance.map(|instance| format!(" in instance {instance}")));
    if count > 0 {
        message += &format!(" after the first {count}");
    } else if !all_tables(rig)?.iter().flat_map(|table| &table.nodes).any(|row| row.id == *node) {
        message += ": no deployed node has that id";
    }
    Err(Stop::Refused(message))
}
