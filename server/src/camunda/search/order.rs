//! The order of a search's rows, and cursors into it.

use std::cmp::Reverse;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use super::field::{Cell, Field, Kind};
use super::{Row, WINDOW};
use crate::Problem;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Sort {
    field: String,
    order: Option<Direction>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Direction {
    #[serde(alias = "asc")]
    Asc,
    #[serde(alias = "desc")]
    Desc,
}

/// By some fields, and then by group and key, which no two rows share.
pub(super) struct Order {
    fields: Vec<(&'static Field, Direction)>,
    last: Direction,
}

/// Where a row stands in an order.
pub(super) type Rank = Vec<Term>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Term {
    Up(Cell),
    Down(Reverse<Cell>),
    /// Null comes last in either direction.
    Missing,
}

impl Direction {
    fn term(self, cell: Cell) -> Term {
        if self == Self::Asc { Term::Up(cell) } else { Term::Down(Reverse(cell)) }
    }
}

impl Order {
    pub fn read(sorts: Vec<Sort>, known: &'static [Field]) -> Result<Self, Problem> {
        let mut fields = Vec::<(&Field, _)>::new();
        for Sort { field, order } in sorts {
            let sortable = known.iter().filter(|field| !matches!(field.kind, Kind::Texts | Kind::Variables));
            let field = Field::find(sortable, &field, "sort")?;
            if fields.iter().all(|(earlier, _)| earlier.name != field.name) {
                fields.push((field, order.unwrap_or(Direction::Asc)));
            }
        }
        Ok(match fields[..] {
            [(_, last), ..] if fields.iter().all(|(field, way)| field.is_rising && *way == last) => {
                Self { fields: Vec::new(), last }
            }
            _ => Self { fields, last: Direction::Asc },
        })
    }

    pub fn is_by_group(&self) -> bool {
        self.fields.is_empty()
    }

    pub fn is_falling(&self) -> bool {
        self.last == Direction::Desc
    }

    pub fn rank(&self, row: &Row) -> Rank {
        let terms = self.fields.iter().map(|(field, way)| {
            field.kind.cell(row.value(field.name)).map_or(Term::Missing, |cell| way.term(cell))
        });
        terms.chain([row.group.into(), row.key.0].map(|number| self.last.term(Cell::Key(number)))).collect()
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Total {
    pub items: usize,
    /// There are more.
    pub is_cut: bool,
}

impl Total {
    pub fn of(matches: usize) -> Self {
        Self { items: matches.min(WINDOW), is_cut: matches > WINDOW }
    }
}

/// It names a place and not a row, so it stays good when its row changes or goes.
#[derive(Serialize, Deserialize)]
pub(super) struct Cursor {
    pub rank: Rank,
    pub total: Total,
}

impl Cursor {
    /// The clients insist on base64.
    pub fn write(&self) -> String {
        BASE64_STANDARD.encode(serde_json::to_vec(self).unwrap_or_default())
    }

    pub fn read(text: &str, order: &Order) -> Result<Self, Problem> {
        let cursor =
            BASE64_STANDARD.decode(text).ok().and_then(|json| serde_json::from_slice::<Self>(&json).ok());
        let fits = |cursor: &Self| {
            let ways = order.fields.iter().map(|(_, way)| *way).chain([order.last; 2]);
            let is_contrary =
                |pair| matches!(pair, (&Term::Up(_), Direction::Desc) | (&Term::Down(_), Direction::Asc));
            cursor.rank.len() == order.fields.len() + 2 && !cursor.rank.iter().zip(ways).any(is_contrary)
        };
        cursor
            .filter(fits)
            .ok_or_else(|| Problem::invalid("the cursor is not one that a search with this `sort` has given"))
    }

    pub fn group(&self) -> u64 {
        match self.rank.iter().nth_back(1) {
            Some(Term::Up(Cell::Key(group)) | Term::Down(Reverse(Cell::Key(group)))) => *group as u64,
            _ => 0,
        }
    }
}
