//! What others do with the file: reading it, backing it up, restoring, compacting and rebuilding it.

use std::path::Path;

use perdure_graph::Fault;
use perdure_journal::WorkId;
use perdure_recovery::fault_of;
use perdure_store::simulated::SimulatedDisk;
use perdure_store::{Error, Fresh, Options, Store};

use crate::ledger::Ledger;
use crate::rules::World;
use crate::run::Run;
use crate::writer::{STORE, reader, verify};

const NEW_BACKUP: &str = "backup";
const KEPT_BACKUP: &str = "kept";
/// About how many commits it takes to make a copy.
const REACH_OF_A_COPY: u32 = 12;

pub(crate) struct Backup {
    ledger: Ledger,
    last_job: WorkId,
}

impl Run {
    /// Another process reads the store, with or without a writer. What it sees must stay.
    pub fn look_from_outside(&mut self) {
        self.count_faults();
        if self.spares_writes && self.process.as_ref().is_some_and(|process| process.store.is_some()) {
            return;
        }
        self.note(format_args!("another process reads"));
        // After a failed sync the cache may have what the disk never gets, and no reader can tell.
        let mut unbinding = self.has_lost_sync.then(|| self.ledger.clone());
        let ledger = unbinding.as_mut().unwrap_or(&mut self.ledger);
        let seen = self
            .disk
            .spared(|| ledger.compare(&self.disk.open_read_only(Path::new(STORE), Options::default())?));
        match seen {
            Ok(_) => self.tally.event("reads_from_outside"),
            Err(error) => self.excuse("reading from outside", fault_of(error)),
        }
    }

    pub fn back_up(&mut self) {
        if self.ledger.has_doubt() {
            return;
        }
        self.note(format_args!("backs up"));
        self.plan_fault(REACH_OF_A_COPY);
        let (outcome, path) = (self.try_to_back_up(), Path::new(NEW_BACKUP));
        // It is there once it has been reported done, and is whole if it is there.
        let after_a_crash = self.disk.twin(self.random.u64(..));
        after_a_crash.cut_power();
        after_a_crash.restart();
        match after_a_crash.open_read_only(path, Options::default()) {
            Err(Error::Missing) if outcome.is_err() => {}
            opened => {
                let backup = opened.expect("a backup can be opened");
                self.ledger.clone().compare(&backup).expect("a backup can be read");
                assert!(
                    backup.snapshot().and_then(|all| all.backup()).is_ok_and(|mark| mark.is_some()),
                    "a backup has no mark"
                );
            }
        }
        if self.disk.is_down() {
            self.end_process();
        }
        self.backup = self.backup.take().filter(|_| !self.disk.exists(path));
        let _ = self.disk.move_file(path, Path::new(KEPT_BACKUP));
        match outcome {
            Ok(last_job) => {
                self.tally.event("backups");
                self.backup = Some(Backup { ledger: self.ledger.clone(), last_job });
            }
            Err(fault) => {
                self.tally.event("backups_struck");
                self.excuse("a backup", fault)
            }
        }
    }

    fn try_to_back_up(&self) -> Result<WorkId, Fault> {
        let store = self.store().expect("it is open");
        let (snapshot, tip) = (store.snapshot().map_err(fault_of)?, reader(store)?.tip()?);
        let copy = || {
            let fresh = Fresh::like(&snapshot, Path::new(NEW_BACKUP))?;
            fresh.copy_records(&snapshot, &mut |_| {})?;
            fresh.copy_rows(&snapshot, &mut |_| {})?;
            fresh.mark_as_backup(tip.position)?;
            fresh.keep()
        };
        copy().map(|()| tip.counters.work).map_err(fault_of)
    }

    /// All that came after the backup is given up.
    pub fn restore(&mut self) {
        let Some(Backup { ledger, last_job }) = self.backup.take() else { return };
        self.end_process();
        self.note(format_args!("restores the backup"));
        self.disk.move_file(Path::new(KEPT_BACKUP), Path::new(STORE)).expect("the backup is there");
        (self.ledger, self.world) = (ledger, World::default());
        self.ledger.jobs.news.clear();
        self.workers.go_back_to(last_job);
        self.tally.event("restorations");
    }

    /// In a process of its own, with the engine shut down.
    pub fn compact(&mut self, derives_index: bool) {
        self.flush();
        self.end_process();
        self.note(format_args!("compacts; it derives the index: {derives_index}"));
        self.prepare_opening();
        self.plan_fault(REACH_OF_A_COPY + 4);
        match self.try_to_compact(derives_index) {
            Ok(()) => self.tally.event(if derives_index { "rebuilds" } else { "compactions" }),
            Err(fault) => {
                self.tally.event("compactions_struck");
                self.excuse("compacting", fault)
            }
        }
        self.end_process();
    }

    fn try_to_compact(&mut self, derives_index: bool) -> Result<(), Fault> {
        let writer = self.disk.open_to_replace(Path::new(STORE)).map_err(fault_of)?;
        self.check_recovery(&writer)?;
        copy_over(&self.disk, writer, derives_index)
    }
}

/// As `compact` and `rebuild` do.
pub(crate) fn copy_over(disk: &SimulatedDisk, writer: Store, derives_index: bool) -> Result<(), Fault> {
    let old = writer.snapshot().map_err(fault_of)?;
    let fresh = Fresh::like(&old, Path::new(STORE)).map_err(fault_of)?;
    fresh.copy_records(&old, &mut |_| {}).map_err(fault_of)?;
    match derives_index {
        true => perdure_recovery::rebuild(old, &fresh, &mut |_| {})?,
        false => fresh.copy_rows(&old, &mut |_| {}).map_err(fault_of)?,
    }
    disk.spared(|| verify(&fresh))?;
    fresh.replace(writer).map_err(fault_of)
}
