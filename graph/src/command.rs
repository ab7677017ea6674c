//! What can be asked of the graph, and what it asks of the runtime in turn.

use std::sync::Arc;

use perdure_journal::{
    Actor, DefinitionId, DeployOptions, IncidentKind, InstanceId, InstanceState, Nonce, Position,
    RefusalKind, Stream, TaskAction, Text, TokenId, Variables, WorkId,
};

use crate::index::{Alarm, Place};
use crate::webhook;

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

#[derive(Clone, Debug)]
pub enum Command {
    Deploy {
        source: Arc<[u8]>,
        file_name: Option<Text>,
        /// What the source holds. Reading is the caller's work, so that a large file holds up nobody else.
        definitions: Vec<Arc<perdure_model::Definition>>,
        options: DeployOptions,
    },
    /// All or none. Each definition keeps the options of its latest version.
    DeployTogether(Vec<File>),
    Undeploy(Text),
    Disable(Text),
    Enable(Text),
    SwitchTrigger {
        definition: Text,
        trigger: Text,
        enabled: bool,
    },
    Start {
        definition: Text,
        key: Option<Text>,
        at: Option<Text>,
        variables: Variables,
    },
    Webhook(Box<webhook::Command>),
    /// As `Start`, in a version that need not be the latest.
    StartVersion {
        version: u32,
        definition: Text,
        key: Option<Text>,
        at: Option<Text>,
        variables: Variables,
    },
    /// As `Start`, but `at` may be any trigger of a pipeline. A scenario has no other way to play a delivery.
    StartAsTrigger {
        definition: Text,
        key: Option<Text>,
        at: Option<Text>,
        variables: Variables,
    },
    Publish(Publish),
    Signal {
        name: Text,
        variables: Variables,
    },
    SetVariables {
        instance: InstanceId,
        variables: Variables,
    },
    /// Each goes to the token itself if `is_local`, else where the token's result would.
    SetVariablesAt {
        instance: InstanceId,
        token: TokenId,
        is_local: bool,
        variables: Variables,
    },
    /// One incident, by its number. Its job goes on with the attempts that it has left.
    Resolve {
        instance: InstanceId,
        incident: u64,
    },
    Retry(InstanceId),
    Cancel(InstanceId),
    Suspend(InstanceId),
    Resume(InstanceId),
    /// Hands the oldest jobs of a type to an outside worker.
    Lease {
        job_type: Text,
        lease_ms: u64,
        most: usize,
        /// It is one try of a long poll, so finding nothing is no answer to remember.
        is_poll: bool,
    },
    ExtendLease {
        job: WorkId,
        worker: Worker,
        lease_ms: u64,
    },
    /// Puts a leased job back on offer. Its worker vouches that it has not begun.
    Release {
        job: WorkId,
        lease: Nonce,
    },
    Report {
        job: WorkId,
        worker: Worker,
        result: JobResult,
    },
    SetAttempts {
        job: WorkId,
        worker: Worker,
        left: u32,
    },
    /// Makes one person a task's only actor.
    Assign {
        task: WorkId,
        to: Text,
        may_replace: bool,
        comment: Option<Text>,
        as_operator: bool,
    },
    Act(Act),
    Withdraw(InstanceId),
    Copy {
        instance: InstanceId,
        to: Vec<Text>,
    },
    /// Marks the actor's own copy.
    ReadCopy(InstanceId),
    Move {
        instance: InstanceId,
        from: Text,
        to: Text,
    },
    Fork {
        instance: InstanceId,
        at: Position,
    },

    Erase(InstanceId),
    EraseKey(Text),
    /// One slice, of the records up to a position. Its answer says whether more are needed.
    Prune {
        older_than_ms: u64,
        up_to: Position,
        is_automatic: bool,
    },
    // The rest are the engine's own.
    /// Hands a job to a handler in the process.
    HandOut(Place),
    /// Likewise, to a body. It is refused for any job but that of a pipeline's step.
    HandOutStep(Place),
    /// The handler of a non-idempotent job is gone, and left no result.
    Interrupt {
        instance: InstanceId,
        token: TokenId,
        cause: Text,
    },
    /// `missed` says that it fell due while the engine was down.
    Fire {
        stream: Stream,
        alarm: Alarm,
        missed: bool,
    },
    /// Goes on with an instance that has let others have their turn.
    Continue(InstanceId),
    CorrectClock {
        from_wall_ms: i64,
    },
    CountDowntime {
        excess_ms: i64,
    },
    /// The file is a backup that was taken at this position.
    Restore(Position),
    /// The job was open when the backup was taken.
    InterruptRestored(Place),
    /// Holds the hooks that the engine has against those that the store remembers.
    CompareHooks {
        may_bypass: bool,
    },
    /// Stops an instance in which deciding has failed for a fault of the engine's.
    Halt {
        instance: InstanceId,
        cause: Text,
    },
}

#[derive(Clone, Debug)]
pub struct File {
    pub source: Arc<[u8]>,
    pub name: Option<Text>,
    pub definitions: Vec<Arc<perdure_model::Definition>>,
}

#[derive(Clone, Debug, Default)]
pub struct Publish {
    pub name: Text,
    pub key: Option<Text>,
    pub id: Option<Text>,
    /// None is an hour.
    pub ttl_ms: Option<u64>,
    pub queue: bool,
    pub variables: Variables,
}

/// What someone does with a human task.
#[derive(Clone, Debug)]
pub struct Act {
    pub task: WorkId,
    pub action: TaskAction,
    /// A person or, for a jump, a node.
    pub to: Option<Text>,
    pub variables: Variables,
    pub comment: Option<Text>,
    /// Whether or not the actor is one of the task's.
    pub as_operator: bool,
}

/// Who reports on a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Worker {
    /// In the process. It says where its job is, which spares a look-up.
    Handler(Place),
    Leaseholder(Nonce),
    /// Whoever had the job at this hand-out, counted from 1. For an idempotent job, that is anyone.
    OfHandOut(u32),
    /// Anyone who knows the job's id, such as an operator.
    Anyone,
}

#[derive(Clone, Debug)]
pub enum JobResult {
    /// For a pipeline's step, the object of these variables is its output.
    Completed(Variables),
    /// Any JSON text: of a pipeline's step, with the route that a router takes, or of a job that has one answer.
    Output {
        output: Option<Text>,
        route: Option<Text>,
    },
    /// A pipeline's step waits for a message, whose variables are then its output.
    Suspended {
        message: Text,
        key: Option<Text>,
    },
    /// Any other result, with what the attempt at a pipeline's step has cost.
    Costing(Usage, Box<JobResult>),
    /// With no backoff of its own, the model's holds.
    Failed {
        message: Text,
        backoff_ms: Option<u64>,
    },
    /// A failure whose worker says how many attempts are to follow. The variables become the job's locals.
    FailedLeaving {
        left: Option<u32>,
        message: Text,
        backoff_ms: Option<u64>,
        variables: Variables,
    },
    Threw {
        code: Text,
        message: Option<Text>,
        variables: Variables,
    },
    Panicked(Text),
}

#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// A decimal number.
    pub cost: Option<Text>,
    pub tokens: u64,
}

/// To be acted on only once the command is on disk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    JobReady {
        job_type: Text,
        place: Place,
    },
    /// Whoever still works on it may stop.
    JobEnded(WorkId),
    InstanceEnded(InstanceId),
    Tally(Tally),
}

/// One more of something that metrics count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tally {
    Started(DefinitionId),
    Ended(DefinitionId, InstanceState),
    Incident(DefinitionId, IncidentKind),
    MessageDropped,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub kind: RefusalKind,
    pub message: String,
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

impl Refusal {
    pub fn not_found(message: String) -> Self {
        Self { kind: RefusalKind::NotFound, message }
    }

    /// `last` is the last id that has been given out.
    pub fn no_instance(id: InstanceId, last: InstanceId) -> Self {
        let why = if (1..=last).contains(&id) { ": it has been pruned" } else { "" };
        Self::not_found(format!("there is no instance {id}{why}"))
    }

    pub fn invalid(message: String) -> Self {
        Self { kind: RefusalKind::Invalid, message }
    }

    pub fn conflict(message: String) -> Self {
        Self { kind: RefusalKind::Conflict, message }
    }

    pub fn forbidden(message: String) -> Self {
        Self { kind: RefusalKind::Forbidden, message }
    }

    pub fn limit(message: String) -> Self {
        Self { kind: RefusalKind::Limit, message }
    }

    pub fn no_room(message: String) -> Self {
        Self { kind: RefusalKind::NoRoom, message }
    }

    pub fn stale_lease(message: String) -> Self {
        Self { kind: RefusalKind::StaleLease, message }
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
        let own = match &self.command {
            Command::Undeploy(id) | Command::Disable(id) | Command::Enable(id) => {
                [("the definition's id", Some(id)), ("", None), ("", None)]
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
            Command::Signal { name, .. } => [("the signal's name", Some(name)), ("", None), ("", None)],
            Command::Lease { job_type, .. } => [("the job type", Some(job_type)), ("", None), ("", None)],
            Command::Report { result: JobResult::Threw { code, .. }, .. } => {
                [("the error code", Some(code)), ("", None), ("", None)]
            }
            Command::Act(Act { to, .. }) => [("`to`", to.as_ref()), ("", None), ("", None)],
            Command::Assign { to, .. } => [("the assignee", Some(to)), ("", None), ("", None)],
            Command::EraseKey(key) => [("the key", Some(key)), ("", None), ("", None)],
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

/// Which of a command's records keep its reason. That is erased with what it was given for, so others must not have it.
#[derive(Clone, Copy)]
pub enum ReasonFor {
    DefinitionsAndStore,
    InstancesAndMessages,
    Instance(InstanceId),
    /// The one that it makes, or whose job or task it names.
    FirstInstance,
}

impl Command {
    pub fn reason_is_for(&self) -> ReasonFor {
        use Command::*;
        match self {
            Deploy { .. }
            | DeployTogether(_)
            | Undeploy(_)
            | Disable(_)
            | Enable(_)
            | SwitchTrigger { .. }
            | Prune { .. } => ReasonFor::DefinitionsAndStore,
            Webhook(command) if command.changes_credentials() => ReasonFor::DefinitionsAndStore,
            Publish(_) | Signal { .. } | Lease { .. } | Erase(_) | EraseKey(_) => {
                ReasonFor::InstancesAndMessages
            }
            Retry(instance) | Resolve { instance, .. } | Cancel(instance) => ReasonFor::Instance(*instance),
            _ => ReasonFor::FirstInstance,
        }
    }
}

impl ReasonFor {
    /// To be asked of each record in turn.
    pub fn goes_to(&mut self, stream: Stream) -> bool {
        if let (Self::FirstInstance, Stream::Instance(first)) = (*self, stream) {
            *self = Self::Instance(first);
        }
        match (*self, stream) {
            (Self::DefinitionsAndStore, Stream::Definition(_) | Stream::Store) => true,
            (Self::InstancesAndMessages, Stream::Instance(_) | Stream::Message(_)) => true,
            (Self::Instance(id), Stream::Instance(found)) => id == found,
            _ => false,
        }
    }
}
