//! The journal as server-sent events.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::Response;
use futures_util::{StreamExt, stream};
use perdure::Engine;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::documents::document;
use super::operation::route;
use super::{Answer, Context, Operation, Record};
use crate::Problem;

const RECORDS_PER_READ: usize = 256;
/// So that proxies keep a quiet stream open, and a caller who has vanished is found out.
const HEARTBEAT: Duration = Duration::from_secs(15);
const COMMENT: &str = ":\n\n";

/// Streams the journal as server-sent events. Each has a record as its data, with its `instance` or `definition`, and
/// the record's position as its id. The header `Last-Event-ID` takes the place of `after`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StreamEvents {
    /// Begins after this position: from the first record by default.
    pub after: Option<u64>,
}

/// A stream that ends only when the server stops, or after an event of the type `problem`.
#[derive(Debug)]
pub struct Events(Body);

impl Answer for Events {
    const MEDIA_TYPES: &[&str] = &["text/event-stream"];

    fn respond(self) -> Response {
        let mut response = document(Self::MEDIA_TYPES[0], self.0);
        response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        // Or nginx would hold events back.
        response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
        response
    }
}

route!(StreamEvents: GET "/events" () for [Reader]);

impl Operation for StreamEvents {
    type Answer = Events;

    fn read_headers(&mut self, headers: &HeaderMap) -> Result<(), Problem> {
        if let Some(id) = headers.get("last-event-id").filter(|id| !id.is_empty()) {
            let position = id.to_str().ok().and_then(|id| id.parse().ok());
            self.after =
                Some(position.ok_or_else(|| Problem::invalid("expected Last-Event-ID as a position"))?);
        }
        Ok(())
    }

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let (place, stopped) = (context.server.waiter()?, context.server.stopped());
        let first = Some((context.engine().clone(), self.after.unwrap_or(0), place));
        let events = stream::unfold(first, async |state| {
            let (engine, mut after, place) = state?;
            Some(match next_events(&engine, &mut after).await {
                Ok(text) => (text, Some((engine, after, place))),
                Err(problem) => (format!("event: problem\ndata: {}\n\n", json(&problem)), None),
            })
        });
        // With the comment, the headers go out at once.
        let events = stream::iter([COMMENT.to_owned()]).chain(events.take_until(stopped));
        Ok(Events(Body::from_stream(events.map(Ok::<_, Infallible>))))
    }
}

#[derive(Serialize)]
struct Data {
    instance: Option<u64>,
    definition: Option<String>,
    #[serde(flatten)]
    record: Record,
}

async fn next_events(engine: &Engine, after: &mut u64) -> Result<String, Problem> {
    let Ok(written) = tokio::time::timeout(HEARTBEAT, engine.written_after(*after)).await else {
        return Ok(COMMENT.into());
    };
    written?;
    let mut text = String::new();
    // Should all that was written be gone, it is not waited for again.
    let from = std::mem::replace(after, after.saturating_add(1));
    for perdure::JournalEntry { instance, definition, record, .. } in
        engine.journal().after(from).limit(RECORDS_PER_READ).await?
    {
        *after = record.position;
        text += &format!(
            "id: {after}\ndata: {}\n\n",
            json(&Data { instance, definition, record: record.into() })
        );
    }
    Ok(text)
}

/// On one line: a line break in JSON can only be white space.
fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default().replace(['\r', '\n'], " ")
}

/// Tells the position of the journal's last record, from which a stream of only new events can begin.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ShowPosition {}

/// How far the journal has come.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Position {
    /// Of its last record, or 0.
    pub position: u64,
}

route!(ShowPosition: GET "/position" () for [Reader, User]);

impl Operation for ShowPosition {
    type Answer = Position;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        Ok(Position { position: context.engine().position().await? })
    }
}
