//! One file's bytes: what reads see, what is on the disk, and the writes between the two.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;

use crate::overlay::{BLOCK, pieces};

const PAGE: usize = BLOCK as usize;
const SECTOR: usize = 512;

type Page = Arc<[u8; PAGE]>;

/// A page that is not there is zeros.
#[derive(Clone, Default)]
struct Image {
    length: u64,
    pages: BTreeMap<u64, Page>,
}

#[derive(Clone)]
enum Change {
    Length(u64),
    /// As it was in the cache after a write.
    Page(u64, Page),
}

#[derive(Clone, Default)]
pub(super) struct Contents {
    cached: Image,
    durable: Image,
    unsynced: Vec<Change>,
    /// The cache may have pages that are neither on the disk nor on their way.
    has_forgotten: bool,
}

impl Image {
    fn page_mut(&mut self, number: u64) -> &mut [u8; PAGE] {
        Arc::make_mut(self.pages.entry(number).or_insert_with(|| Arc::new([0; PAGE])))
    }

    fn apply(&mut self, change: Change) {
        match change {
            Change::Length(length) => {
                self.pages.split_off(&length.div_ceil(BLOCK));
                if self.pages.contains_key(&(length / BLOCK)) {
                    self.page_mut(length / BLOCK)[(length % BLOCK) as usize..].fill(0);
                }
                self.length = length;
            }
            // The change of length that made room for it has been lost.
            Change::Page(number, _) if number * BLOCK >= self.length => {}
            Change::Page(number, page) => drop(self.pages.insert(number, page)),
        }
    }

    /// Some of the page's sectors arrive, or its bytes up to some point.
    fn tear(&mut self, number: u64, new: &Page, random: &mut Rng) {
        let mut torn = self.pages.get(&number).map_or([0; PAGE], |old| **old);
        if random.bool() {
            for (old, new) in torn.chunks_mut(SECTOR).zip(new.chunks(SECTOR)).filter(|_| random.bool()) {
                old.copy_from_slice(new);
            }
        } else {
            let end = random.usize(..=used(new).max(used(&torn)));
            torn[..end].copy_from_slice(&new[..end]);
        }
        self.apply(Change::Page(number, Arc::new(torn)));
    }
}

/// Its length without the zeros at its end.
fn used(page: &[u8; PAGE]) -> usize {
    page.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1)
}

impl Contents {
    pub fn length(&self) -> u64 {
        self.cached.length
    }

    pub fn needs_room(&self, offset: u64, length: usize) -> bool {
        pieces(offset, length).any(|(number, ..)| !self.cached.pages.contains_key(&number))
    }

    pub fn read(&self, offset: u64, out: &mut [u8]) {
        for (number, at, part) in pieces(offset, out.len()) {
            let out = &mut out[part];
            match self.cached.pages.get(&number) {
                Some(page) => out.copy_from_slice(&page[at..at + out.len()]),
                None => out.fill(0),
            }
        }
    }

    pub fn write(&mut self, offset: u64, data: &[u8]) {
        if offset + data.len() as u64 > self.length() {
            self.set_length(offset + data.len() as u64);
        }
        for (number, at, part) in pieces(offset, data.len()) {
            self.cached.page_mut(number)[at..at + part.len()].copy_from_slice(&data[part]);
            self.unsynced.push(Change::Page(number, self.cached.pages[&number].clone()));
        }
    }

    pub fn set_length(&mut self, length: u64) {
        self.cached.apply(Change::Length(length));
        self.unsynced.push(Change::Length(length));
    }

    pub fn sync(&mut self) {
        self.unsynced.drain(..).for_each(|change| self.durable.apply(change));
    }

    /// As Linux does when a sync fails: reads go on seeing the pages, but no later sync writes them.
    pub fn forget_some_writes(&mut self, random: &mut Rng) {
        self.has_forgotten = true;
        self.unsynced.retain(|change| matches!(change, Change::Length(_)) || random.bool());
    }

    /// Reads see what is on the disk or on its way there, and no page that a failed sync has dropped.
    pub fn drop_cache(&mut self) {
        if std::mem::take(&mut self.has_forgotten) {
            self.cached = self.durable.clone();
            self.unsynced.iter().for_each(|change| self.cached.apply(change.clone()));
        }
    }

    /// Each unsynced change arrives, is lost or is torn, whatever becomes of those before it.
    pub fn lose_power(&mut self, random: &mut Rng) {
        let arriving = [0, 20, 50, 90, 100][random.usize(..5)];
        for change in self.unsynced.drain(..) {
            match change {
                _ if random.u8(..100) >= arriving => {}
                Change::Page(number, page) if random.u8(..6) == 0 => self.durable.tear(number, &page, random),
                change => self.durable.apply(change),
            }
        }
        self.cached = self.durable.clone();
    }

    /// Gives the byte's offset. It is in a page that has been written, and not among the zeros at its end.
    pub fn flip_a_bit(&mut self, random: &mut Rng) -> Option<u64> {
        let number = *random.choice(self.cached.pages.keys())?;
        let page = self.cached.page_mut(number);
        let at = random.usize(..used(page).max(1));
        page[at] ^= 1 << random.u8(..8);
        self.durable.pages.insert(number, self.cached.pages[&number].clone());
        Some(number * BLOCK + at as u64)
    }
}
