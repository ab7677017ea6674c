//! A parsed expression, and what it is evaluated in.

use std::sync::Arc;

use smol_str::SmolStr;

use crate::syntax::Names;
use crate::tree::{ElLink, Link, Node};
use crate::{EvalError, Object, SyntaxError, Value, eval, syntax};

/// Where an expression finds its variables. Each name is asked for at most once in an evaluation.
pub trait Variables {
    fn get(&self, name: &str) -> Option<Value>;
}

impl Variables for Object {
    fn get(&self, name: &str) -> Option<Value> {
        Object::get(self, name).cloned()
    }
}

/// All that an evaluation depends on.
pub struct Environment<'a> {
    pub variables: &'a dyn Variables,
    /// Milliseconds since 1970 began in UTC.
    pub now_ms: i64,
    /// For `uuid()` and `random number()`. Give each evaluation a new one.
    pub seed: [u8; 32],
    pub max_steps: u64,
    /// How deeply values, and calls of functions, may nest.
    pub max_depth: usize,
}

/// An expression in either language, ready to be evaluated. Cloning one is cheap.
#[derive(Clone, Debug)]
pub struct Expression {
    source: SmolStr,
    root: Arc<Node>,
}

impl Expression {
    /// `=…` is FEEL. `${…}` and `#{…}` stand alone or inside text. Anything else is that literal text.
    pub fn parse(text: &str, max_depth: usize) -> Result<Expression, SyntaxError> {
        Ok(Self::new(text, syntax::parse(text, max_depth, Names::Strict)?))
    }

    /// As [`Expression::parse`], but unmarked text is FEEL.
    pub fn parse_condition(text: &str, max_depth: usize) -> Result<Expression, SyntaxError> {
        Ok(Self::new(text, syntax::parse_condition(text, max_depth)?))
    }

    /// As [`Expression::parse`], but in `${…}` a missing name is null, and `#name` is `name`.
    pub fn parse_lenient(text: &str, max_depth: usize) -> Result<Expression, SyntaxError> {
        Ok(Self::new(text, syntax::parse(text, max_depth, Names::Lenient)?))
    }

    /// Lenient `${…}` that gives true or false. The marks are mere brackets: they may be left out, or stand
    /// round a part, as in `${amount} > 5`.
    pub fn parse_lenient_condition(text: &str, max_depth: usize) -> Result<Expression, SyntaxError> {
        Ok(Self::new(text, syntax::parse_lenient_condition(text, max_depth)?))
    }

    pub fn literal(value: Value) -> Expression {
        let source = value.as_text().map_or_else(|| value.to_json(), str::to_owned);
        Self::new(&source, Node::Literal(value))
    }

    /// The variable of that name, or null if there is none.
    pub fn variable(name: &str) -> Expression {
        Self::new(name, Node::Name(name.into()))
    }

    pub fn list(items: Vec<Expression>) -> Expression {
        let sources: Vec<_> = items.iter().map(Expression::source).collect();
        let source = format!("[{}]", sources.join(", "));
        Self::new(&source, Node::List(items.into_iter().map(Expression::into_node).collect()))
    }

    /// Unlike in a FEEL context, an entry does not see the others.
    pub fn object(entries: Vec<(String, Expression)>) -> Expression {
        let sources: Vec<_> =
            entries.iter().map(|(name, value)| format!("{name}: {}", value.source)).collect();
        let entries = entries.into_iter().map(|(name, value)| (name.into(), value.into_node()));
        Self::new(&format!("{{{}}}", sources.join(", ")), Node::Object(entries.collect()))
    }

    /// Its value, if it is plain text or a lone literal.
    pub fn constant(&self) -> Option<&Value> {
        if let Node::Literal(value) = &*self.root { Some(value) } else { None }
    }

    /// `a`, if it is the variable `a` or a path such as `a.b.c`.
    pub fn root_name(&self) -> Option<&str> {
        let is_property = |link: &Link| matches!(link, Link::Property(_) | Link::El(ElLink::Property(_)));
        let first = match &*self.root {
            Node::Chain(first, links) if links.iter().all(is_property) => first,
            other => other,
        };
        if let Node::Name(name) | Node::RequiredName(name) = first { Some(name) } else { None }
    }

    /// The text as it was written.
    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn evaluate(&self, environment: &Environment<'_>) -> Result<Value, EvalError> {
        self.evaluate_counting(environment).0
    }

    /// Also gives the steps that it took.
    pub fn evaluate_counting(&self, environment: &Environment<'_>) -> (Result<Value, EvalError>, u64) {
        eval::evaluate(&self.root, environment)
    }

    fn new(source: &str, root: Node) -> Expression {
        Expression { source: source.into(), root: Arc::new(root) }
    }

    fn into_node(self) -> Node {
        Arc::unwrap_or_clone(self.root)
    }
}
