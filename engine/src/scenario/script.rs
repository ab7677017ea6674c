//! A scenario as it has been read.

use std::collections::{BTreeMap, BTreeSet};

use perdure_expr::Value;
use perdure_graph::{Command, JobResult, Publish, Usage};
use perdure_journal::{DeployOptions, InstanceId, TaskAction, Text};

use crate::FileDirectory;

pub(super) struct Scenario {
    pub line: u32,
    pub now_ms: i64,
    pub directory: Option<FileDirectory>,
    pub steps: Vec<Step>,
}

pub(super) struct Step {
    pub line: u32,
    pub action: Action,
    pub actor: Option<Text>,
    /// Set if the engine must refuse it: the words that its message must contain.
    pub refused: Option<Vec<Text>>,
}

/// The text of a JSON object. Whether it is within the limits is for the engine to say.
pub(super) type Json = String;

pub(super) enum Action {
    Deploy {
        file: Text,
        options: DeployOptions,
    },
    /// One that brings no variables and needs nothing looked up.
    Plain(Command),
    Start {
        definition: Text,
        key: Option<Text>,
        at: Option<Text>,
        variables: Json,
    },
    /// A start as an operator: at any trigger of a pipeline.
    Trigger {
        definition: Text,
        key: Option<Text>,
        at: Option<Text>,
        variables: Json,
    },
    Publish {
        message: Publish,
        variables: Json,
        outcome: Option<Text>,
    },
    Signal {
        name: Text,
        variables: Json,
    },
    Set {
        instance: InstanceId,
        /// Set if they are the locals of a token.
        at: Option<Target>,
        variables: Json,
    },
    /// A `retry` of one incident.
    Resolve {
        instance: InstanceId,
        at: Target,
    },
    Take {
        target: Target,
        /// Set if an outside worker takes it.
        lease_ms: Option<u64>,
    },
    Extend {
        target: Target,
        lease_ms: u64,
    },
    Attempts {
        target: Target,
        left: u32,
    },
    Complete {
        target: Target,
        variables: Json,
        /// Of a pipeline's step, or an assignment or decision handler: any JSON text.
        output: Option<String>,
        route: Option<Text>,
        usage: Option<Usage>,
    },
    /// A result that brings no variables.
    Report {
        target: Target,
        result: JobResult,
        usage: Option<Usage>,
    },
    Throw {
        target: Target,
        code: Text,
        message: Option<Text>,
        variables: Json,
    },
    Act {
        target: Target,
        action: TaskAction,
        to: Option<Text>,
        variables: Json,
        comment: Option<Text>,
    },
    Advance {
        span_ms: u64,
    },
    Stall {
        span_ms: u64,
    },
    Restart {
        down_ms: u64,
    },
    Expect(Expected),
}

/// Which job or task a step means.
pub(super) struct Target {
    pub node: Text,
    pub instance: Option<InstanceId>,
    /// From 1, for the oldest.
    pub nth: u64,
    /// Whoever it belongs to, and without taking it.
    pub as_operator: bool,
}

pub(super) struct Expected {
    pub instance: Option<InstanceId>,
    pub checks: Vec<Check>,
}

pub(super) enum Check {
    Instances(u64),
    Held(u64),
    State(Text),
    Version(u64),
    Key(Option<Text>),
    Cost(Value),
    Tokens(u64),
    Skipped(Vec<Text>),
    Copies(Vec<Text>),
    Variables(Vec<(Text, Value)>),
    Waiting(Vec<Text>),
    /// Nodes, each with a kind.
    Incidents(BTreeSet<(Text, Text)>),
    Tasks(BTreeMap<Text, BTreeSet<Text>>),
    Passed(Vec<(Text, u64)>),
}
