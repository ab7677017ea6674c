//! Defining and calling functions. A call that does not fit its function gives null.

use std::sync::Arc;

use super::Evaluator;
use super::scope::Frame;
use crate::limits::{ALLOCATION_STEPS, ENTRY_STEPS, OBJECT_STEPS};
use crate::meter::Evaluated;
use crate::tree::{Arguments, Call, Lambda, Name};
use crate::{EvalError, Function, Object, Value};

impl Evaluator<'_> {
    pub(super) fn close_over(&mut self, lambda: &Arc<Lambda>) -> Evaluated {
        self.meter.charge(OBJECT_STEPS + ENTRY_STEPS * lambda.mentions.len())?;
        let mut captured = Object::new();
        for name in &lambda.mentions {
            if let Some(value) = self.local(name)? {
                self.meter.admit(&value)?;
                captured.insert(name.clone(), value);
            }
        }
        Ok(Value::Function(Arc::new(Function { lambda: lambda.clone(), captured: Arc::new(captured) })))
    }

    pub(super) fn call_by_name(&mut self, call: &Call) -> Evaluated {
        match (self.local(&call.name)?, call.builtin) {
            (Some(function @ Value::Function(_)), _) => self.call_value(&function, &call.arguments),
            (_, Some(builtin)) => {
                let values = self.eval_all(&call.arguments.values)?;
                builtin.call(self, &call.arguments.names, values)
            }
            _ => Ok(Value::Null),
        }
    }

    pub(super) fn call_value(&mut self, function: &Value, arguments: &Arguments) -> Evaluated {
        let Value::Function(function) = function else { return Ok(Value::Null) };
        let values = self.eval_all(&arguments.values)?;
        self.apply(function, &arguments.names, values)
    }

    /// `names` has one name for each value, or none.
    pub fn apply(&mut self, function: &Arc<Function>, names: &[Name], values: Vec<Value>) -> Evaluated {
        let Some(parameters) = self.bind(&function.lambda, names, values)? else { return Ok(Value::Null) };
        let callers_frames = self.enter(function)?;
        let value = self.eval_in(parameters, &function.lambda.body);
        self.frames.truncate(self.first_visible_frame);
        self.first_visible_frame = callers_frames;
        self.open_calls -= 1;
        value
    }

    fn bind(&mut self, lambda: &Lambda, names: &[Name], values: Vec<Value>) -> Evaluated<Option<Frame>> {
        if values.len() != lambda.parameters.len() {
            return Ok(None);
        }
        self.meter.charge(ALLOCATION_STEPS)?;
        self.meter.charge_bytes(lambda.parameters.iter().chain(names).map(|name| name.len()).sum())?;
        let names = if names.is_empty() { &lambda.parameters } else { names };
        let bound: Object = names.iter().cloned().zip(values).collect();
        Ok(lambda
            .parameters
            .iter()
            .all(|name| bound.contains_key(name))
            .then(|| Frame::Entries(Arc::new(bound))))
    }

    /// Opens the function's scope, and tells where its caller's began.
    fn enter(&mut self, function: &Arc<Function>) -> Evaluated<usize> {
        self.open_calls += 1;
        let max_depth = self.environment.max_depth;
        if self.open_calls > max_depth {
            return Err(EvalError::limit(format!(
                "expected calls nested at most {max_depth} deep, found more"
            )));
        }
        let callers_frames = std::mem::replace(&mut self.first_visible_frame, self.frames.len());
        self.frames.push(Frame::Entries(function.captured.clone()));
        if let Some(name) = &function.lambda.own_name {
            self.frames.push(Frame::One(name.clone(), Value::Function(function.clone())));
        }
        Ok(callers_frames)
    }
}
