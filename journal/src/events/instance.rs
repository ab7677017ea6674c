//! What happens in an instance.
//!
//! Tokens and waiters are numbered as they come to be: the root token, which stands for the instance itself, is 0.
//! A `streak` counts the nodes that a token, and those that led to it, have passed since anything waited.

use serde::{Deserialize, Serialize};

use crate::{
    Awaits, DefinitionId, FlowIx, InstanceId, MessageId, NodeIx, Nonce, Occurrence, Position, TaskAction,
    Text, TokenId, Trail, Variables, WaiterId, WorkId,
};

events! {
    InstanceEvent {
        1 Started { definition: DefinitionId, version: u32, nonce: Nonce, cause: Cause, streak: u32 }
            data { key: Option<Text>, initiator: Option<Text> },
        2 Ended { state: InstanceState },
        3 Suspended {},
        4 Resumed {},
        /// Writes to the locals of the token `scope`.
        5 VariablesSet { scope: TokenId } data { variables: Variables },
        6 IncidentRaised { token: TokenId, kind: IncidentKind } data { message: Text },
        7 IncidentResolved { token: TokenId },
        /// The events before this one are copies of another instance's. From here on it is its own, and suspended.
        8 Forked { source: InstanceId } data { source_key: Option<Text> },
        /// The data of all its earlier records is dropped.
        9 Erased {},

        /// A token appears at a node by something other than a flow.
        10 TokenPlaced { scope: TokenId, node: NodeIx, streak: u32 },
        /// The token waits at its node for its waiters.
        11 NodeEntered { token: TokenId },
        /// The node has what it waited for or worked out: its result.
        12 Triggered { token: TokenId, streak: u32 } data { variables: Variables },
        /// Each variable of the result goes to the nearest scope that has its name, else to the instance.
        13 ResultMerged { token: TokenId },
        /// The node's outputs are written, and its result is dropped.
        14 OutputsMapped { token: TokenId },
        /// The token ends, and a new one arrives at the end of each flow taken.
        15 NodeCompleted { token: TokenId, taken: Vec<FlowIx> },
        16 TokenCancelled { token: TokenId },
        /// `what` names the messages, signals and codes.
        17 Thrown { token: TokenId } data { what: Vec<Text> },
        /// A job or a called instance answers with a BPMN error.
        18 ErrorRaised { token: TokenId } data { code: Text, message: Option<Text>, variables: Variables },
        19 ScopeEntered { token: TokenId },
        /// Nothing more can start in the scope by an event.
        20 ScopeInterrupted { token: TokenId },
        /// The child of the call `token` has escalated, and this instance is halted.
        21 EscalationKept { token: TokenId } data { code: Text, variables: Variables },
        /// The kept escalations climb on.
        22 EscalationsReleased {},
        /// An operator moves a token. The events that follow cancel it and place the new one.
        23 Moved { from: NodeIx, to: NodeIx },
        /// A loop, or a recursion under this instance, has done work that is worth so many nodes.
        24 Toiled { nodes: u64 },
        /// The instance is halted until the incident of its root token, which follows, is resolved.
        25 RanAway {},
        /// The token does not move before the token `until` has ended.
        26 HeldBack { token: TokenId, until: TokenId },
        /// A token appears at the end of a flow, as if it had come by it.
        27 TokenArrived { scope: TokenId, flow: FlowIx },

        /// The token waits at a join.
        30 TokenParked { token: TokenId },
        /// The token goes on, and the `consumed` ones end. A join that `latches` swallows tokens until it is reset.
        31 Joined { token: TokenId, consumed: Vec<TokenId>, latches: bool },
        32 TokenSwallowed { token: TokenId },
        33 JoinReset { scope: TokenId, node: NodeIx },

        /// `token` owns the waiter, for trigger number `trigger` of `node`. `name` is a message's or signal's,
        /// or the text of a cycle.
        40 WaiterOpened { token: TokenId, node: NodeIx, trigger: u32, awaits: Awaits, persistent: bool }
            data { name: Option<Text>, key: Option<Text> },
        /// `message` is set if the message had been held.
        41 WaiterFired { waiter: WaiterId, message: Option<MessageId> },
        /// One trigger has come, of an event that needs all of them.
        42 WaiterPrimed { waiter: WaiterId, message: Option<MessageId> } data { variables: Variables },
        43 WaiterRearmed { waiter: WaiterId, next: Occurrence },
        44 ConditionChanged { waiter: WaiterId, holds: bool },
        45 WaiterClosed { waiter: WaiterId },
        /// A message is kept for this instance's next waiter of its name.
        46 MessageJoined { message: MessageId } data { name: Text },
        /// A joined message ran out of time, or else the instance is ending.
        47 MessageDropped { message: MessageId, expired: bool } data { name: Text },

        /// `job_type` is set if it was computed; otherwise the node table has it.
        50 JobCreated { token: TokenId, job: WorkId, attempts: u32, idempotent: bool }
            data { job_type: Option<Text> },
        /// With no lease, to a handler in the process.
        51 JobHandedOut { token: TokenId, lease: Option<Lease> },
        52 LeaseExtended { token: TokenId, until_ms: i64 },
        53 JobCompleted { token: TokenId } data { variables: Variables },
        54 JobFailed { token: TokenId, backoff_until_ms: Option<i64> } data { message: Text },
        /// Its backoff or, being idempotent, its lease is over: it is offered again.
        55 JobReleased { token: TokenId },
        /// Nobody knows whether its body took effect.
        56 JobInterrupted { token: TokenId },
        /// It is offered again, with all its attempts.
        57 JobRenewed { token: TokenId },
        /// Its handler has suspended a pipeline's step until a message.
        58 JobSuspended { token: TokenId },

        /// With no actors anyone may act on it, but for the initiator if it `bars_initiator`.
        60 TaskCreated { token: TokenId, task: WorkId, bars_initiator: bool, form: Option<Text> }
            data { actors: Vec<Text> },
        /// `overridden` says that an operator did it, who is not among its actors. An action that ends the task
        /// makes the variables its result.
        61 TaskActed { token: TokenId, task: WorkId, action: TaskAction, overridden: bool }
            data { by: Option<Text>, to: Option<Text>, comment: Option<Text>, variables: Variables },
        /// `claimed_from` has the actors that a release brings back.
        62 TaskReassigned { token: TokenId } data { actors: Vec<Text>, claimed_from: Option<Vec<Text>> },
        /// The token's next task goes to these, whatever its node says. With none, its node decides again.
        63 Steered { token: TokenId } data { actors: Vec<Text> },
        /// A token that came by no flow goes on with the path of another, or a fork ends a path.
        64 TrailSet { token: TokenId } data { trail: Trail },
        /// The token's next job is a question: who gets its task, beside those `found`, or which flow it takes.
        65 Asked { token: TokenId, is_for_task: bool }
            data { found: Vec<Text>, groups: Vec<Text>, last_actor: Option<Text> },
        /// The answer was of no use, and the token enters its node anew.
        66 AskedAgain { token: TokenId },
        /// In the calling or the called instance.
        67 ActedLast {} data { by: Option<Text> },
        68 CopyCreated {} data { user: Text },
        69 CopyRead {} data { user: Text },

        70 ChildStarted { token: TokenId, child: InstanceId },
        71 ChildEnded { token: TokenId, state: InstanceState },

        /// The token becomes the parent of a standard loop's passes.
        80 LoopBegan { token: TokenId },
        /// The token becomes the parent of `count` iterations, of which at most `at_once` run side by side.
        81 MultiInstanceBegan { token: TokenId, count: u64, at_once: Option<u64> }
            data { items: Vec<Text>, output: Option<Text> },
        /// A new token under the loop `token`.
        82 IterationBegan { token: TokenId },
        /// The output of the iteration `token`.
        83 SlotFilled { token: TokenId } data { value: Option<Text> },
        /// Its completion condition holds: no further iteration begins.
        84 LoopStopped { token: TokenId },
        /// The token becomes the parent of an iteration for each signer.
        85 CountersignBegan { token: TokenId, sequential: bool } data { signers: Vec<Text> },
        /// With both, one takes the other's place. Else an added signer goes last.
        86 SignersChanged { token: TokenId } data { removed: Option<Text>, added: Option<Text> },
        /// Its condition does not hold.
        87 CountersignTested { token: TokenId },
        88 CountersignEnded { token: TokenId },

        /// The completing token's scope remembers it, with its locals, as something to undo.
        90 CompensationArmed { token: TokenId },
        /// The token undoes what `scopes` remember, or only what they remember of `activity`.
        91 CompensationThrown { token: TokenId, scopes: Vec<TokenId>, activity: Option<NodeIx> },
        /// A new token under `token` undoes one completion: by a handler, or else by undoing those inside it.
        92 UndoBegan { token: TokenId, scope: TokenId, completion: u64, by_handler: bool },

        /// The instance is a pipeline's run. It holds the steps that `trigger` reaches, or with none, all.
        100 RunBegan { trigger: Option<NodeIx> },
        /// A webhook's delivery has started the run. For a replay, `sources` are the runs that had its payload before.
        223 Delivered { delivery: Position, sources: Vec<InstanceId> } data { id: Option<Text> },
        /// The step is over, and so each of its edges is taken or dead. Only a failed one can run again.
        101 StepSettled { node: NodeIx, status: StepStatus, taken: Vec<FlowIx>, dead: Vec<FlowIx> },
        /// With `fails_run`, whatever the step's settings say.
        102 StepFailed { token: TokenId, fails_run: bool } data { message: Text },
        /// The step's call has failed, and is to be made again.
        103 AttemptFailed { token: TokenId } data { message: Text },
        /// A failed run is active again.
        104 RunReopened {},
        /// The step's totals so far. `cost` is a decimal number.
        105 Spent { node: NodeIx } data { cost: Option<Text>, tokens: u64 },
        /// Adds to the end of a list among the instance's variables, which is not written again.
        106 ItemsAppended {} data { name: Text, items: Vec<Text> },
        /// The step's call has ended, and nobody knows whether something in it that is not idempotent took effect.
        107 CallInterrupted { token: TokenId },

        /// How many attempts the job has in all, with those that have failed.
        110 AttemptsSet { token: TokenId, attempts: u32 },
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum InstanceState {
    #[default]
    Active,
    Suspended,
    Completed,
    Failed,
    Cancelled,
    Rejected,
    Withdrawn,
}

impl InstanceState {
    pub const UNFINISHED: [Self; 2] = [Self::Active, Self::Suspended];

    pub fn has_ended(self) -> bool {
        !Self::UNFINISHED.contains(&self)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Suspended => "suspended",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Rejected => "rejected",
            Self::Withdrawn => "withdrawn",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum StepStatus {
    #[default]
    Pending,
    Running,
    Completed,
    Failed,
    Skipped,
    Cancelled,
}

impl StepStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Cancelled => "cancelled",
        }
    }
}

/// What gave birth to an instance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    #[default]
    Explicit,
    /// `message` is set if the message had been held.
    Starter {
        node: NodeIx,
        trigger: u32,
        message: Option<MessageId>,
    },
    Call {
        instance: InstanceId,
        token: TokenId,
        depth: u32,
    },
    /// From that instance's state after its record at `position`.
    Fork {
        instance: InstanceId,
        position: Position,
    },
    /// A delivery to a pipeline's webhook, or its replay.
    Webhook,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum IncidentKind {
    Job,
    Interrupted,
    Expression,
    NoRoute,
    UncaughtError,
    NoActor,
    Call,
    Blocked,
    Stuck,
    Limit,
    Internal,
}

impl IncidentKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Job => "job",
            Self::Interrupted => "interrupted",
            Self::Expression => "expression",
            Self::NoRoute => "no-route",
            Self::UncaughtError => "uncaught-error",
            Self::NoActor => "no-actor",
            Self::Call => "call",
            Self::Blocked => "blocked",
            Self::Stuck => "stuck",
            Self::Limit => "limit",
            Self::Internal => "internal",
        }
    }
}

/// An outside worker's hold on a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    pub id: Nonce,
    /// In elapsed time.
    pub until_ms: i64,
}
