//! The journal itself: history, and the check that it is whole.

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;
use std::time::SystemTime;

use perdure_graph::index::query;
use perdure_graph::{Error as Failure, Refusal};
use perdure_journal::{Stream, Text};
use perdure_recovery::{Entry, Filter, Told};

use super::{Page, Reading};
use crate::progress::Watcher;
use crate::time::system_time;
use crate::{Error, ErrorKind, Json, Result};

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
    /// The other instance that set this off, by a throw or a call in the same command.
    pub set_off_by: Option<u64>,
    /// Whether it had data that has been erased, so that its events have only their shape.
    pub erased: bool,
    /// Why they did.
    pub reason: Option<String>,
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

/// What [`Engine::verify`](crate::Engine::verify) found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verification {
    /// How many were read.
    pub records: u64,
    /// Kept somewhere else, it lets a later check show that none of these records has changed.
    pub head: Head,
    /// All that is wrong.
    pub problems: Vec<Problem>,
}

impl Verification {
    /// Whether nothing is wrong.
    pub fn is_ok(&self) -> bool {
        self.problems.is_empty()
    }
}

/// Something in the store that is not as it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// Of the record that it concerns.
    pub position: Option<u64>,
    /// What is wrong, and with which instance or definition.
    pub message: String,
    /// Those that it touches: the one whose record or index row it is, or all those of `definition`.
    pub instances: Vec<u64>,
    /// The id of the definition whose record or index row it is.
    pub definition: Option<String>,
}

impl Problem {
    pub(crate) fn of_pages(cause: String) -> Self {
        let message = format!(
            "a page of the file is damaged, though no record or row is ({cause}); `rebuild` mends that"
        );
        Self { position: None, message, instances: Vec::new(), definition: None }
    }
}

/// A position with the hash of the whole journal up to there. As text it is `POSITION:HASH`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Head {
    position: u64,
    hash: [u8; 32],
}

impl Head {
    pub(crate) fn new(position: u64, hash: [u8; 32]) -> Self {
        Self { position, hash }
    }

    /// Of the last record that it covers.
    pub fn position(&self) -> u64 {
        self.position
    }
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.position, blake3::Hash::from_bytes(self.hash))
    }
}

impl FromStr for Head {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let head = text.split_once(':').and_then(|(position, hash)| {
            Some(Self { position: position.parse().ok()?, hash: blake3::Hash::from_hex(hash).ok()?.into() })
        });
        let expected = "expected a head as POSITION:HASH, with 64 hexadecimal digits";
        head.ok_or_else(|| Error::new(ErrorKind::Invalid, format_args!("{expected}, found `{text}`")))
    }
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

    pub fn verify(&mut self, head: Option<Head>, mut watcher: Watcher) -> Result<Verification, Failure> {
        let head = head.map(|head| (head.position, head.hash));
        let mut found = self.reader.verify_with(head, &mut |done, total| watcher.tell(done, total))?;
        // A damaged record is met in the journal, and again when its stream is replayed.
        let mut told = HashSet::new();
        found
            .problems
            .retain(|problem| problem.damaged_record().is_none_or(|at| told.insert((at, problem.stream))));
        let problems = found.problems.into_iter().map(|problem| self.problem(problem)).collect();
        Ok(Verification { records: found.records, head: Head::new(found.head.0, found.head.1), problems })
    }

    /// The index that tells what it touches may be damaged too, and then tells less.
    fn problem(&mut self, found: perdure_recovery::Problem) -> Problem {
        let (mut instances, mut definition) = (Vec::new(), None);
        match found.stream {
            Some(Stream::Instance(id)) => instances.push(id),
            Some(Stream::Definition(id)) => {
                let names = self.reader.definition_names().unwrap_or_default();
                definition = names.into_iter().find(|(_, number)| *number == id).map(|(name, _)| name);
                if definition.is_some() {
                    let filter = Filter { definition: definition.clone(), ..Filter::default() };
                    instances = self.reader.instances(filter, 0, usize::MAX).unwrap_or_default();
                }
            }
            _ => {}
        }
        let whose = definition.as_ref().map(|name| format!("the definition `{name}`"));
        let position = found.damaged_record().or(found.position);
        let message = match whose.or(found.stream.map(|stream| stream.to_string())) {
            Some(whose) if !found.message.contains(&whose) => format!("{whose}: {}", found.message),
            _ => found.message,
        };
        Problem { position, message, instances, definition: definition.as_deref().map(str::to_owned) }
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
