//! Evaluates a tree. The methods on the path of the recursion are kept small, for the sake of the stack.

mod calls;
mod el;
mod el_methods;
mod loops;
mod operators;
mod scope;

use std::collections::HashMap;
use std::sync::Arc;

use crate::functions::{Patterns, Random};
use crate::limits::{ALLOCATION_STEPS, MAX_EVALUATOR_RECURSION};
use crate::meter::{Evaluated, Meter};
use crate::tree::{Interval, Link, Name, Node};
use crate::{Environment, EvalError, Object, Range, Value};
use scope::Frame;

pub(crate) fn evaluate(root: &Node, environment: &Environment<'_>) -> (Evaluated, u64) {
    let mut evaluator = Evaluator {
        environment,
        meter: Meter::new(environment.max_steps, environment.max_depth),
        patterns: Patterns::default(),
        random: Random::new(environment.seed),
        variables: HashMap::new(),
        frames: Vec::new(),
        first_visible_frame: 0,
        open_nodes: 0,
        open_calls: 0,
    };
    (evaluator.eval(root), evaluator.meter.steps_taken())
}

/// The state of one evaluation. An error ends it, so no method tidies up after one.
pub(crate) struct Evaluator<'a> {
    pub environment: &'a Environment<'a>,
    pub meter: Meter,
    pub patterns: Patterns,
    pub random: Random,
    /// What the environment has answered so far.
    variables: HashMap<Name, Option<Value>>,
    frames: Vec<Frame>,
    /// A function does not see the frames of its callers.
    first_visible_frame: usize,
    open_nodes: usize,
    open_calls: usize,
}

impl Evaluator<'_> {
    fn eval(&mut self, node: &Node) -> Evaluated {
        self.descend()?;
        let value = match node {
            Node::Literal(value) => Ok(value.clone()),
            Node::Name(name) => self.lookup(name).map(Option::unwrap_or_default),
            Node::List(items) => self.list(items),
            Node::Context(entries) => self.context(entries),
            Node::Object(entries) => self.object(entries),
            Node::Chain(first, links) => self.chain(first, links),
            Node::If(arms, otherwise) => self.conditional(arms, otherwise),
            Node::Range(interval) => self.range(interval),
            Node::Loop(repetition) => self.repeat(repetition),
            Node::Function(lambda) => self.close_over(lambda),
            Node::Call(call) => self.call_by_name(call),
            Node::RequiredName(name) => self.required(name),
            Node::GetVariable(name) => self.variable_named_by(name).map(Option::unwrap_or_default),
            Node::HasVariable(name) => self.variable_named_by(name).map(|found| found.is_some().into()),
            Node::JavaFunction(name) => Err(el::no_java_function(name)),
            Node::Template(pieces) => self.template(pieces),
        };
        self.open_nodes -= 1;
        value
    }

    fn descend(&mut self) -> Evaluated<()> {
        self.open_nodes += 1;
        if self.open_nodes > MAX_EVALUATOR_RECURSION {
            return Err(EvalError::limit(format!(
                "expected calls and their expressions nested at most {MAX_EVALUATOR_RECURSION} deep, found more"
            )));
        }
        self.meter.charge(1)
    }

    fn eval_all(&mut self, nodes: &[Node]) -> Evaluated<Vec<Value>> {
        let mut values = Vec::with_capacity(nodes.len());
        for node in nodes {
            values.push(self.eval(node)?);
        }
        Ok(values)
    }

    fn list(&mut self, items: &[Node]) -> Evaluated {
        let items = self.eval_all(items)?;
        self.meter.list(items)
    }

    fn context(&mut self, entries: &[(Name, Node)]) -> Evaluated {
        let mut context = Arc::new(Object::new());
        for (name, node) in entries {
            // The frame is gone before the insertion, so nothing is copied.
            let value = self.eval_in(Frame::Entries(context.clone()), node)?;
            Arc::make_mut(&mut context).insert(name.clone(), value);
        }
        self.meter.object(Arc::unwrap_or_clone(context))
    }

    fn object(&mut self, entries: &[(Name, Node)]) -> Evaluated {
        let mut object = Object::new();
        for (name, node) in entries {
            object.insert(name.clone(), self.eval(node)?);
        }
        self.meter.object(object)
    }

    fn chain(&mut self, first: &Node, links: &[Link]) -> Evaluated {
        let mut value = self.chain_start(first, links)?;
        for link in links {
            self.meter.charge(1)?;
            value = self.follow(value, link)?;
        }
        Ok(value)
    }

    fn conditional(&mut self, arms: &[(Node, Node)], otherwise: &Node) -> Evaluated {
        for (condition, result) in arms {
            if self.eval(condition)?.as_bool() == Some(true) {
                return self.eval(result);
            }
        }
        self.eval(otherwise)
    }

    fn range(&mut self, interval: &Interval) -> Evaluated {
        let (start, end) = (self.eval(&interval.start)?, self.eval(&interval.end)?);
        self.meter.charge(ALLOCATION_STEPS)?;
        let &Interval { start_included, end_included, .. } = interval;
        Ok(self.meter.order(&start, &end)?.map(|_| Range { start, end, start_included, end_included }).into())
    }
}
