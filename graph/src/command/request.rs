//! A command with its origin, and what limits measure of it.

use perdure_journal::{Actor, Text, Variables};

use super::{Act, Command, JobResult, Publish};

#[derive(Clone, Debug)]
pub struct Request {
    pub command: Command,
    pub origin: Origin,
}

/// Who asks, and why.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub actor: Option<Actor>,
    pub reason: Option<Text>,
    pub request_id: Option<Text>,
}

impl From<Command> for Request {
    fn from(command: Command) -> Self {
        Self { command, origin: Origin::default() }
    }
}

impl Request {
    /// The size of what it carries, leaving out names.
    pub fn bytes(&self) -> usize {
        let own = match &self.command {
            Command::Deploy { source, .. } => source.len(),
            Command::DeployTogether(files) => files.iter().map(|file| file.source.len()).sum(),
            Command::Start { variables, .. }
            | Command::Publish(Publish { variables, .. })
            | Command::Signal { variables, .. }
            | Command::StartVersion { variables, .. }
            | Command::StartAsTrigger { variables, .. }
            | Command::SetVariablesAt { variables, .. }
            | Command::SetVariables { variables, .. } => bytes_of(variables),
            Command::Act(Act { variables, comment, .. }) => {
                bytes_of(variables) + comment.as_deref().map_or(0, str::len)
            }
            Command::Report { result, .. } => result.bytes(),
            _ => 0,
        };
        own + self.origin.reason.as_deref().map_or(0, str::len)
    }

    /// Each name that the request brings, with what it is.
    pub(crate) fn names(&self) -> impl Iterator<Item = (&'static str, &Text)> {
        let only = |what, name| [(what, name), ("", None), ("", None)];
        let own = match &self.command {
            Command::Undeploy(id) | Command::Disable(id) | Command::Enable(id) => {
                only("the definition's id", Some(id))
            }
            Command::Start { definition, key, at, .. }
            | Command::StartAsTrigger { definition, key, at, .. }
            | Command::StartVersion { definition, key, at, .. } => [
                ("the definition's id", Some(definition)),
                ("the key", key.as_ref()),
                ("the node's id", at.as_ref()),
            ],
            Command::Publish(Publish { name, key, id, .. }) => [
                ("the message's name", Some(name)),
                ("the key", key.as_ref()),
                ("the message's id", id.as_ref()),
            ],
            Command::Signal { name, .. } => only("the signal's name", Some(name)),
            Command::Lease { job_type, .. } => only("the job type", Some(job_type)),
            Command::Report { result: JobResult::Threw { code, .. }, .. } => {
                only("the error code", Some(code))
            }
            Command::Act(Act { to, .. }) => only("`to`", to.as_ref()),
            Command::Assign { to, .. } => only("the assignee", Some(to)),
            Command::EraseKey(key) => only("the key", Some(key)),
            Command::Move { from, to, .. } => {
                [("the node's id", Some(from)), ("the node's id", Some(to)), ("", None)]
            }
            _ => [("", None); 3],
        };
        let Origin { actor, request_id, .. } = &self.origin;
        let common =
            [("the actor", actor.as_ref().map(|actor| &actor.name)), ("the request id", request_id.as_ref())];
        own.into_iter().chain(common).filter_map(|(what, name)| Some((what, name?)))
    }
}

fn bytes_of(variables: &Variables) -> usize {
    variables.iter().map(|(name, json)| name.len() + json.len()).sum()
}

impl JobResult {
    fn bytes(&self) -> usize {
        match self {
            Self::Completed(variables) | Self::Threw { variables, .. } => bytes_of(variables),
            Self::Output { output, .. } => output.as_deref().map_or(0, str::len),
            Self::Costing(_, result) => result.bytes(),
            Self::FailedLeaving { message, variables, .. } => message.len() + bytes_of(variables),
            Self::Suspended { message, .. } | Self::Failed { message, .. } | Self::Panicked(message) => {
                message.len()
            }
        }
    }
}
