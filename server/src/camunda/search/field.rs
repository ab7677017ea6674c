//! What rows are filtered and sorted by.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Problem;
use crate::camunda::keys::Key;
use crate::camunda::problems::unsupported;

pub(in crate::camunda) const TENANT_FIELD: Field = Field::new("tenantId", Kind::Text);

pub(in crate::camunda) struct Field {
    pub name: &'static str,
    pub kind: Kind,
    /// Rows come in its order, so sorting by it costs nothing.
    pub is_rising: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::camunda) enum Kind {
    Key,
    /// Any of a job's keys stands for its id.
    JobKey,
    Text,
    /// A list, which matches if one of its items does.
    Texts,
    Number,
    Date,
    Flag,
    /// Text, of which only these are honoured.
    Choice(&'static [&'static str]),
    /// Pairs of a name and a JSON text.
    Variables,
}

/// A value in the form in which it compares. A date is its milliseconds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Cell {
    Flag(bool),
    Number(i64),
    Key(u128),
    Text(String),
}

impl Field {
    pub const fn new(name: &'static str, kind: Kind) -> Self {
        Self { name, kind, is_rising: false }
    }

    pub const fn rising(self) -> Self {
        Self { is_rising: true, ..self }
    }

    /// `verb` is what the field was asked for.
    pub(super) fn find(
        fields: impl Iterator<Item = &'static Self> + Clone,
        name: &str,
        verb: &str,
    ) -> Result<&'static Self, Problem> {
        fields.clone().find(|field| field.name == name).ok_or_else(|| {
            let names: Vec<_> = fields.map(|field| field.name).collect();
            unsupported(format_args!(
                "Perdure cannot {verb} by `{name}` here; it can by {}",
                names.join(", ")
            ))
        })
    }
}

impl Kind {
    pub(super) fn cell(self, value: &Value) -> Option<Cell> {
        Some(match self {
            Self::Key => Cell::Key(Key::deserialize(value).ok()?.0),
            Self::JobKey => {
                let key = Key::deserialize(value).ok()?;
                Cell::Key(key.job().map_or(key.0, |(id, _)| id.into()))
            }
            Self::Number => Cell::Number(value.as_i64()?),
            Self::Date => Cell::Number(value.as_str()?.parse::<jiff::Timestamp>().ok()?.as_millisecond()),
            Self::Flag => Cell::Flag(value.as_bool()?),
            Self::Choice(names) => Cell::Text(value.as_str().filter(|name| names.contains(name))?.into()),
            Self::Text | Self::Texts | Self::Variables => Cell::Text(value.as_str()?.into()),
        })
    }

    pub(super) fn expected(self) -> String {
        match self {
            Self::Key | Self::JobKey => "a key (decimal digits)".into(),
            Self::Number => "a whole number".into(),
            Self::Date => "a time such as 2030-01-01T00:00:00Z".into(),
            Self::Flag => "true or false".into(),
            Self::Choice(names) => format!("one of those that Perdure can search for ({})", names.join(", ")),
            Self::Text | Self::Texts | Self::Variables => "text".into(),
        }
    }
}
