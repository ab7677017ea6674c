//! Counts the steps of an evaluation, and builds its values so that none is too large or too deep.

use std::collections::HashMap;
use std::sync::Arc;

use crate::limits::{ALLOCATION_STEPS, ENTRY_STEPS, MAX_VALUE_DEPTH, OBJECT_STEPS, TEXT_BYTES_PER_STEP};
use crate::{EvalError, Number, Object, Value};

pub(crate) type Evaluated<T = Value> = Result<T, EvalError>;

/// A smaller value is measured again each time, which is cheaper than remembering its depth.
const NODES_WORTH_REMEMBERING: usize = 16;

pub(crate) struct Meter {
    steps_left: u64,
    max_steps: u64,
    max_depth: usize,
    /// Depths by address. Holding the value keeps the address from being used again.
    depths: HashMap<*const (), (usize, Value)>,
}

impl Meter {
    pub fn new(max_steps: u64, max_depth: usize) -> Self {
        Meter {
            steps_left: max_steps,
            max_steps,
            max_depth: max_depth.min(MAX_VALUE_DEPTH),
            depths: HashMap::new(),
        }
    }

    pub fn steps_taken(&self) -> u64 {
        self.max_steps - self.steps_left
    }

    pub fn max_depth(&self) -> usize {
        self.max_depth
    }

    pub fn charge(&mut self, steps: usize) -> Evaluated<()> {
        self.steps_left = self.steps_left.checked_sub(steps as u64).ok_or_else(|| self.exhausted())?;
        Ok(())
    }

    pub fn charge_bytes(&mut self, bytes: usize) -> Evaluated<()> {
        self.charge(bytes / TEXT_BYTES_PER_STEP)
    }

    pub fn charge_arithmetic(&mut self, a: &Number, b: &Number) -> Evaluated<()> {
        self.charge(a.steps() + b.steps())
    }

    fn exhausted(&self) -> EvalError {
        EvalError::limit(format!(
            "expected an evaluation of at most {} steps, found a longer one",
            self.max_steps
        ))
    }

    /// Adds to a text under construction, paying first.
    pub fn append(&mut self, text: &mut String, piece: &str) -> Evaluated<()> {
        self.charge(1 + piece.len() / TEXT_BYTES_PER_STEP)?;
        text.push_str(piece);
        Ok(())
    }

    pub fn text(&mut self, text: &str) -> Evaluated {
        self.charge(ALLOCATION_STEPS + text.len() / TEXT_BYTES_PER_STEP)?;
        Ok(text.into())
    }

    /// Spells a value with a writer that stops at the number of bytes that it is given.
    pub fn spell(&mut self, write: impl FnOnce(usize) -> Evaluated<String>) -> Evaluated {
        // A writer may visit a value for every two bytes.
        let max_bytes = usize::try_from(self.steps_left).unwrap_or(usize::MAX).saturating_mul(2);
        let text =
            write(max_bytes).map_err(|error| if error.is_limit() { self.exhausted() } else { error })?;
        self.charge(ALLOCATION_STEPS + text.len() / 2)?;
        Ok(text.into())
    }

    /// Pays for each item as it comes, so the items may be more than memory could hold.
    pub fn list(&mut self, items: impl IntoIterator<Item = Value>) -> Evaluated {
        self.charge(ALLOCATION_STEPS)?;
        let items = items.into_iter();
        let mut list = Vec::with_capacity(items.size_hint().0.min(self.steps_left as usize));
        for item in items {
            self.admit(&item)?;
            list.push(item);
        }
        Ok(list.into())
    }

    pub fn object(&mut self, entries: Object) -> Evaluated {
        self.charge(OBJECT_STEPS)?;
        for (name, value) in &entries {
            self.charge(ENTRY_STEPS + name.len() / TEXT_BYTES_PER_STEP)?;
            self.admit(value)?;
        }
        Ok(entries.into())
    }

    /// Pays for a place in a list or context, and checks that the value leaves room for that level.
    pub fn admit(&mut self, member: &Value) -> Evaluated<()> {
        self.charge(1)?;
        match self.max_depth.checked_sub(1).and_then(|room| self.measure(member, room)) {
            Some(_) => Ok(()),
            None => Err(EvalError::too_deep(self.max_depth)),
        }
    }

    /// The depth of a value and the nodes visited to learn it. `None` if it is deeper than `room`.
    fn measure(&mut self, value: &Value, room: usize) -> Option<(usize, usize)> {
        match value {
            Value::List(items) => self.measure_members(value, items, items.iter(), room),
            Value::Object(entries) => self.measure_members(value, entries, entries.values(), room),
            Value::Function(function) => {
                self.measure_members(value, function, function.captured.values(), room)
            }
            _ => Some((0, 1)),
        }
    }

    fn measure_members<'v, T>(
        &mut self,
        value: &Value,
        holder: &Arc<T>,
        members: impl Iterator<Item = &'v Value>,
        room: usize,
    ) -> Option<(usize, usize)> {
        let address = Arc::as_ptr(holder).cast();
        // What is remembered is held there too, so a value with one owner need not be looked for.
        if Arc::strong_count(holder) > 1
            && let Some(&(depth, _)) = self.depths.get(&address)
        {
            return (depth <= room).then_some((depth, 1));
        }
        let (room, mut depth, mut visited) = (room.checked_sub(1)?, 1, 1);
        for member in members {
            let (member_depth, member_visited) = self.measure(member, room)?;
            depth = depth.max(member_depth + 1);
            visited += member_visited;
        }
        if visited >= NODES_WORTH_REMEMBERING {
            self.depths.insert(address, (depth, value.clone()));
            visited = 1;
        }
        Some((depth, visited))
    }
}
