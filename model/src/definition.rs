//! The immutable definition: one table of nodes and flows, whatever format it was read from.

use perdure_expr::Expression;

use crate::pipeline::{Pipeline, RunTrigger, Step};
use crate::schedule::TimerForm;

/// A place in [`Definition::nodes`].
pub type NodeIx = u32;
/// A place in [`Definition::flows`].
pub type FlowIx = u32;
/// A place in [`Definition::messages`].
pub type MessageIx = u32;

/// The node that stands for the definition itself: the outermost scope.
pub const ROOT: NodeIx = 0;

/// Nodes and flows are numbered in the order of the file. Events point into these tables, so a reader
/// must number a stored file the same way for ever.
#[derive(Debug)]
pub struct Definition {
    pub id: String,
    pub name: Option<String>,
    pub nodes: Vec<Node>,
    pub flows: Vec<Flow>,
    /// The messages that its nodes catch or throw.
    pub messages: Vec<Message>,
    /// Set if it was read from a pipeline.
    pub pipeline: Option<Pipeline>,
    pub is_approval_flow: bool,
}

impl Definition {
    pub fn node(&self, node: NodeIx) -> &Node {
        &self.nodes[node as usize]
    }

    pub fn flow(&self, flow: FlowIx) -> &Flow {
        &self.flows[flow as usize]
    }

    pub fn message(&self, message: MessageIx) -> &Message {
        &self.messages[message as usize]
    }
}

#[derive(Debug)]
pub struct Node {
    pub id: String,
    pub name: Option<String>,
    /// What the file calls it, such as `serviceTask`.
    pub element: String,
    /// The scope that it lies in. A boundary event lies beside its activity, and the root in itself.
    pub scope: NodeIx,
    pub kind: Kind,
    pub incoming: Vec<FlowIx>,
    /// In the order in which they are tried, the default flow among them.
    pub outgoing: Vec<FlowIx>,
    pub default_flow: Option<FlowIx>,
    /// Of an exclusive or inclusive gateway: the handler that is asked instead of its conditions.
    pub decision_handler: Option<String>,
    pub inputs: Vec<Mapping>,
    pub outputs: Vec<Mapping>,
    /// Its boundary events, but for a compensation one: that gives `compensation_handler`.
    pub boundaries: Vec<NodeIx>,
    /// What undoes it: the activity behind its compensation boundary event, else its own compensation
    /// event subprocess.
    pub compensation_handler: Option<NodeIx>,
    pub repeat: Option<Repeat>,
    pub start_quantity: u32,
    pub completion_quantity: u32,
}

impl Node {
    /// In the root, and linked to nothing.
    pub(crate) fn new(id: String, element: &str, kind: Kind) -> Node {
        Node {
            id,
            name: None,
            element: element.into(),
            scope: ROOT,
            kind,
            incoming: Vec::new(),
            outgoing: Vec::new(),
            default_flow: None,
            decision_handler: None,
            inputs: Vec::new(),
            outputs: Vec::new(),
            boundaries: Vec::new(),
            compensation_handler: None,
            repeat: None,
            start_quantity: 1,
            completion_quantity: 1,
        }
    }
}

#[derive(Debug)]
pub struct Flow {
    pub id: String,
    pub name: Option<String>,
    pub source: NodeIx,
    pub target: NodeIx,
    pub condition: Option<Expression>,
    /// Of a pipeline's edge that is taken only when its router chooses so.
    pub route: Option<String>,
}

/// Writes the value of `source` to the variable `target[0]`, or along the rest of that path into it.
#[derive(Debug)]
pub struct Mapping {
    pub target: Vec<String>,
    pub source: Expression,
}

#[derive(Debug)]
pub enum Kind {
    /// The root, or an embedded, event or transaction subprocess.
    Scope(Scope),
    /// Does nothing but its mappings: a plain or manual task, or a none event in any position.
    Pass,
    /// A start, intermediate or boundary event with a trigger, or a receive task.
    Catch(Catch),
    /// A throw or end event with a result, or a send task that publishes in this engine.
    Throw(Vec<Thrown>),
    /// A link's throw event. `target` is the catch event.
    LinkThrow {
        target: NodeIx,
    },
    LinkCatch {
        sources: Vec<NodeIx>,
    },
    Job(Job),
    Script {
        expression: Expression,
        result: Option<String>,
    },
    Human(Human),
    Call(Call),
    Exclusive,
    Parallel,
    Inclusive,
    Complex {
        activation: Option<Expression>,
    },
    /// Each outgoing flow leads to a [`Kind::Catch`]. Only an instantiating one can be `parallel`.
    EventGateway {
        parallel: bool,
    },
    RunTrigger(RunTrigger),
    Step(Box<Step>),
}

#[derive(Debug, Default)]
pub struct Scope {
    pub transaction: bool,
    /// An event subprocess: it is entered by a trigger of one of its `starts`, never by a flow.
    pub triggered: bool,
    /// Every start node: start events, and in the root instantiating receive tasks and gateways.
    pub starts: Vec<NodeIx>,
    /// What gets a token when the scope is entered with no trigger: its first none start event or, if it has
    /// no start node at all, each node that nothing leads to.
    pub entry: Vec<NodeIx>,
    /// The event subprocesses directly in it, but for a compensation one.
    pub event_subprocesses: Vec<NodeIx>,
}

#[derive(Debug)]
pub struct Catch {
    /// Never empty.
    pub triggers: Vec<Trigger>,
    /// It fires once every trigger has, not at the first.
    pub needs_all: bool,
    /// False only for a non-interrupting boundary event or start of an event subprocess.
    pub interrupting: bool,
    /// The activity, if this is a boundary event.
    pub attached_to: Option<NodeIx>,
}

#[derive(Debug)]
pub enum Trigger {
    Message(MessageIx),
    /// The signal's name.
    Signal(Expression),
    Timer(Timer),
    Condition(Expression),
    Error(Catcher),
    Escalation(Catcher),
    Cancel,
    Compensation,
}

/// Which errors or escalations an event takes.
#[derive(Debug)]
pub struct Catcher {
    /// None takes all.
    pub code: Option<String>,
    /// The variable that gets the code.
    pub code_variable: Option<String>,
    /// The variable that gets the error's message.
    pub message_variable: Option<String>,
}

/// `text` gives what [`Schedule::parse`](crate::Schedule::parse) reads, or a value that prints as that.
#[derive(Debug)]
pub struct Timer {
    pub form: TimerForm,
    pub text: Expression,
}

#[derive(Debug)]
pub enum Thrown {
    Message(MessageIx),
    /// The signal's name.
    Signal(Expression),
    /// The code. An error with none has the empty text, which only a catch-all takes.
    Error(Expression),
    /// The code, as for an error.
    Escalation(Expression),
    Compensation {
        activity: Option<NodeIx>,
    },
    Cancel,
    Terminate,
}

#[derive(Debug)]
pub struct Message {
    pub name: Expression,
    /// The key of a waiter or thrower, and how a key is derived from a message that has none.
    pub subscription: Option<Expression>,
    /// One path into the message's variables for each correlation property that has one for this message,
    /// in the file's order of the properties.
    pub properties: Vec<Expression>,
}

#[derive(Debug)]
pub struct Job {
    pub job_type: Expression,
    /// Gives a whole number, or text that is one. None leaves it to the engine.
    pub attempts: Option<Expression>,
    pub backoff_ms: u64,
    pub idempotent: bool,
    pub headers: Vec<(String, String)>,
    /// The variable that gets the job's whole result.
    pub result: Option<String>,
}

#[derive(Debug)]
pub struct Human {
    /// The assignee, then the candidate users.
    pub users: Vec<Assignee>,
    pub groups: Vec<Assignee>,
    /// A built-in one goes by its short name, whichever name the file used.
    pub handler: Option<String>,
    pub exclude_initiator: bool,
    pub countersign: Option<Countersign>,
    pub form: Option<String>,
}

/// One entry of a list of people or groups.
#[derive(Debug)]
pub enum Assignee {
    /// `applicant`, among users.
    Initiator,
    Name(String),
    /// Gives a list of ids, or text with commas between them.
    Computed(Expression),
}

/// Each actor gets a task of their own.
#[derive(Debug)]
pub struct Countersign {
    pub sequential: bool,
    pub ends: CountersignEnd,
}

/// What ends a countersign before all are done.
#[derive(Debug)]
pub enum CountersignEnd {
    AllDone,
    /// The first `disagree`.
    Veto,
    /// Gives true or false, never null.
    When(Expression),
}

#[derive(Debug)]
pub struct Call {
    /// The id of the definition to call.
    pub target: Expression,
    pub passes: Passes,
    /// Further variables for the child alone.
    pub arguments: Vec<Mapping>,
    /// All the child's variables come back, beside what the node's `outputs` map from them.
    pub returns_all: bool,
}

/// Which of the caller's variables a child begins with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passes {
    All,
    /// Those local to the call: its inputs, and an iteration's element and counter.
    Locals,
    Nothing,
}

#[derive(Debug)]
pub enum Repeat {
    Standard(StandardLoop),
    MultiInstance(MultiInstance),
}

#[derive(Debug)]
pub struct StandardLoop {
    /// None holds always.
    pub condition: Option<Expression>,
    pub test_before: bool,
    pub maximum: Option<u64>,
}

#[derive(Debug)]
pub struct MultiInstance {
    pub sequential: bool,
    pub items: Items,
    /// The variable that holds an iteration's item.
    pub element: Option<String>,
    pub output: Option<LoopOutput>,
    pub completion: Option<Expression>,
    /// `loopCounter` in the first iteration.
    pub first_counter: u32,
}

#[derive(Debug)]
pub enum Items {
    Collection(Expression),
    /// Gives a whole number, or text that is one.
    Cardinality(Expression),
}

#[derive(Debug)]
pub struct LoopOutput {
    pub collection: String,
    pub element: Expression,
}
