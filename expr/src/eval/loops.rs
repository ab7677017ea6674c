//! `for`, `some`, `every`, filters and indexes.

use std::sync::Arc;

use super::Evaluator;
use super::scope::Frame;
use crate::compare::Truth;
use crate::limits::{ALLOCATION_STEPS, TEMPORAL_STEPS};
use crate::meter::Evaluated;
use crate::temporal::Kind;
use crate::tree::{Iteration, Link, Logic, Loop, Node};
use crate::{Number, Value};

/// What a loop has gathered so far.
enum Gathered {
    Results(Arc<Vec<Value>>),
    Verdict(Logic, Truth),
    /// A source was neither a list nor a range.
    Nothing,
}

impl Gathered {
    fn is_final(&self) -> bool {
        match self {
            Gathered::Results(_) => false,
            Gathered::Verdict(logic, truth) => *truth == Some(logic.decisive()),
            Gathered::Nothing => true,
        }
    }
}

type Items = Box<dyn Iterator<Item = Value>>;

impl Evaluator<'_> {
    pub(super) fn repeat(&mut self, repetition: &Loop) -> Evaluated {
        self.meter.charge(ALLOCATION_STEPS)?;
        let mut gathered = match repetition.quantifier {
            None => Gathered::Results(Arc::default()),
            Some(logic) => Gathered::Verdict(logic, Some(!logic.decisive())),
        };
        self.iterate(&repetition.iterations, &repetition.body, &mut gathered)?;
        Ok(match gathered {
            Gathered::Results(results) => Value::List(results),
            Gathered::Verdict(_, truth) => truth.into(),
            Gathered::Nothing => Value::Null,
        })
    }

    fn iterate(&mut self, iterations: &[Iteration], body: &Node, gathered: &mut Gathered) -> Evaluated<()> {
        let Some((iteration, inner)) = iterations.split_first() else {
            return self.gather(body, gathered);
        };
        self.descend()?;
        match self.items(iteration)? {
            None => *gathered = Gathered::Nothing,
            Some(mut items) => {
                while let Some(item) = items.next().filter(|_| !gathered.is_final()) {
                    self.meter.charge(if item.as_temporal().is_some() { TEMPORAL_STEPS } else { 0 })?;
                    self.frames.push(Frame::One(iteration.name.clone(), item));
                    self.iterate(inner, body, gathered)?;
                    self.frames.pop();
                }
            }
        }
        self.open_nodes -= 1;
        Ok(())
    }

    fn gather(&mut self, body: &Node, gathered: &mut Gathered) -> Evaluated<()> {
        match gathered {
            Gathered::Results(results) => {
                let result = self.eval_in(Frame::Partial(results.clone()), body)?;
                self.meter.admit(&result)?;
                // The list is copied only if the body kept hold of `partial`.
                self.meter.charge(if Arc::strong_count(results) > 1 { 2 * results.len() } else { 0 })?;
                Arc::make_mut(results).push(result);
            }
            Gathered::Verdict(logic, truth) => *truth = logic.combine(*truth, self.eval(body)?.as_bool()),
            Gathered::Nothing => {}
        }
        Ok(())
    }

    fn items(&mut self, iteration: &Iteration) -> Evaluated<Option<Items>> {
        Ok(match (self.eval(&iteration.source)?, &iteration.end) {
            (start, Some(end)) => sequence(&start, &self.eval(end)?),
            (Value::List(items), None) => {
                Some(Box::new((0..items.len()).map(move |index| items[index].clone())))
            }
            _ => None,
        })
    }

    pub(super) fn filter(&mut self, list: &Value, filter: &Node) -> Evaluated {
        let Some(items) = list.as_list() else { return Ok(Value::Null) };
        // An index is found without an item in scope, so that no entry of an item hides its variables.
        if !is_condition(filter)
            && let Value::Number(position) = self.eval(filter)?
        {
            return Ok(item_at(items, &position));
        }
        let mut kept = Vec::new();
        for item in items {
            if self.eval_in(Frame::Item(item.clone()), filter)?.as_bool() == Some(true) {
                kept.push(item.clone());
            }
        }
        self.meter.charge(ALLOCATION_STEPS + kept.len()).map(|()| kept.into())
    }
}

/// Whether its shape alone shows that it is no number.
fn is_condition(node: &Node) -> bool {
    let Node::Chain(_, links) = node else { return matches!(node, Node::Loop(_)) };
    matches!(
        links.last(),
        Some(Link::Compare(..) | Link::Logic(..) | Link::Between(_) | Link::In(_) | Link::InstanceOf(_))
    )
}

fn item_at(items: &[Value], position: &Number) -> Value {
    let index =
        position.truncate().and_then(|position| crate::functions::index_of_position(position, items.len()));
    index.and_then(|index| items.get(index)).cloned().into()
}

/// Whole numbers or days from one end to the other, up or down. They are made as they are needed.
fn sequence(start: &Value, end: &Value) -> Option<Items> {
    fn steps(start: i64, end: i64) -> impl Iterator<Item = i64> {
        std::iter::successors(Some(start), move |&at| {
            (at != end).then(|| if at < end { at + 1 } else { at - 1 })
        })
    }
    if let (Value::Number(start), Value::Number(end)) = (start, end) {
        return Some(Box::new(steps(start.to_i64()?, end.to_i64()?).map(Value::from)));
    }
    let (&Kind::Date(start), &Kind::Date(end)) = (&start.as_temporal()?.0, &end.as_temporal()?.0) else {
        return None;
    };
    Some(Box::new(
        steps(0, start.days_until(end)).map(move |days| start.add_days(days).map(Kind::Date).into()),
    ))
}
