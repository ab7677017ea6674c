//! The operators of `${…}`, with the coercions of Jakarta's expression language.

use std::cmp::Ordering;

use smol_str::SmolStr;

use super::Evaluator;
use crate::error::excerpt;
use crate::meter::{Evaluated, Meter};
use crate::tree::{Arithmetic, Comparison, ElLink, Link, Name, Node};
use crate::{EvalError, Number, Value, json};

impl Evaluator<'_> {
    pub(super) fn required(&mut self, name: &Name) -> Evaluated {
        self.variable(name)?.ok_or_else(|| {
            EvalError::fault(format!("expected a variable named {}, found none", excerpt(name)))
        })
    }

    /// The first operand of a chain. A method of a missing name is most likely one of a Java bean.
    pub(super) fn chain_start(&mut self, first: &Node, links: &[Link]) -> Evaluated {
        match (first, links) {
            (Node::RequiredName(name), [Link::El(ElLink::Method(method, _)), ..]) => {
                self.variable(name)?.ok_or_else(|| no_bean(name, method))
            }
            _ => self.eval(first),
        }
    }

    pub(super) fn variable_named_by(&mut self, name: &Node) -> Evaluated<Option<Value>> {
        let name = self.eval(name)?;
        self.meter.el_text(&name).and_then(|name| self.variable(&name))
    }

    pub(super) fn template(&mut self, pieces: &[Node]) -> Evaluated {
        let mut text = String::new();
        for piece in pieces {
            let piece = self.eval(piece).and_then(|value| self.meter.el_text(&value))?;
            self.meter.append(&mut text, &piece)?;
        }
        Ok(text.into())
    }

    pub(super) fn follow_el(&mut self, left: Value, link: &ElLink) -> Evaluated {
        let right = match link {
            ElLink::Logic(logic, _) if truth(&left)? == logic.decisive() => {
                return Ok(logic.decisive().into());
            }
            ElLink::Method(name, arguments) => {
                return self
                    .eval_all(arguments)
                    .and_then(|arguments| self.call_method(&left, name, &arguments));
            }
            ElLink::Arithmetic(_, right)
            | ElLink::Compare(_, right)
            | ElLink::Logic(_, right)
            | ElLink::Concatenate(right)
            | ElLink::Index(right) => self.eval(right)?,
            ElLink::Property(name) => name.clone().into(),
            ElLink::Negate | ElLink::Not | ElLink::Empty | ElLink::ToBoolean => Value::Null,
        };
        self.meter.el_operator(link, &left, &right)
    }
}

impl Meter {
    fn el_operator(&mut self, link: &ElLink, left: &Value, right: &Value) -> Evaluated {
        match link {
            ElLink::Arithmetic(how, _) => self.el_arithmetic(*how, left, right),
            ElLink::Compare(how, _) => self.el_compare(*how, left, right).map(Value::from),
            ElLink::Logic(..) => truth(right).map(Value::from),
            ElLink::Concatenate(_) => {
                let (left, right) = (self.el_text(left)?, self.el_text(right)?);
                self.concatenate(&left, &right)
            }
            ElLink::Negate => self.el_number(left).and_then(|number| self.negate(&number.into())),
            ElLink::Not => truth(left).map(|truth| (!truth).into()),
            ElLink::ToBoolean => truth(left).map(Value::from),
            ElLink::Empty => Ok(is_empty(left).into()),
            ElLink::Property(_) | ElLink::Index(_) | ElLink::Method(..) => self.el_member(left, right),
        }
    }

    fn el_arithmetic(&mut self, how: Arithmetic, left: &Value, right: &Value) -> Evaluated {
        let (a, b) = (self.el_number(left)?, self.el_number(right)?);
        self.calculate(how, &a, &b)?.map(Value::from).ok_or_else(|| match b == Number::ZERO {
            true => EvalError::fault(format!("expected a divisor for {a}, found zero")),
            false => EvalError::fault("expected a result that a number can hold, found a larger one"),
        })
    }

    fn el_compare(&mut self, how: Comparison, left: &Value, right: &Value) -> Evaluated<bool> {
        let is_equality = matches!(how, Comparison::Equal | Comparison::NotEqual);
        let order = match (left, right) {
            (Value::Null, Value::Null) => Ordering::Equal,
            (Value::Null, _) | (_, Value::Null) => return Ok(how == Comparison::NotEqual),
            (Value::Number(_), _) | (_, Value::Number(_)) => {
                self.el_number(left)?.cmp(&self.el_number(right)?)
            }
            (Value::Bool(_), _) | (_, Value::Bool(_)) => truth(left)?.cmp(&truth(right)?),
            (Value::Text(_), _) | (_, Value::Text(_)) => {
                let (left, right) = (self.el_text(left)?, self.el_text(right)?);
                self.charge_bytes(left.len().min(right.len())).map(|()| left.cmp(&right))?
            }
            _ if is_equality => return Ok(self.equal(left, right)? == (how == Comparison::Equal)),
            _ => {
                self.order(left, right)?.ok_or_else(|| mismatch("numbers or texts to put in order", left))?
            }
        };
        Ok(how.holds(order))
    }

    /// A path through null, a missing entry and an index past the end are all null.
    fn el_member(&mut self, owner: &Value, key: &Value) -> Evaluated {
        let member = match (owner, key) {
            (Value::Null, _) | (_, Value::Null) => None,
            (Value::Object(entries), _) => {
                let key = self.el_text(key)?;
                self.charge_bytes(key.len()).map(|()| entries.get(&key))?
            }
            (Value::List(items), _) => {
                let index = self.el_number(key).map_err(|error| match error.is_limit() {
                    true => error,
                    false => mismatch("a number as the index of a list", key),
                })?;
                index.truncate().and_then(|index| items.get(usize::try_from(index).ok()?))
            }
            _ => {
                return Err(mismatch(
                    &format!("an object or a list with {}", excerpt(&self.el_text(key)?)),
                    owner,
                ));
            }
        };
        Ok(member.cloned().into())
    }

    pub(super) fn el_number(&mut self, value: &Value) -> Evaluated<Number> {
        let number = match value {
            Value::Number(number) => Some(number.clone()),
            Value::Null => Some(Number::ZERO),
            Value::Text(text) if text.is_empty() => Some(Number::ZERO),
            Value::Text(text) => self.charge_bytes(text.len()).map(|()| Number::parse(text))?,
            _ => None,
        };
        number.ok_or_else(|| mismatch("a number", value))
    }

    /// Null is empty text, and lists and objects are JSON.
    pub(super) fn el_text(&mut self, value: &Value) -> Evaluated<SmolStr> {
        let max_depth = self.max_depth();
        let spelt = match value {
            Value::Null => return Ok("".into()),
            Value::Text(text) => return Ok(text.clone()),
            Value::Temporal(temporal) => self.text(&temporal.to_iso())?,
            _ => self.spell(|max_bytes| json::store(value, max_depth, max_bytes))?,
        };
        self.el_text(&spelt)
    }
}

fn truth(value: &Value) -> Evaluated<bool> {
    match value {
        Value::Bool(truth) => Ok(*truth),
        Value::Null => Ok(false),
        Value::Text(text) => Ok(text.eq_ignore_ascii_case("true")),
        _ => Err(mismatch("a boolean", value)),
    }
}

pub(super) fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Text(text) => text.is_empty(),
        Value::List(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
        _ => false,
    }
}

pub(super) fn mismatch(expected: &str, found: &Value) -> EvalError {
    let found = found
        .as_text()
        .map_or_else(|| found.type_name().into(), |text| format!("the text {}", excerpt(text)));
    EvalError::fault(format!("expected {expected}, found {found}"))
}

fn no_bean(name: &str, method: &str) -> EvalError {
    EvalError::fault(format!(
        "expected a variable named {} to call {} on, found none; Java beans cannot be called, so do this in a job",
        excerpt(name),
        excerpt(method),
    ))
}

pub(super) fn no_java_function(name: &str) -> EvalError {
    EvalError::fault(format!(
        "expected `getVariable(name)`, `hasVariable(name)` or `now()`, found a call of {}; FEEL has more functions",
        excerpt(name)
    ))
}
