//! What can be asked of the graph.

mod reason;
mod report;
mod request;

use std::sync::Arc;

use perdure_journal::{
    DeployOptions, InstanceId, Nonce, Position, Stream, TaskAction, Text, TokenId, Variables, WorkId,
};

pub use reason::ReasonFor;
pub use report::{JobResult, Usage, Worker};
pub use request::{Origin, Request};

use crate::index::{Alarm, Place};
use crate::webhook;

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
