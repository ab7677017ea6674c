//! Reads of the journal's records.

use std::sync::Arc;

use super::{Query, answered, paged};
use crate::read::Page;
use crate::read::history::Subject;
use crate::{Diff, Engine, JournalEntry, Moment, Record, Result, runtime};

/// # Reading history
impl Engine {
    /// All that has happened in an instance, oldest first.
    pub fn history(&self, instance: u64) -> Query<History> {
        self.query(History { page: Page::FIRST, subject: Subject::Instance(instance), before: None })
    }

    /// All that has happened to a definition and its starters, oldest first.
    pub fn definition_history(&self, definition: impl AsRef<str>) -> Query<History> {
        let subject = Subject::Definition(definition.as_ref().into());
        self.query(History { page: Page::FIRST, subject, before: None })
    }

    /// Every record, oldest first. [`written_after`](Self::written_after) waits for more.
    pub fn journal(&self) -> Query<Journal> {
        self.query(Journal { page: Page::FIRST })
    }

    /// What changed in an instance between two positions or times. At one before its start it counts as empty.
    pub async fn diff(&self, instance: u64, from: impl Into<Moment>, to: impl Into<Moment>) -> Result<Diff> {
        let (from, to) = (from.into().stored(), to.into().stored());
        self.read(move |reading| reading.diff(instance, from, to)).await
    }

    /// The named listeners that the store knows, each with the position up to which it is known to have heard all.
    pub async fn listeners(&self) -> Result<Vec<(String, u64)>> {
        let file = Arc::clone(self.file());
        runtime::unblocked(move || file.listeners()).await
    }
}

/// See [`Engine::history`].
pub struct History {
    page: Page,
    subject: Subject,
    before: Option<u64>,
}

impl Query<History> {
    /// Newest first, from below this position. It takes the place of [`after`](Self::after).
    pub fn before(mut self, position: u64) -> Self {
        self.kind.before = Some(position);
        self
    }
}

/// See [`Engine::journal`].
pub struct Journal {
    page: Page,
}

paged!(History, Journal);
answered! {
    History { page, subject, before } by history -> Vec<Record>;
    Journal { page } by journal -> Vec<JournalEntry>;
}
