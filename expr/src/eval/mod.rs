//! Evaluates a tree.

use crate::tree::Node;
use crate::{Environment, EvalError, Value};

pub(crate) fn evaluate(root: &Node, environment: &Environment<'_>) -> Result<Value, EvalError> {
    match root {
        Node::Literal(value) => Ok(value.clone()),
        Node::Name(name) => Ok(environment.variables.get(name).into()),
        _ => Err(EvalError::fault("expected a literal or a variable, found another expression")),
    }
}
