//! A search's filter: reading it, testing a row, and telling a subject what it may leave out.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::Row;
use super::field::{Cell, Field, Kind};
use super::like::Pattern;
use crate::Problem;
use crate::camunda::keys::Key;
use crate::camunda::problems::unsupported;

/// Each row is held against every alternative and every variable's condition.
const LONGEST_LIST: usize = 100;

/// All of its conditions must hold and, if it has alternatives, one of them.
#[derive(Default)]
pub(in crate::camunda) struct Filter {
    conditions: Vec<Condition>,
    alternatives: Vec<Filter>,
}

struct Condition {
    field: &'static Field,
    /// The variable whose value is tested.
    variable: Option<String>,
    test: Test,
}

enum Test {
    In(BTreeSet<Cell>),
    NotIn(BTreeSet<Cell>),
    Exists(bool),
    /// How the row's value may compare with this one.
    Compares(Cell, fn(Ordering) -> bool),
    Like(Pattern),
}

impl Filter {
    pub(super) fn by_key(field: &'static Field, key: Key) -> Self {
        let condition = Condition { field, variable: None, test: Test::In([Cell::Key(key.0)].into()) };
        Self { conditions: vec![condition], alternatives: Vec::new() }
    }

    pub(super) fn read(mut given: Map<String, Value>, fields: &'static [Field]) -> Result<Self, Problem> {
        let alternatives = objects("$or", given.remove("$or").unwrap_or_default())?;
        let alternatives = alternatives.into_iter().map(|given| Self::read_conditions(given, fields));
        Ok(Self {
            alternatives: alternatives.collect::<Result<_, _>>()?,
            ..Self::read_conditions(given, fields)?
        })
    }

    fn read_conditions(given: Map<String, Value>, fields: &'static [Field]) -> Result<Self, Problem> {
        let mut conditions = Vec::new();
        // Some clients write out every field, with null or an empty list for those that they do not mean.
        for (name, value) in given
            .into_iter()
            .filter(|(_, value)| !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty()))
        {
            let field = Field::find(fields.iter(), &name, "filter")?;
            let mut add = |variable: Option<&str>, value: &Value| {
                let tests = Test::read_all(field, value)?.into_iter();
                conditions.extend(tests.map(|test| Condition {
                    field,
                    variable: variable.map(str::to_owned),
                    test,
                }));
                Ok::<_, Problem>(())
            };
            if field.kind != Kind::Variables {
                add(None, &value)?;
                continue;
            }
            for pair in objects(&name, value)? {
                let (Some(Value::String(variable)), Some(value), 2) =
                    (pair.get("name"), pair.get("value"), pair.len())
                else {
                    return Err(Problem::invalid(format_args!(
                        "each of the filter's `{name}` needs just `name` and `value`"
                    )));
                };
                add(Some(variable), value)?;
            }
        }
        Ok(Self { conditions, alternatives: Vec::new() })
    }

    pub(super) fn matches(&self, row: &Row) -> bool {
        self.conditions.iter().all(|condition| condition.holds(row))
            && (self.alternatives.is_empty() || self.alternatives.iter().any(|other| other.matches(row)))
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.tests(name).next().is_some() || self.alternatives.iter().any(|other| other.mentions(name))
    }

    /// Whether a row with this text in the field could match.
    pub fn allows(&self, name: &str, text: &str) -> bool {
        self.tests(name).all(|test| test.holds(&[Cell::Text(text.into())]))
    }

    /// Whether the flag must be set.
    pub fn demands(&self, name: &str) -> bool {
        self.only(name) == Some(&Cell::Flag(true))
    }

    /// The one text that the field must have.
    pub fn text(&self, name: &str) -> Option<&str> {
        if let Cell::Text(text) = self.only(name)? { Some(text) } else { None }
    }

    /// The one key that the field must have.
    pub fn key(&self, name: &str) -> Option<Key> {
        if let Cell::Key(key) = self.only(name)? { Some(Key(*key)) } else { None }
    }

    /// If the field must have one of some keys: the ids that those lead to.
    pub fn leads(&self, name: &str, id: impl Fn(Key) -> Option<u64>) -> Option<Vec<u64>> {
        let lead = |cell: &Cell| if let Cell::Key(key) = cell { id(Key(*key)) } else { None };
        Some(self.choices(name)?.iter().filter_map(lead).collect())
    }

    /// Whether it tests only the first fields, in any way, and the second, for one text each.
    pub fn is_only(&self, freely: &[&str], by_text: &[&str]) -> bool {
        let is_simple = |Condition { field: Field { name, .. }, .. }: &Condition| {
            freely.contains(name)
                || by_text.contains(name) && self.tests(name).count() == 1 && self.text(name).is_some()
        };
        self.alternatives.is_empty() && self.conditions.iter().all(is_simple)
    }

    fn tests(&self, name: &str) -> impl Iterator<Item = &Test> {
        self.conditions
            .iter()
            .filter(move |condition| condition.field.name == name)
            .map(|condition| &condition.test)
    }

    fn choices(&self, name: &str) -> Option<&BTreeSet<Cell>> {
        self.tests(name).find_map(|test| if let Test::In(cells) = test { Some(cells) } else { None })
    }

    fn only(&self, name: &str) -> Option<&Cell> {
        self.choices(name).filter(|cells| cells.len() == 1)?.first()
    }
}

fn objects(name: &str, list: Value) -> Result<Vec<Map<String, Value>>, Problem> {
    let objects = serde_json::from_value::<Option<Vec<_>>>(list).ok().map(Option::unwrap_or_default);
    match objects {
        None => Err(Problem::invalid(format_args!("expected the filter's `{name}` as a list of objects"))),
        Some(objects) if objects.len() > LONGEST_LIST => Err(Problem::too_large(format_args!(
            "the filter's `{name}` is past the limit of {LONGEST_LIST} items"
        ))),
        Some(objects) => Ok(objects),
    }
}

impl Condition {
    fn holds(&self, row: &Row) -> bool {
        let (kind, value) = (self.field.kind, row.value(self.field.name));
        let cells: Vec<_> = match (value, &self.variable) {
            (Value::Array(pairs), Some(name)) => {
                pairs.iter().filter(|pair| pair[0] == *name).filter_map(|pair| kind.cell(&pair[1])).collect()
            }
            (Value::Array(items), None) => items.iter().filter_map(|item| kind.cell(item)).collect(),
            _ => kind.cell(value).into_iter().collect(),
        };
        self.test.holds(&cells)
    }
}

impl Test {
    fn read_all(field: &Field, given: &Value) -> Result<Vec<Self>, Problem> {
        let Value::Object(operators) = given else { return Ok(vec![Self::read(field, "$eq", given)?]) };
        let meant = operators.iter().filter(|(_, operand)| !operand.is_null());
        meant.map(|(operator, operand)| Self::read(field, operator, operand)).collect()
    }

    fn read(&Field { name, kind, .. }: &Field, operator: &str, operand: &Value) -> Result<Self, Problem> {
        let unfit = |expected: &str, found: &Value| {
            Problem::invalid(format_args!(
                "the filter's `{name}`: expected {expected}, found {:.200}",
                found.to_string()
            ))
        };
        let cell = |value: &Value| kind.cell(value).ok_or_else(|| unfit(&kind.expected(), value));
        let cells = || {
            operand
                .as_array()
                .ok_or_else(|| unfit("a list", operand))?
                .iter()
                .map(cell)
                .collect::<Result<BTreeSet<_>, Problem>>()
        };
        let is_ordered = matches!(kind, Kind::Number | Kind::Date);
        Ok(match operator {
            "$eq" => Self::In([cell(operand)?].into()),
            "$neq" => Self::NotIn([cell(operand)?].into()),
            "$in" => Self::In(cells()?),
            "$notIn" => Self::NotIn(cells()?),
            "$exists" => Self::Exists(operand.as_bool().ok_or_else(|| unfit("true or false", operand))?),
            "$gt" if is_ordered => Self::Compares(cell(operand)?, Ordering::is_gt),
            "$gte" if is_ordered => Self::Compares(cell(operand)?, Ordering::is_ge),
            "$lt" if is_ordered => Self::Compares(cell(operand)?, Ordering::is_lt),
            "$lte" if is_ordered => Self::Compares(cell(operand)?, Ordering::is_le),
            "$like" if !is_ordered && !matches!(kind, Kind::Key | Kind::JobKey | Kind::Flag) => Self::Like(
                operand.as_str().and_then(Pattern::new).ok_or_else(|| unfit(Pattern::EXPECTED, operand))?,
            ),
            _ => return Err(unsupported(format_args!("Perdure cannot filter `{name}` with `{operator}`"))),
        })
    }

    /// `cells` has the row's value, or each of a list, or none for null.
    fn holds(&self, cells: &[Cell]) -> bool {
        match self {
            Self::In(wanted) => cells.iter().any(|cell| wanted.contains(cell)),
            Self::NotIn(unwanted) => !cells.iter().any(|cell| unwanted.contains(cell)),
            Self::Exists(exists) => cells.is_empty() != *exists,
            Self::Compares(bound, is_right) => cells.iter().any(|cell| is_right(cell.cmp(bound))),
            Self::Like(pattern) => {
                cells.iter().any(|cell| matches!(cell, Cell::Text(text) if pattern.matches(text)))
            }
        }
    }
}
