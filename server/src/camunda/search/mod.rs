//! Searches. A subject gives its rows in batches, narrowed by the index as far as the filter allows. Filtering, sorting
//! and paging are the same for all, and hold no more rows than the page asked for.

mod field;
mod filter;
mod like;
mod order;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

pub(super) use field::{Field, Kind, TENANT_FIELD};
pub(super) use filter::Filter;

use super::call::{Answer, Call, Context};
use super::keys::Key;
use super::wire::answer;
use crate::{Problem, Role, extract};
use order::{Cursor, Order, Rank, Sort, Total};

const DEFAULT_LIMIT: usize = 100;
/// As in Camunda: how far matches are counted, and how far `from` and `limit` reach.
const WINDOW: usize = 10_000;
const LARGEST_BATCH: usize = 512;
/// A search that needs more batches is one of the server's long reads.
const QUICK_BATCHES: usize = 64;

pub(super) trait Subject: 'static {
    const NAME: &str;
    /// Beside the operator.
    const ROLES: &[Role];
    /// What it can be filtered and sorted by. The first is its own key.
    const FIELDS: &[Field];
    /// Whether it can give its batches newest first.
    const CAN_FALL: bool = false;
    const CAN_TRUNCATE: bool = false;

    /// All the rows that may match, of the next groups. Others may be among them.
    fn batch(search: &Search<'_>, stretch: Stretch) -> impl Future<Output = Result<Batch, Problem>> + Send;

    /// How many match, up to the number given, if the index alone can tell.
    fn count(_: &Search<'_>, _: usize) -> impl Future<Output = Result<Option<usize>, Problem>> + Send {
        async { Ok(None) }
    }

    /// A row as it is shown when it is asked for by its key.
    fn alone(shown: Value) -> Value {
        shown
    }
}

pub(super) struct Search<'a> {
    pub context: &'a Context,
    pub filter: &'a Filter,
    pub truncates: bool,
}

pub(super) struct Row {
    /// The id by which the engine lists it, or the instance that it is of.
    pub group: u64,
    pub key: Key,
    pub shown: Value,
    /// What it is filtered by, where that is not as it is shown.
    pub hidden: Value,
}

/// The groups that come next.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    /// They lie beyond it.
    pub bound: u64,
    pub is_falling: bool,
    pub limit: usize,
}

pub(super) struct Batch {
    pub rows: Vec<Row>,
    /// The bound of the next, if there may be one.
    pub next: Option<u64>,
}

impl Row {
    pub fn new(group: u64, key: Key, shown: Value) -> Self {
        Self { group, key, shown, hidden: Value::Null }
    }

    fn value(&self, name: &str) -> &Value {
        self.hidden.get(name).unwrap_or(&self.shown[name])
    }
}

impl Batch {
    pub fn of<T, R: IntoIterator<Item = Row>>(
        groups: Vec<T>,
        stretch: Stretch,
        id: impl Fn(&T) -> u64,
        rows: impl Fn(&T) -> R,
    ) -> Self {
        let next = groups.last().filter(|_| groups.len() == stretch.limit).map(id);
        Self { rows: groups.iter().flat_map(rows).collect(), next }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Asked {
    filter: Option<Map<String, Value>>,
    sort: Option<Vec<Sort>>,
    page: Option<Page>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Page {
    from: Option<usize>,
    limit: Option<usize>,
    after: Option<String>,
    before: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Truncation {
    truncate_values: Option<bool>,
}

pub(super) async fn one<S: Subject>(call: Call) -> Answer {
    call.admit(S::ROLES)?;
    let (context, key) = (&call.context, call.context.key(S::NAME, Some)?);
    let search = Search { context, filter: &Filter::by_key(&S::FIELDS[0], key), truncates: false };
    let batch = S::batch(&search, Stretch { bound: 0, is_falling: false, limit: 1 }).await?;
    let row = batch.rows.into_iter().find(|row| row.key == key).ok_or_else(|| context.missing(S::NAME))?;
    answer(&S::alone(row.shown))
}

pub(super) async fn search<S: Subject>(call: Call) -> Answer {
    let truncates = match S::CAN_TRUNCATE {
        true => {
            call.context.caller.must_be(S::ROLES)?;
            extract::query::<Truncation>(&call.parts)?.truncate_values != Some(false)
        }
        false => call.admit(S::ROLES).map(|()| false)?,
    };
    let (context, _, bytes) = call.bytes().await?;
    extract::aside_if_large(bytes.len(), async move {
        let Asked { filter, sort, page } = extract::json(&bytes)?;
        let filter = Filter::read(filter.unwrap_or_default(), S::FIELDS)?;
        let order = Order::read(sort.unwrap_or_default(), S::FIELDS)?;
        let window = Window::read(page.unwrap_or_default(), &order)?;
        let (rows, total) =
            gather::<S>(&Search { context: &context, filter: &filter, truncates }, &order, &window).await?;
        let cursor =
            |row: Option<&(Rank, Value)>| row.map(|(rank, _)| Cursor { rank: rank.clone(), total }.write());
        let page = json!({
            "totalItems": total.items.max(rows.len()),
            "hasMoreTotalItems": total.is_cut,
            "startCursor": cursor(rows.first()),
            "endCursor": cursor(rows.last()),
        });
        answer(&json!({"items": rows.into_iter().map(|(_, shown)| shown).collect::<Vec<_>>(), "page": page}))
    })
    .await
}

/// The part of the ordered matches that is asked for.
struct Window {
    skipped: usize,
    limit: usize,
    cursor: Option<Cursor>,
    /// It lies before the cursor.
    is_backward: bool,
}

impl Window {
    fn read(Page { from, limit, after, before }: Page, order: &Order) -> Result<Self, Problem> {
        // Some clients ask for their first page with an empty cursor.
        let [after, before] = [after, before].map(|cursor| cursor.filter(|cursor| !cursor.is_empty()));
        let (skipped, limit) = (from.unwrap_or(0), limit.unwrap_or(DEFAULT_LIMIT));
        if [skipped > 0, after.is_some(), before.is_some()].into_iter().filter(|is_given| *is_given).count()
            > 1
        {
            return Err(Problem::invalid("`page` takes only one of `from`, `after` and `before`"));
        }
        if skipped.saturating_add(limit) > WINDOW {
            return Err(Problem::too_large(format_args!(
                "`from` and `limit` may reach {WINDOW} items together; go further with `after`"
            )));
        }
        let is_backward = before.is_some();
        let cursor = after.or(before).map(|text| Cursor::read(&text, order)).transpose()?;
        Ok(Self { skipped, limit, cursor, is_backward })
    }

    fn reaches(&self, rank: &Rank) -> bool {
        self.cursor
            .as_ref()
            .is_none_or(|cursor| if self.is_backward { *rank < cursor.rank } else { *rank > cursor.rank })
    }
}

/// Where batches come in the order asked for, it stops once it has the page and the count. Otherwise it sees them all.
async fn gather<S: Subject>(
    search: &Search<'_>,
    order: &Order,
    window: &Window,
) -> Result<(Vec<(Rank, Value)>, Total), Problem> {
    let wanted = window.skipped + window.limit;
    // A cursor brings the count of its first page, so that going through all pages costs no more than their rows.
    let known = match &window.cursor {
        Some(cursor) => Some(cursor.total),
        None => S::count(search, WINDOW + 1).await?.map(Total::of),
    };
    let is_falling = order.is_falling() != window.is_backward;
    let is_in_order = order.is_by_group() && (S::CAN_FALL || !is_falling);
    let is_falling = is_falling && is_in_order;
    let first_group = window.cursor.as_ref().filter(|_| is_in_order).map(Cursor::group);
    let mut stretch = Stretch {
        bound: match is_falling {
            true => first_group.map_or(u64::MAX, |group| group.saturating_add(1)),
            false => first_group.map_or(0, |group| group.saturating_sub(1)),
        },
        is_falling,
        limit: (wanted + 1).min(LARGEST_BATCH),
    };
    let (mut kept, mut matches, mut place) = (BTreeMap::new(), 0, None);
    for batches in 1.. {
        let Batch { rows, next } = S::batch(search, stretch).await?;
        for row in rows.into_iter().filter(|row| search.filter.matches(row)) {
            matches += 1;
            let rank = order.rank(&row);
            if window.reaches(&rank) {
                kept.insert(rank, row.shown);
            }
            if kept.len() > wanted {
                let _furthest = if window.is_backward { kept.pop_first() } else { kept.pop_last() };
            }
        }
        let has_enough =
            (is_in_order || wanted == 0) && kept.len() == wanted && (known.is_some() || matches > WINDOW);
        let Some(bound) = next.filter(|_| !has_enough) else { break };
        stretch = Stretch { bound, limit: (2 * stretch.limit).min(LARGEST_BATCH), ..stretch };
        if batches == QUICK_BATCHES {
            place = Some(search.context.server.long_read()?);
        }
    }
    drop(place);
    Ok((kept.into_iter().skip(window.skipped).collect(), known.unwrap_or(Total::of(matches))))
}
