//! Flipped bits. Each is flipped in a twin of the disk, so that the run can go on.

use std::collections::HashSet;
use std::fmt::Debug;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::ControlFlow;
use std::path::Path;

use perdure_graph::Fault;
use perdure_journal::{Record, Stream};
use perdure_recovery::{At, Filter, Reader, Told};
use perdure_store::simulated::SimulatedDisk;
use perdure_store::{Batch, Options, Store};

use crate::copies::copy_over;
use crate::ledger::Contents;
use crate::run::Run;
use crate::writer::{STORE, reader};

const FLIPS: usize = 4;

/// Every record and row that any commit has had.
#[derive(Default)]
pub(crate) struct Written(HashSet<u64>);

fn digest(entry: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(entry)
}

impl Written {
    pub fn add(&mut self, batch: &Batch) {
        let records = batch.records.iter().map(|(position, bytes)| (position, bytes));
        let erased = batch.rewritten.iter().filter_map(|(position, bytes)| Some((position, bytes.as_ref()?)));
        self.0.extend(records.chain(erased).map(digest));
        self.0.extend(
            batch.rows.iter().filter_map(|(key, value)| Some(digest((&key[..], &value.as_ref()?[..])))),
        );
    }
}

impl Run {
    pub fn flip_bits(&mut self) {
        if self.ledger.has_doubt() {
            return;
        }
        let (sound, path) = (self.disk.twin(self.random.u64(..)), Path::new(STORE));
        // Or else it is left as by a writer that was killed.
        let is_closed = self.random.bool();
        if is_closed {
            drop(sound.open(path, Options::default()).expect("a sound store opens"));
        }
        let truth = sound.open_read_only(path, Options::default()).expect("a sound store opens");
        for _ in 0..FLIPS {
            let damaged = sound.twin(self.random.u64(..));
            let offset = damaged.flip_a_bit(path).expect("the store has pages");
            self.note(format_args!("FAULT a bit flips at {offset}"));
            match self.is_harmless(&damaged, &truth, is_closed) {
                true => self.tally.event("flips_harmless"),
                false => self.tally.fault("flipped_bit"),
            }
        }
    }

    /// If it is not, then opening or `verify` says so.
    fn is_harmless(&mut self, disk: &SimulatedDisk, truth: &Store, is_closed: bool) -> bool {
        let path = Path::new(STORE);
        let Ok(store) = disk.open_read_only(path, Options::default()) else { return false };
        assert!(store.identity() == truth.identity(), "damage is served as the store's id or secret");
        if Contents::of(&store).as_ref() != Ok(&self.ledger.contents) {
            self.compare_reads(&store, truth);
            let tip = reader(truth).and_then(|mut truth| truth.tip()).expect("a sound store can be read");
            let found =
                reader(&store).and_then(|mut damaged| damaged.verify(Some((tip.position, tip.chain))));
            let is_passed =
                found.is_ok_and(|found| found.problems.is_empty()) && disk.check_pages(path).is_ok();
            assert!(!is_passed, "`verify` passes a store that has changed");
            return false;
        }
        drop(store);
        let is_passed = disk.check_pages(path).is_ok();
        if !is_passed {
            if !is_closed {
                return false;
            }
            let locked = disk.open_to_replace(path).expect("a store that can be read can be rebuilt");
            copy_over(disk, locked, true).expect("`rebuild` mends a store whose records are whole");
            self.tally.event("flips_mended");
        }
        let writer =
            disk.open(path, Options::default()).expect("a store that `verify` passes opens to write");
        let listeners = vec![("after the flip".into(), Some(1))];
        writer
            .commit(&Batch { listeners, ..Batch::default() })
            .expect("a store that `verify` passes takes a commit");
        assert!(
            Contents::of(&writer).as_ref() == Ok(&self.ledger.contents),
            "a commit shows damage that `verify` passed"
        );
        is_passed
    }

    /// No record or row is made up. And unless redb hides a row or brings one back, each read is right or fails.
    fn compare_reads(&mut self, store: &Store, truth: &Store) {
        let Ok(snapshot) = store.snapshot() else { return };
        let (Contents { records, rows }, written) = (&self.ledger.contents, &self.written.0);
        for position in records.keys() {
            if let Ok(Some(bytes)) = snapshot.record(*position)
                && Record::read(*position, &bytes).is_ok()
            {
                assert!(
                    written.contains(&digest((position, &bytes))),
                    "damage is served as record {position}"
                );
            }
        }
        let mut is_misled = rows
            .iter()
            .any(|(key, value)| snapshot.row(key).is_ok_and(|found| found.as_ref() != Some(value)));
        let mut is_made_up = false;
        for kind in b'0'..=b'z' {
            let mut expected = rows.range(vec![kind]..vec![kind + 1]);
            let scanned = snapshot.scan(&[kind], &[], &mut |key, value| {
                is_made_up |= !written.contains(&digest((key, value)));
                is_misled |= expected.next().is_none_or(|row| (&row.0[..], &row.1[..]) != (key, value));
                ControlFlow::Continue(())
            });
            is_misled |= scanned.is_ok() && expected.next().is_some();
        }
        assert!(!is_made_up, "damage is served as a row");
        if is_misled {
            return self.tally.event("flips_misleading");
        }
        let Ok(damaged) = reader(store) else { return };
        let both = &mut [damaged, reader(truth).expect("a sound store can be read")];
        agree(both, "the list of instances", |reader| reader.instances(Filter::default(), 0, usize::MAX));
        agree(both, "the definitions", Reader::definitions);
        agree(both, "the jobs", |reader| reader.jobs(0, usize::MAX));
        agree(both, "the tasks", |reader| reader.tasks(0, usize::MAX));
        agree(both, "the count of held messages", Reader::held_messages);
        for id in 1..=both[1].tip().expect("a sound store can be read").counters.instance {
            agree(both, "an instance", |reader| {
                Ok(reader.instance(id, At::Latest)?.map(|seen| seen.instance))
            });
            agree(both, "a history", |reader| {
                let history = reader.history(Stream::Instance(id), 0, usize::MAX)?;
                let report =
                    history.iter().flat_map(|entry| &entry.events).find(|told| told.kind == Told::DAMAGED);
                report.map_or(Ok(()), |report| Err(Fault::Damaged(report.text.clone())))?;
                Ok(history)
            });
        }
    }
}

fn agree<T: PartialEq + Debug>(
    [damaged, truth]: &mut [Reader; 2],
    what: &str,
    read: impl Fn(&mut Reader) -> Result<T, Fault>,
) {
    if let Ok(served) = read(damaged) {
        assert_eq!(Ok(served), read(truth), "damage is served as {what}");
    }
}
