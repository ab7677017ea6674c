//! The tree that both languages are parsed to.
//!
//! Whatever can be repeated without brackets (`a + b + c`, `a.b.c`, `else if`) is a flat list. So the height
//! of a tree is bounded by its nesting, however long the text, and recursion over it is safe.

use std::sync::Arc;

use smol_str::SmolStr;

use crate::Value;
use crate::functions::Builtin;

pub(crate) type Name = SmolStr;

/// What a unary test calls the value under test.
pub(crate) const TESTED: &str = "?";

#[derive(Clone, Debug)]
pub(crate) enum Node {
    Literal(Value),
    /// Null if missing.
    Name(Name),
    List(Vec<Node>),
    /// Each entry sees those before it.
    Context(Vec<(Name, Node)>),
    /// No entry sees another.
    Object(Vec<(Name, Node)>),
    /// An operand, then links that each act on the value so far.
    Chain(Box<Node>, Vec<Link>),
    /// Conditions with their results, then the result if none holds.
    If(Vec<(Node, Node)>, Box<Node>),
    Range(Box<Interval>),
    Loop(Box<Loop>),
    Function(Arc<Lambda>),
    Call(Box<Call>),
    /// A name of `${…}`: an error if missing.
    RequiredName(Name),
    /// `getVariable(name)` of `${…}`.
    GetVariable(Box<Node>),
    /// `hasVariable(name)` of `${…}`.
    HasVariable(Box<Node>),
    /// A function of `${…}` that only a Java engine has.
    JavaFunction(Name),
    /// Pieces joined as text.
    Template(Vec<Node>),
}

impl Node {
    pub(crate) fn then(self, link: Link) -> Node {
        match self {
            Node::Chain(first, mut links) => {
                links.push(link);
                Node::Chain(first, links)
            }
            first => Node::Chain(Box::new(first), vec![link]),
        }
    }

    /// A negative number stays a literal.
    pub(crate) fn negated(self, negation: Link) -> Node {
        match self {
            Node::Literal(Value::Number(number)) => Node::Literal(number.negate().into()),
            other => other.then(negation),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Link {
    Arithmetic(Arithmetic, Node),
    Compare(Comparison, Node),
    Logic(Logic, Node),
    Negate,
    Between(Box<(Node, Node)>),
    In(Vec<Test>),
    InstanceOf(Type),
    Property(Name),
    /// An index or a condition, by what it evaluates to.
    Filter(Node),
    Call(Arguments),
    El(ElLink),
}

/// The operators of `${…}`, which coerce their operands and raise errors where FEEL's give null.
#[derive(Clone, Debug)]
pub(crate) enum ElLink {
    Arithmetic(Arithmetic, Node),
    Compare(Comparison, Node),
    Logic(Logic, Node),
    Concatenate(Node),
    Negate,
    Not,
    Empty,
    ToBoolean,
    Property(Name),
    Index(Node),
    Method(Name, Vec<Node>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Logic {
    And,
    Or,
}

/// A unary test, on the right of `in`.
#[derive(Clone, Debug)]
pub(crate) enum Test {
    /// `< 10`
    Compare(Comparison, Node),
    /// An expression that names `?`.
    Condition(Node),
    /// A value to equal, or a range or list to be in.
    Match(Node),
}

#[derive(Clone, Debug)]
pub(crate) enum Type {
    Any,
    Null,
    Boolean,
    Number,
    Text,
    Date,
    Time,
    DateTime,
    Months,
    Nanos,
    Function,
    List(Option<Box<Type>>),
    Range(Option<Box<Type>>),
    Context(Vec<(Name, Type)>),
}

#[derive(Clone, Debug)]
pub(crate) struct Interval {
    pub start: Node,
    pub end: Node,
    pub start_included: bool,
    pub end_included: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Loop {
    /// `None` for `for`, `Or` for `some`, `And` for `every`.
    pub quantifier: Option<Logic>,
    pub iterations: Vec<Iteration>,
    pub body: Node,
}

/// `name in source`, or `name in source..end`.
#[derive(Clone, Debug)]
pub(crate) struct Iteration {
    pub name: Name,
    pub source: Node,
    pub end: Option<Node>,
}

#[derive(Clone, Debug)]
pub(crate) struct Lambda {
    /// The context entry that it is the value of, by which it can call itself.
    pub own_name: Option<Name>,
    pub parameters: Vec<Name>,
    /// Every name in the body, once.
    pub mentions: Vec<Name>,
    pub body: Node,
}

/// A call by name. A local function hides a built-in one.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub name: Name,
    pub builtin: Option<&'static Builtin>,
    pub arguments: Arguments,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Arguments {
    /// One for each value, or none if they go by position.
    pub names: Vec<Name>,
    pub values: Vec<Node>,
}
