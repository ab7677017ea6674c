//! The records of one instance or definition.

use std::time::SystemTime;

use perdure_graph::index::query;
use perdure_graph::{Error as Failure, Refusal};
use perdure_journal::{Stream, Text};
use perdure_recovery::{Entry, Told};

use super::{Page, Reading};
use crate::Json;
use crate::time::system_time;

/// What one command did to one instance or definition.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// Its place in the journal, from 1.
    pub position: u64,
    /// When it was written.
    pub time: SystemTime,
    /// Who asked for it.
    pub actor: Option<String>,
    /// Whether the actor was authenticated. If not, the name was only claimed.
    pub authenticated: bool,
    /// Why they asked.
    pub reason: Option<String>,
    /// The other instance that set this off, by a throw or a call in the same command.
    pub set_off_by: Option<u64>,
    /// Whether it had data that has been erased, so that its events have only their shape.
    pub erased: bool,
    /// In order.
    pub events: Vec<Event>,
}

/// One thing that happened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// Such as `waiter-opened`.
    pub kind: &'static str,
    /// The id of the node that it happened at.
    pub node: Option<String>,
    /// That node's name in its model.
    pub node_name: Option<String>,
    /// Whether it only keeps the engine's books, or repeats what others say, so that people can do without it.
    pub bookkeeping: bool,
    /// A short sentence, for people.
    pub text: String,
    /// Its particulars by name, for programs.
    pub details: Vec<(&'static str, Json)>,
}

/// Whose history is asked for.
pub(crate) enum Subject {
    Instance(u64),
    Definition(Text),
}

impl Reading {
    pub fn history(
        &mut self,
        page: Page,
        subject: Subject,
        before: Option<u64>,
    ) -> Result<Vec<Record>, Failure> {
        let stream = match subject {
            Subject::Instance(id) => Stream::Instance(id),
            Subject::Definition(name) => {
                let id = query::definition(self.reader.index(), &name)?;
                Stream::Definition(
                    id.ok_or_else(|| Refusal::not_found(format!("there is no definition `{name}`")))?,
                )
            }
        };
        let entries = match before {
            Some(before) => self.reader.history_before(stream, before, page.limit)?,
            None => self.reader.history(stream, page.after, page.limit)?,
        };
        if entries.is_empty() && self.reader.history(stream, 0, 1)?.is_empty() {
            return Err(match stream {
                Stream::Instance(id) => self.no_instance(id)?.into(),
                _ => Refusal::not_found(format!("there is no {stream}")).into(),
            });
        }
        Ok(entries.into_iter().map(record).collect())
    }
}

/// Erased data reads as empty, which leaves holes in a sentence, and makes a task seem to have had no actors.
fn mended(text: String) -> String {
    match text.replace("``", "(erased)").replace(" anyone", " (erased)").trim_end() {
        "set" => "set (erased)".into(),
        text if text.ends_with(':') => format!("{text} (erased)"),
        text => text.into(),
    }
}

pub(super) fn record(entry: Entry) -> Record {
    let event = |Told { kind, node, node_name, is_bookkeeping, text, details }| Event {
        kind,
        node_name: node_name.as_deref().map(str::to_owned),
        bookkeeping: is_bookkeeping,
        node: node.as_deref().map(str::to_owned),
        text: if entry.is_erased { mended(text) } else { text },
        details: details.into_iter().map(|(name, json)| (name, Json::written(&json))).collect(),
    };
    Record {
        position: entry.position,
        time: system_time(entry.time.wall_ms),
        authenticated: entry.actor.as_ref().is_some_and(|actor| actor.authenticated),
        set_off_by: entry.set_off_by,
        erased: entry.is_erased,
        actor: entry.actor.map(|actor| actor.name.to_string()),
        reason: entry.reason.as_deref().map(str::to_owned),
        events: entry.events.into_iter().map(event).collect(),
    }
}
