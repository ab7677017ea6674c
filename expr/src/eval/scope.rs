//! Finds what a name stands for: a local value first, else a variable.

use std::sync::Arc;

use super::Evaluator;
use crate::limits::{ALLOCATION_STEPS, TEXT_BYTES_PER_STEP};
use crate::meter::Evaluated;
use crate::tree::{Name, Node, TESTED};
use crate::{Object, Value};

pub(super) enum Frame {
    One(Name, Value),
    Entries(Arc<Object>),
    /// In a filter: the entries of the item, then `item`.
    Item(Value),
    /// In a `for`: the results so far.
    Partial(Arc<Vec<Value>>),
    /// In a unary test: `?`.
    Tested(Value),
}

impl Frame {
    fn get(&self, name: &str) -> Option<Value> {
        match self {
            Frame::One(own, value) => (**own == *name).then(|| value.clone()),
            Frame::Entries(entries) => entries.get(name).cloned(),
            Frame::Item(item) => {
                let entry = item.as_object().and_then(|entries| entries.get(name));
                entry.or((name == "item").then_some(item)).cloned()
            }
            Frame::Partial(results) => (name == "partial").then(|| Value::List(results.clone())),
            Frame::Tested(value) => (name == TESTED).then(|| value.clone()),
        }
    }
}

impl Evaluator<'_> {
    pub(super) fn eval_in(&mut self, frame: Frame, node: &Node) -> Evaluated {
        self.frames.push(frame);
        let value = self.eval(node);
        self.frames.pop();
        value
    }

    pub(super) fn lookup(&mut self, name: &Name) -> Evaluated<Option<Value>> {
        match self.local(name)? {
            None => self.variable(name),
            found => Ok(found),
        }
    }

    pub(super) fn local(&mut self, name: &str) -> Evaluated<Option<Value>> {
        const FRAMES_PER_STEP: usize = 8;
        let visible = &self.frames[self.first_visible_frame..];
        let compared = visible.len().saturating_mul(name.len() / TEXT_BYTES_PER_STEP);
        self.meter.charge(compared.saturating_add(visible.len() / FRAMES_PER_STEP))?;
        Ok(visible.iter().rev().find_map(|frame| frame.get(name)))
    }

    pub(super) fn variable(&mut self, name: &Name) -> Evaluated<Option<Value>> {
        self.meter.charge_bytes(name.len())?;
        if let Some(known) = self.variables.get(name) {
            return Ok(known.clone());
        }
        self.meter.charge(ALLOCATION_STEPS)?;
        let value = self.environment.variables.get(name);
        self.variables.insert(name.clone(), value.clone());
        Ok(value)
    }
}
