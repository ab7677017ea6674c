//! FEEL's equality and order. They are metered, since shared parts can make a huge value out of little memory.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

use crate::limits::ALLOCATION_STEPS;
use crate::meter::{Evaluated, Meter};
use crate::tree::{Comparison, Logic};
use crate::{Range, Value};

/// True, false, or FEEL's null for "cannot tell".
pub(crate) type Truth = Option<bool>;

impl Logic {
    /// The operand that settles the result alone.
    pub fn decisive(self) -> bool {
        self == Logic::Or
    }

    pub fn combine(self, a: Truth, b: Truth) -> Truth {
        let decisive = Some(self.decisive());
        if a == decisive || b == decisive { decisive } else { a.and(b) }
    }
}

impl Comparison {
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Comparison::Equal => order.is_eq(),
            Comparison::NotEqual => order.is_ne(),
            Comparison::Less => order.is_lt(),
            Comparison::LessOrEqual => order.is_le(),
            Comparison::Greater => order.is_gt(),
            Comparison::GreaterOrEqual => order.is_ge(),
        }
    }
}

impl Meter {
    pub fn compare(&mut self, how: Comparison, a: &Value, b: &Value) -> Evaluated<Truth> {
        Ok(match how {
            Comparison::Equal => self.equality(a, b)?,
            Comparison::NotEqual => self.equality(a, b)?.map(|equal| !equal),
            _ => self.order(a, b)?.map(|order| how.holds(order)),
        })
    }

    /// `None` unless both are numbers, texts, or dates, times or durations of one kind.
    pub fn order(&mut self, a: &Value, b: &Value) -> Evaluated<Option<Ordering>> {
        Ok(match (a, b) {
            (Value::Number(a), Value::Number(b)) => Some(a.cmp(b)),
            (Value::Text(a), Value::Text(b)) => {
                self.charge_bytes(a.len().min(b.len()))?;
                Some(a.cmp(b))
            }
            (Value::Temporal(a), Value::Temporal(b)) => a.compare(b),
            _ => None,
        })
    }

    /// Null can be compared with anything. Other values of different kinds cannot be compared.
    fn equality(&mut self, a: &Value, b: &Value) -> Evaluated<Truth> {
        let comparable = a.is_null() || b.is_null() || a.type_name() == b.type_name();
        comparable.then(|| self.equal(a, b)).transpose()
    }

    pub fn equal(&mut self, a: &Value, b: &Value) -> Evaluated<bool> {
        self.charge(1)?;
        match (a, b) {
            (Value::List(a), Value::List(b)) => {
                Ok(a.len() == b.len() && self.all_equal(&mut a.iter().zip(b.iter()))?)
            }
            (Value::Object(a), Value::Object(b)) if a.len() == b.len() => {
                for (a, b) in a.keys().zip(b.keys()) {
                    self.charge(1).and_then(|()| self.charge_bytes(a.len()))?;
                    if a != b {
                        return Ok(false);
                    }
                }
                self.all_equal(&mut a.values().zip(b.values()))
            }
            (Value::Range(a), Value::Range(b)) => Ok((a.start_included, a.end_included)
                == (b.start_included, b.end_included)
                && self.all_equal(&mut [(&a.start, &b.start), (&a.end, &b.end)].into_iter())?),
            (Value::Null | Value::Bool(_) | Value::Function(_), _) => Ok(a == b),
            _ => Ok(self.order(a, b)? == Some(Ordering::Equal)),
        }
    }

    fn all_equal(&mut self, pairs: &mut dyn Iterator<Item = (&Value, &Value)>) -> Evaluated<bool> {
        for (a, b) in pairs {
            if !self.equal(a, b)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The index of the first item that equals the value.
    pub fn position(&mut self, items: &[Value], value: &Value) -> Evaluated<Option<usize>> {
        for (index, item) in items.iter().enumerate() {
            if self.equal(item, value)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    pub fn within(&mut self, value: &Value, range: &Range) -> Evaluated<Truth> {
        let (Some(to_start), Some(to_end)) =
            (self.order(value, &range.start)?, self.order(value, &range.end)?)
        else {
            return Ok(None);
        };
        let past_start = to_start.is_gt() || (to_start.is_eq() && range.start_included);
        Ok(Some(past_start && (to_end.is_lt() || (to_end.is_eq() && range.end_included))))
    }

    /// Each distinct value with how often it occurs, in order of first occurrence. The cost is linear.
    pub fn tally<'v>(
        &mut self,
        values: impl IntoIterator<Item = &'v Value>,
    ) -> Evaluated<Vec<(&'v Value, usize)>> {
        let mut tally: Vec<(&Value, usize)> = Vec::new();
        let mut places = HashMap::new();
        for value in values {
            let mut hasher = DefaultHasher::new();
            self.hash(value, &mut hasher)?;
            // Unequal values that share a hash take the next free one.
            let mut hash = hasher.finish();
            loop {
                let place = *places.entry(hash).or_insert(tally.len());
                if place == tally.len() {
                    self.charge(ALLOCATION_STEPS)?;
                    tally.push((value, 0));
                } else if !self.equal(tally[place].0, value)? {
                    hash = hash.wrapping_add(1);
                    continue;
                }
                tally[place].1 += 1;
                break;
            }
        }
        Ok(tally)
    }

    /// Equal values hash alike.
    fn hash(&mut self, value: &Value, hasher: &mut DefaultHasher) -> Evaluated<()> {
        self.charge(1)?;
        discriminant(value).hash(hasher);
        match value {
            Value::Null | Value::Function(_) => {}
            Value::Bool(truth) => truth.hash(hasher),
            Value::Number(number) => number.hash(hasher),
            Value::Text(text) => self.charge_bytes(text.len()).map(|()| text.hash(hasher))?,
            Value::Temporal(temporal) => temporal.position().hash(hasher),
            Value::Range(range) => {
                self.hash(&range.start, hasher).and_then(|()| self.hash(&range.end, hasher))?
            }
            Value::List(items) => {
                items.len().hash(hasher);
                items.iter().try_for_each(|item| self.hash(item, hasher))?;
            }
            Value::Object(entries) => {
                entries.len().hash(hasher);
                for (name, value) in entries.iter() {
                    self.hash(&name.clone().into(), hasher)?;
                    self.hash(value, hasher)?;
                }
            }
        }
        Ok(())
    }
}
