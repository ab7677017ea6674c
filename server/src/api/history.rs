//! The records of an instance or a definition.

use std::fmt;

use perdure::query::History;
use perdure::{Json, Query};
use serde::de::{Error as _, MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::ToSchema;

use super::operation::route;
use super::page::paged;
use super::{Context, Given, Operation, Page, Time, each};
use crate::Problem;

const BRIEF_EVENTS: usize = 12;

/// What one command did to one instance or definition.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Record {
    /// Its place in the journal, from 1.
    pub position: u64,
    /// When it was written.
    pub time: Time,
    /// Who asked for it.
    pub actor: Option<String>,
    /// Whether a token proved the actor. If not, the name was only claimed.
    pub authenticated: bool,
    /// Why they did.
    pub reason: Option<String>,
    /// The other instance that set this off, by a throw or a call in the same command.
    pub set_off_by: Option<u64>,
    /// Whether it had data that has been erased.
    pub erased: bool,
    /// In order.
    pub events: Vec<Event>,
    /// Only in a `brief` history: how many of its events are left out that are no bookkeeping.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub more_event_count: Option<u64>,
}

impl Record {
    fn abridge(&mut self) {
        self.events.retain(|event| !event.bookkeeping);
        self.more_event_count = Some(self.events.len().saturating_sub(BRIEF_EVENTS) as u64);
        self.events.truncate(BRIEF_EVENTS);
    }
}

impl From<perdure::Record> for Record {
    fn from(record: perdure::Record) -> Self {
        let perdure::Record {
            position, time, actor, authenticated, reason, set_off_by, erased, events, ..
        } = record;
        Self {
            position,
            time: Time(time),
            actor,
            authenticated,
            reason,
            set_off_by,
            erased,
            events: each(events),
            more_event_count: None,
        }
    }
}

/// One thing that happened. Its particulars are further fields, which depend on its type.
#[derive(Clone, Debug, ToSchema)]
pub struct Event {
    /// Such as `waiter-opened`.
    #[schema(rename = "type")]
    pub kind: String,
    /// The id of the node that it happened at.
    pub node: Option<String>,
    /// That node's name in its model.
    pub node_name: Option<String>,
    /// A short sentence, for people.
    pub text: String,
    /// Whether people can do without it.
    pub bookkeeping: bool,
    /// Its particulars, by name.
    #[schema(ignore, value_type = Object)]
    pub details: Vec<(String, Json)>,
}

impl From<perdure::Event> for Event {
    fn from(
        perdure::Event { kind, node, node_name, text, bookkeeping, details, .. }: perdure::Event,
    ) -> Self {
        let details = details.into_iter().map(|(name, value)| (name.into(), value)).collect();
        Self { kind: kind.into(), node, node_name, text, bookkeeping, details }
    }
}

impl Serialize for Event {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("type", &self.kind)?;
        map.serialize_entry("node", &self.node)?;
        map.serialize_entry("node_name", &self.node_name)?;
        map.serialize_entry("text", &self.text)?;
        map.serialize_entry("bookkeeping", &self.bookkeeping)?;
        self.details.iter().try_for_each(|(name, value)| map.serialize_entry(name, value))?;
        map.end()
    }
}

/// By hand, since `#[serde(flatten)]` would pass the particulars' numbers through floats.
impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut details = deserializer.deserialize_map(Fields)?;
        let mut take = |name| {
            let at = details.iter().position(|(found, _)| found == name);
            at.map(|at| details.remove(at).1).ok_or_else(|| D::Error::missing_field(name))
        };
        Ok(Self {
            kind: take("type")?.to().map_err(D::Error::custom)?,
            node: take("node")?.to().map_err(D::Error::custom)?,
            node_name: take("node_name")?.to().map_err(D::Error::custom)?,
            text: take("text")?.to().map_err(D::Error::custom)?,
            bookkeeping: take("bookkeeping")?.to().map_err(D::Error::custom)?,
            details,
        })
    }
}

struct Fields;

impl<'de> Visitor<'de> for Fields {
    type Value = Vec<(String, Json)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an event")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

paged! {
    /// Tells all that has happened in an instance, oldest first. `after` is a position.
    InstanceHistory -> Page<Record> {
        /// Its id.
        #[serde(skip)]
        pub instance: u64,
        /// Leaves out the bookkeeping, and of each record's other events all but the first twelve.
        #[serde(default)]
        pub brief: bool,
        /// Begins with the last record.
        #[serde(default)]
        pub newest_first: bool,
    }
}

paged! {
    /// Tells all that has happened to a definition and its starters, oldest first. `after` is a position.
    DefinitionHistory -> Page<Record> {
        /// Its id.
        #[serde(skip)]
        pub definition: String,
        /// Begins with the last record.
        #[serde(default)]
        pub newest_first: bool,
    }
}

route!(InstanceHistory: GET "/instances/{instance}/history" (instance: u64) for [Reader, User]);
route!(DefinitionHistory: GET "/definitions/{definition}/history" (definition: String) for [Reader]);

impl Operation for InstanceHistory {
    type Answer = Page<Record>;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        context.must_be_concerned_with(self.instance).await?;
        let query = context.engine().history(self.instance);
        let mut page = records(&context, query, (self.after, self.limit, self.newest_first)).await?;
        if self.brief {
            page.items.iter_mut().for_each(Record::abridge);
        }
        Ok(page)
    }
}

impl Operation for DefinitionHistory {
    type Answer = Page<Record>;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let query = context.engine().definition_history(&self.definition);
        records(&context, query, (self.after, self.limit, self.newest_first)).await
    }
}

async fn records(
    context: &Context,
    query: Query<History>,
    page: (Option<String>, Option<usize>, bool),
) -> Result<Page<Record>, Problem> {
    let rows =
        |after, before, limit| query.after(after).given(before, |query, at| query.before(at)).limit(limit);
    Page::read_either_way(context, page, rows, |record: &Record| record.position).await
}
