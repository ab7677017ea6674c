//! Lists, by cursor.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Context, Operation};
use crate::Problem;
use crate::limits::MOST_ITEMS;

const USUAL_ITEMS: usize = 100;

/// Part of a list.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    /// In the list's order.
    #[schema(inline)]
    pub items: Vec<T>,
    /// The `after` of the next page. It is null on the last, which may be empty.
    pub next: Option<String>,
    /// What lists have left out because its records are damaged, such as `instance 7`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub damaged: Vec<String>,
}

/// An operation that gives a list in pages.
pub trait Paged: Operation<Answer = Page<Self::Item>> + Clone {
    /// What the list holds.
    type Item: DeserializeOwned;

    /// The same request, for the longest page after a cursor, or else after its own.
    fn page(&self, after: Option<String>) -> Self;
}

/// Declares the request for a list: its own fields, and then those of a page.
macro_rules! paged {
    ($(#[$doc:meta])* $operation:ident -> Page<$item:ty> { $($fields:tt)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $operation {
            $($fields)*
            /// The `next` of the page before.
            pub after: Option<String>,
            /// The length of the page: 100 by default.
            #[schema(minimum = 1, maximum = 1000)]
            pub limit: Option<usize>,
        }

        impl $crate::api::Paged for $operation {
            type Item = $item;

            fn page(&self, after: Option<String>) -> Self {
                let mut page = self.clone();
                (page.after, page.limit) = (after.or(page.after.take()), Some($crate::limits::MOST_ITEMS));
                page
            }
        }
    };
}
pub(crate) use paged;

pub(crate) fn length(asked: Option<usize>, usual: usize) -> Result<usize, Problem> {
    match asked.unwrap_or(usual) {
        0 => Err(Problem::invalid("expected a `limit` of at least 1")),
        limit @ ..=MOST_ITEMS => Ok(limit),
        limit => Err(Problem::too_large(format_args!(
            "a `limit` of {limit} is past the most, which is {MOST_ITEMS}"
        ))),
    }
}

impl<T> Page<T> {
    /// For a list that rises by a number.
    pub(crate) async fn read<Row: Into<T>, Rows>(
        context: &Context,
        (after, limit): (Option<String>, Option<usize>),
        rows: impl FnOnce(u64, usize) -> Rows,
        id: impl Fn(&T) -> u64,
    ) -> Result<Self, Problem>
    where
        Rows: IntoFuture<Output = perdure::Result<Vec<Row>>>,
    {
        let no_cursor = |_| Problem::invalid("expected `after` as the `next` of the page before");
        let (after, limit) =
            (after.map_or(Ok(0), |after| after.parse()).map_err(no_cursor)?, length(limit, USUAL_ITEMS)?);
        let items = super::each(rows(after, limit).await?);
        Ok(Self::of(context, items, limit, |last| id(last).to_string()))
    }

    /// For such a list that can be read from its end too. `rows` has the cursor to stay below, if it is to be.
    pub(crate) async fn read_either_way<Row: Into<T>, Rows>(
        context: &Context,
        (after, limit, newest_first): (Option<String>, Option<usize>, bool),
        rows: impl FnOnce(u64, Option<u64>, usize) -> Rows,
        id: impl Fn(&T) -> u64,
    ) -> Result<Self, Problem>
    where
        Rows: IntoFuture<Output = perdure::Result<Vec<Row>>>,
    {
        let after = after.or_else(|| newest_first.then(|| u64::MAX.to_string()));
        let rows = |cursor, limit| rows(cursor, newest_first.then_some(cursor), limit);
        Self::read(context, (after, limit), rows, id).await
    }

    /// For a list that is at hand, and rises by a name.
    pub(crate) fn cut(
        context: &Context,
        (after, limit): (Option<String>, Option<usize>),
        all: Vec<T>,
        name: impl Fn(&T) -> &String,
    ) -> Result<Self, Problem> {
        let limit = length(limit, USUAL_ITEMS)?;
        let items = all.into_iter().filter(|item| Some(name(item)) > after.as_ref()).take(limit).collect();
        Ok(Self::of(context, items, limit, |last| name(last).clone()))
    }

    fn of(context: &Context, items: Vec<T>, limit: usize, cursor: impl Fn(&T) -> String) -> Self {
        let next = items.last().filter(|_| items.len() == limit).map(cursor);
        Self { items, next, damaged: context.engine().passed_over() }
    }
}
