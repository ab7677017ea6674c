//! Carries out a step as commands to the machine.

use std::fs;
use std::path::Path;

use perdure_graph::index::Place;
use perdure_graph::{Command, JobResult, JobStatus, Limits, NodeState, Phase, Publish, Worker};
use perdure_journal::{Answer, DeployOptions, Text};

use super::expect::all_tables;
use super::rig::{Rig, Stop};
use super::script::{Action, Target};
use crate::input;

/// What a step can do with an open job or task.
#[derive(Clone, Copy, PartialEq)]
enum Work {
    Job,
    InFlight,
    Interrupted,
    Task,
}

pub(super) fn perform(
    rig: &mut Rig,
    action: &Action,
    actor: Option<&Text>,
    folder: &Path,
) -> Result<(), Stop> {
    let stored = |json: &str| {
        input::variables(json, &Limits::default()).map_err(|refusal| Stop::Refused(refusal.message))
    };
    let command = match action {
        Action::Deploy { file, options } => deployment(folder, file, options.clone())?,
        Action::Plain(command) => command.clone(),
        Action::Start { definition, key, at, variables } => Command::Start {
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
        Action::Set { instance, variables } => {
            Command::SetVariables { instance: *instance, variables: stored(variables)? }
        }
        Action::Take(target) => {
            let is_free = |work| matches!(work, Work::Job | Work::Interrupted);
            let (place, _) = find(rig, target, "job that is not in flight", None, is_free)?;
            return rig.take(place);
        }
        Action::Complete { target, variables } => {
            let variables = stored(variables)?;
            match find(rig, target, "job or task", None, |_| true)? {
                (task, Work::Task) => {
                    Command::CompleteTask { task: task.id, variables, comment: None, as_operator: true }
                }
                (job, Work::Interrupted) => Command::Report {
                    job: job.id,
                    worker: Worker::Anyone,
                    result: JobResult::Completed(variables),
                },
                (job, _) => return rig.report(job, JobResult::Completed(variables)),
            }
        }
        Action::Fail { target, message } => {
            return report(rig, target, JobResult::Failed { message: message.clone(), backoff_ms: None });
        }
        Action::Throw { target, code, variables } => {
            let result =
                JobResult::Threw { code: code.clone(), message: None, variables: stored(variables)? };
            return report(rig, target, result);
        }
        Action::Approve { target, variables, comment } => {
            let task = find(rig, target, "task", actor, |work| work == Work::Task)?.0.id;
            Command::CompleteTask {
                task,
                variables: stored(variables)?,
                comment: comment.clone(),
                as_operator: false,
            }
        }
        Action::Advance { span_ms } => return rig.advance(*span_ms),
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

fn deployment(folder: &Path, file: &Text, options: DeployOptions) -> Result<Command, Stop> {
    let path = folder.join(&**file);
    let source = fs::read(&path)
        .map_err(|error| Stop::Failed(format!("{} cannot be read: {error}", path.display())))?;
    match input::deployment(source.into(), Some(file.clone()), options, &Limits::default()) {
        Ok((command, _warnings)) => Ok(command),
        // The engine refuses all of these for now, which must not pass for the refusal that a scenario expects.
        Err(_)
            if path
                .extension()
                .is_some_and(|end| ["yaml", "yml", "json"].iter().any(|other| end == *other)) =>
        {
            Err(Stop::Failed(format!(
                "{file} is a pipeline or an approval flow, and those are not built yet"
            )))
        }
        Err(error) => Err(Stop::Refused(error.to_string())),
    }
}

fn report(rig: &mut Rig, target: &Target, result: JobResult) -> Result<(), Stop> {
    let (place, _) = find(rig, target, "job", None, |work| work != Work::Task)?;
    rig.report(place, result)
}

/// The open job or task that a step means, among those that `fits` and that are open to `actor`.
fn find(
    rig: &mut Rig,
    target: &Target,
    what: &str,
    actor: Option<&Text>,
    fits: fn(Work) -> bool,
) -> Result<(Place, Work), Stop> {
    let Target { node, instance, nth } = target;
    let reader = rig.reader()?;
    let mut places = [reader.jobs(0, usize::MAX)?, reader.tasks(0, usize::MAX)?].concat();
    places.retain(|place| instance.is_none_or(|instance| instance == place.instance));
    places.sort();
    let mut count = 0;
    for place in places {
        let Some(seen) = rig.instance(place.instance)? else { continue };
        let token = seen.instance.token(place.token);
        let work = match &token.state {
            _ if seen.table.node(token.node).id != *node || token.phase != Phase::Active => continue,
            NodeState::Job(_) if rig.is_in_flight(place) => Work::InFlight,
            NodeState::Job(job) if matches!(job.status, JobStatus::Interrupted(_)) => Work::Interrupted,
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
