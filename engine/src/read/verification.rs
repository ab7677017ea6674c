//! The check that a store is as it was written.

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;

use perdure_graph::Error as Failure;
use perdure_journal::Stream;
use perdure_recovery::Filter;

use super::Reading;
use crate::progress::Watcher;
use crate::{Error, ErrorKind, Result};

/// What [`Engine::verify`](crate::Engine::verify) found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verification {
    /// How many records were read.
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

impl Reading {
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
