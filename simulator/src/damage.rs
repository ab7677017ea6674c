//! Flipped bits. Each is flipped in a twin of the disk, so that the run can go on.

use std::path::Path;

use perdure_recovery::{At, Reader};
use perdure_store::{Options, Store};

use crate::run::Run;
use crate::writer::{STORE, reader};

const FLIPS: usize = 4;

impl Run {
    pub fn flip_bits(&mut self) {
        if self.ledger.has_doubt() {
            return;
        }
        let (sound, path) = (self.disk.twin(self.random.u64(..)), Path::new(STORE));
        // Or else it is left as by a writer that was killed.
        if self.random.bool() {
            drop(sound.open(path, Options::default()).expect("a sound store opens"));
        }
        let store = sound.open_read_only(path, Options::default()).expect("a sound store opens");
        let mut truth = reader(&store).expect("a sound store can be read");
        for _ in 0..FLIPS {
            let damaged = sound.twin(self.random.u64(..));
            let offset = damaged.flip_a_bit(path).expect("the store has pages");
            self.note(format_args!("FAULT a bit flips at {offset}"));
            self.tally.fault("flipped_bit");
            let opened = damaged.open_read_only(path, Options::default());
            let is_harmless = opened.is_ok_and(|store| self.passes_for_sound(&store, &mut truth));
            self.tally.event(if is_harmless { "flips_harmless" } else { "flips_reported" });
        }
    }

    /// An instance that is read is one that has been. If `verify` finds nothing, nothing differs.
    fn passes_for_sound(&self, store: &Store, truth: &mut Reader) -> bool {
        let Ok(mut damaged) = reader(store) else { return false };
        let tip = truth.tip().expect("a sound store can be read");
        for id in 1..=tip.counters.instance {
            if let Ok(Some(served)) = damaged.instance(id, At::Latest)
                && let Ok(Some(real)) = truth.instance(id, At::Position(served.position))
            {
                assert!(served.instance == real.instance, "damage is served as instance {id}");
            }
        }
        let is_passed =
            damaged.verify(Some((tip.position, tip.chain))).is_ok_and(|found| found.problems.is_empty());
        if is_passed {
            self.ledger.clone().compare(store).expect("a store that `verify` has passed can be read");
        }
        is_passed
    }
}
