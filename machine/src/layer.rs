//! Finding rows among one batch's changes to the index.
//!
//! The changes are a log, which the commit sorts. Most kinds of row are written far more often than they are looked
//! for, so a kind is put in order only when it is.

use std::cell::{Ref, RefCell};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use perdure_store::{RowKey, RowValue};

pub(crate) type Log = Vec<(RowKey, Option<RowValue>)>;

/// Each changed key's last change.
pub(crate) type Latest = BTreeMap<RowKey, Change>;

#[derive(Clone, Copy)]
pub(crate) struct Change {
    /// In the log.
    pub place: usize,
    /// It adds a row that is not there, or removes one that is.
    pub is_flip: bool,
}

#[derive(Default)]
pub(crate) struct Layer(RefCell<Vec<Kind>>);

struct Kind {
    letter: u8,
    latest: Latest,
    /// What `latest` does not know of yet.
    unsorted: Vec<Change>,
}

impl Layer {
    pub fn note(&mut self, letter: u8, change: Change) {
        let kinds = self.0.get_mut();
        match kinds.iter_mut().find(|kind| kind.letter == letter) {
            Some(kind) => kind.unsorted.push(change),
            None => kinds.push(Kind { letter, latest: Latest::new(), unsorted: vec![change] }),
        }
    }

    /// None if no row of the kind has changed.
    pub fn latest(&self, letter: u8, log: &Log) -> Option<Ref<'_, Latest>> {
        let at = self.0.borrow().iter().position(|kind| kind.letter == letter)?;
        if !self.0.borrow()[at].unsorted.is_empty() {
            let Kind { latest, unsorted, .. } = &mut self.0.borrow_mut()[at];
            for change in unsorted.drain(..) {
                let (key, value) = &log[change.place];
                match latest.entry(key.clone()) {
                    Entry::Vacant(unchanged) => _ = unchanged.insert(change),
                    // It is back to what the layers below have, and no scan need step over it.
                    Entry::Occupied(earlier) if change.is_flip && earlier.get().is_flip => {
                        let differs = log[earlier.remove().place].1.is_some() != value.is_some();
                        debug_assert!(differs, "an index row is added twice, or removed twice");
                    }
                    Entry::Occupied(mut earlier) => _ = earlier.insert(Change { is_flip: false, ..change }),
                }
            }
        }
        Some(Ref::map(self.0.borrow(), |kinds| &kinds[at].latest))
    }
}
