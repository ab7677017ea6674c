//! FEEL's operators. An operand of the wrong kind gives null.

use super::Evaluator;
use super::scope::Frame;
use crate::compare::Truth;
use crate::limits::{ALLOCATION_STEPS, POWER_STEPS, TEMPORAL_STEPS};
use crate::meter::{Evaluated, Meter};
use crate::temporal::Kind;
use crate::tree::{Arithmetic, Comparison, Link, Logic, Node, Test, Type};
use crate::{Number, Range, Temporal, Value};

impl Evaluator<'_> {
    pub(super) fn follow(&mut self, left: Value, link: &Link) -> Evaluated {
        match link {
            Link::Arithmetic(how, right) => {
                self.eval(right).and_then(|right| self.meter.arithmetic(*how, &left, &right))
            }
            Link::Compare(how, right) => self.compare_with(*how, &left, right).map(Value::from),
            Link::Logic(logic, _) if left.as_bool() == Some(logic.decisive()) => Ok(left),
            Link::Logic(logic, right) => {
                self.eval(right).map(|right| logic.combine(left.as_bool(), right.as_bool()).into())
            }
            Link::Negate => self.meter.negate(&left),
            Link::Between(bounds) => self.between(&left, &bounds.0, &bounds.1),
            Link::In(tests) => self.passes_any(&left, tests),
            Link::InstanceOf(kind) => self.meter.is_instance(&left, kind).map(Value::from),
            Link::Property(name) => self.meter.property(&left, name),
            Link::Filter(filter) => self.filter(&left, filter),
            Link::Call(arguments) => self.call_value(&left, arguments),
            Link::El(link) => self.follow_el(left, link),
        }
    }

    fn compare_with(&mut self, how: Comparison, left: &Value, right: &Node) -> Evaluated<Truth> {
        let right = self.eval(right)?;
        self.meter.compare(how, left, &right)
    }

    fn between(&mut self, value: &Value, low: &Node, high: &Node) -> Evaluated {
        let range =
            Range { start: self.eval(low)?, end: self.eval(high)?, start_included: true, end_included: true };
        self.meter.within(value, &range).map(Value::from)
    }

    fn passes_any(&mut self, value: &Value, tests: &[Test]) -> Evaluated {
        let mut passed = Some(false);
        for test in tests {
            passed = Logic::Or.combine(passed, self.passes(value, test)?);
            if passed == Some(true) {
                break;
            }
        }
        Ok(passed.into())
    }

    fn passes(&mut self, value: &Value, test: &Test) -> Evaluated<Truth> {
        match test {
            Test::Compare(how, bound) => self.compare_with(*how, value, bound),
            Test::Condition(node) => {
                self.eval_in(Frame::Tested(value.clone()), node).map(|truth| truth.as_bool())
            }
            Test::Match(node) => match self.eval(node)? {
                // Its ends could not be compared.
                Value::Null if matches!(node, Node::Range(_)) => Ok(None),
                pattern => self.meter.is_in(value, &pattern),
            },
        }
    }
}

impl Meter {
    fn is_in(&mut self, value: &Value, pattern: &Value) -> Evaluated<Truth> {
        if self.equal(value, pattern)? {
            return Ok(Some(true));
        }
        if let Value::Range(range) = pattern {
            return self.within(value, range);
        }
        for item in pattern.as_list().unwrap_or_default() {
            let in_range = matches!(item, Value::Range(range) if self.within(value, range)? == Some(true));
            if self.equal(value, item)? || in_range {
                return Ok(Some(true));
            }
        }
        Ok(Some(false))
    }

    fn arithmetic(&mut self, how: Arithmetic, left: &Value, right: &Value) -> Evaluated {
        match (how, left, right) {
            (_, Value::Number(a), Value::Number(b)) => self.calculate(how, a, b).map(Value::from),
            (Arithmetic::Add, Value::Text(a), Value::Text(b)) => self.concatenate(a, b),
            (_, Value::Temporal(_), _) | (_, _, Value::Temporal(_)) => {
                self.charge(TEMPORAL_STEPS).map(|()| temporal_arithmetic(how, left, right))
            }
            _ => Ok(Value::Null),
        }
    }

    /// `None` for a division by zero, or a result that is too large.
    pub fn calculate(&mut self, how: Arithmetic, a: &Number, b: &Number) -> Evaluated<Option<Number>> {
        self.charge_arithmetic(a, b)?;
        let result = match how {
            Arithmetic::Add => a.add(b),
            Arithmetic::Subtract => a.subtract(b),
            Arithmetic::Multiply => a.multiply(b),
            Arithmetic::Divide => a.divide(b),
            Arithmetic::Remainder => a.remainder(b),
            Arithmetic::Power => {
                let squarings =
                    b.to_i64().map_or(1, |exponent| exponent.unsigned_abs().max(1).ilog2() as usize);
                self.charge(squarings * POWER_STEPS)?;
                a.power(b)
            }
        };
        self.charge(result.as_ref().map_or(0, Number::steps))?;
        Ok(result)
    }

    pub(super) fn concatenate(&mut self, a: &str, b: &str) -> Evaluated {
        self.charge(ALLOCATION_STEPS).and_then(|()| self.charge_bytes(a.len() + b.len()))?;
        Ok([a, b].concat().into())
    }

    pub(super) fn negate(&mut self, value: &Value) -> Evaluated {
        match value {
            Value::Number(number) => self.charge(number.steps()).map(|()| number.negate().into()),
            Value::Temporal(temporal) => self.charge(ALLOCATION_STEPS).map(|()| temporal.negate().into()),
            _ => Ok(Value::Null),
        }
    }

    /// Of a list, it is the list of the items' properties.
    fn property(&mut self, value: &Value, name: &str) -> Evaluated {
        self.charge_bytes(name.len())?;
        Ok(match (value, name) {
            (Value::Object(entries), _) => entries.get(name).cloned().into(),
            (Value::Temporal(temporal), _) => {
                self.charge(ALLOCATION_STEPS).map(|()| temporal.property(name))?.into()
            }
            (Value::Range(range), "start") => range.start.clone(),
            (Value::Range(range), "end") => range.end.clone(),
            (Value::Range(range), "start included") => range.start_included.into(),
            (Value::Range(range), "end included") => range.end_included.into(),
            (Value::List(items), _) => return self.project(items, name),
            _ => Value::Null,
        })
    }

    /// The result is no deeper than the list.
    fn project(&mut self, items: &[Value], name: &str) -> Evaluated {
        self.charge(ALLOCATION_STEPS + items.len())?;
        let mut properties = Vec::with_capacity(items.len());
        for item in items {
            properties.push(self.property(item, name)?);
        }
        Ok(properties.into())
    }

    fn is_instance(&mut self, value: &Value, kind: &Type) -> Evaluated<bool> {
        self.charge(1)?;
        match (value, kind) {
            (Value::List(items), Type::List(Some(element))) => {
                self.all_instances(&mut items.iter().map(|item| (item, &**element)))
            }
            (Value::Range(range), Type::Range(Some(element))) => self.is_instance(&range.start, element),
            (Value::Object(entries), Type::Context(types)) => {
                self.charge(types.len())?;
                self.charge_bytes(types.iter().map(|(name, _)| name.len()).sum())?;
                let members: Option<Vec<_>> =
                    types.iter().map(|(name, kind)| Some((entries.get(name)?, kind))).collect();
                members.map_or(Ok(false), |members| self.all_instances(&mut members.into_iter()))
            }
            _ => Ok(is_simple_instance(value, kind)),
        }
    }

    /// Null may stand for a member of any type.
    fn all_instances(&mut self, members: &mut dyn Iterator<Item = (&Value, &Type)>) -> Evaluated<bool> {
        for (member, kind) in members {
            if !self.is_instance(member, kind)? && !member.is_null() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn is_simple_instance(value: &Value, kind: &Type) -> bool {
    match (value, kind) {
        (_, Type::Any) => !value.is_null(),
        (Value::Temporal(temporal), _) => matches!(
            (&temporal.0, kind),
            (Kind::Date(_), Type::Date)
                | (Kind::Time(_), Type::Time)
                | (Kind::DateTime(_), Type::DateTime)
                | (Kind::Months(_), Type::Months)
                | (Kind::Nanos(_), Type::Nanos)
        ),
        _ => matches!(
            (value, kind),
            (Value::Null, Type::Null)
                | (Value::Bool(_), Type::Boolean)
                | (Value::Number(_), Type::Number)
                | (Value::Text(_), Type::Text)
                | (Value::List(_), Type::List(None))
                | (Value::Range(_), Type::Range(None))
                | (Value::Function(_), Type::Function)
        ),
    }
}

fn temporal_arithmetic(how: Arithmetic, left: &Value, right: &Value) -> Value {
    let result: Option<Temporal> = match (how, left, right) {
        (Arithmetic::Add, Value::Temporal(a), Value::Temporal(b)) => a.add(b),
        (Arithmetic::Subtract, Value::Temporal(a), Value::Temporal(b)) => a.subtract(b),
        (Arithmetic::Multiply, Value::Temporal(duration), Value::Number(factor))
        | (Arithmetic::Multiply, Value::Number(factor), Value::Temporal(duration)) => {
            duration.multiply(factor)
        }
        (Arithmetic::Divide, Value::Temporal(duration), Value::Number(divisor)) => duration.divide(divisor),
        (Arithmetic::Divide, Value::Temporal(a), Value::Temporal(b)) => return a.ratio(b).into(),
        _ => None,
    };
    result.into()
}
