//! The machine, driven as the engine's writer drives it, with the second thread's commit at either end of its span.

use std::path::Path;
use std::sync::Arc;

use perdure_graph::{Fault, Request};
use perdure_machine::{Failure, Machine};
use perdure_recovery::{Reader, fault_of};
use perdure_store::{Batch, Options, Snapshot, Store};

use crate::run::Run;

pub(crate) const STORE: &str = "store";
/// Some models always have work due.
const ROUNDS_TO_CATCH_UP: usize = 3;
pub(crate) const HANDLER_SLOTS: usize = 3;
/// The engine overlaps a batch from this size on.
const LARGE_BATCH_RECORDS: usize = 32;
const LONG_LIFE_COMMITS: u32 = 30;

/// A request is its own ticket.
pub(crate) struct Process {
    pub machine: Machine<Request>,
    /// None from a failed commit until it has been opened again.
    pub store: Option<Store>,
    under_way: Option<UnderWay>,
    /// Since the store was last opened.
    commits: u32,
}

/// The batch that has been taken.
enum UnderWay {
    Unwritten(Arc<Batch>),
    Written(Result<Box<Snapshot>, Fault>),
}

impl Run {
    pub fn submit(&mut self, request: Request) {
        self.note_request(&request);
        match &mut self.process {
            Some(Process { machine, store: Some(_), .. }) => {
                machine.submit(request.clone(), request, self.clock)
            }
            _ => self.callers.leave_in_doubt(request),
        }
    }

    /// The store, unless it is closed or its process is gone.
    pub fn store(&self) -> Option<&Store> {
        self.process.as_ref()?.store.as_ref().filter(|_| !self.disk.is_down())
    }

    /// Puts all that has been decided on disk, unless a fault comes between.
    pub fn flush(&mut self) {
        self.round(false);
    }

    /// With `overlaps`, the batch is left under way, and what is decided next rests on it.
    pub fn round(&mut self, overlaps: bool) {
        if self.store().is_some()
            && let Err(fault) = self.try_round(overlaps)
        {
            self.excuse("a commit", fault);
            self.close_store();
        }
        if self.disk.is_down() {
            self.end_process();
        }
    }

    fn try_round(&mut self, overlaps: bool) -> Result<(), Fault> {
        let clock = self.clock;
        self.up().machine.work(clock);
        if let Some(under_way) = self.up().under_way.take() {
            let snapshot = match under_way {
                UnderWay::Unwritten(batch) => self.commit(&batch),
                UnderWay::Written(outcome) => outcome.map(|snapshot| *snapshot),
            };
            self.release(Some(snapshot?))?;
        }
        let batch = self.up().machine.take_batch();
        if batch.is_empty() {
            return self.release(None);
        }
        if !overlaps {
            let snapshot = self.commit(&batch)?;
            return self.release(Some(snapshot));
        }
        self.tally.event("overlapped_commits");
        if batch.records.len() >= LARGE_BATCH_RECORDS {
            self.tally.event("large_overlapped_commits");
        }
        let under_way = if self.random.bool() {
            UnderWay::Written(self.commit(&batch).map(Box::new))
        } else {
            UnderWay::Unwritten(batch)
        };
        self.up().under_way = Some(under_way);
        Ok(())
    }

    fn commit(&mut self, batch: &Arc<Batch>) -> Result<Snapshot, Fault> {
        self.note(format_args!("commits up to {:?}", batch.records.last().map(|(position, _)| position)));
        self.ledger.begin_commit(batch);
        self.written.add(batch);
        let store = self.process.as_ref().and_then(|process| process.store.as_ref()).expect("it is open");
        store.commit(batch).map_err(fault_of)?;
        self.ledger.end_commit();
        self.tally.event("commits");
        store.snapshot().map_err(fault_of)
    }

    fn release(&mut self, snapshot: Option<Snapshot>) -> Result<(), Fault> {
        if self.disk.is_down() {
            return Err(Fault::Io("the process is gone".into()));
        }
        let has_written = snapshot.as_ref().is_some_and(|snapshot| !snapshot.has_failed());
        let was_sound = self.disk.is_sound();
        self.count_faults();
        let faults = self.tally.all_faults();
        let outputs = self.up().machine.committed(snapshot);
        outputs.into_iter().for_each(|output| self.hear(output));
        self.workers.attempts.catch_up(&mut self.ledger.jobs);
        if has_written {
            self.count_faults();
            // Letting go of the last snapshot may have met the last of a run of errors, or a new fault.
            self.is_shaken &= !was_sound || self.tally.all_faults() > faults;
            self.up().commits += 1;
            if self.up().commits == LONG_LIFE_COMMITS {
                self.tally.event("long_lives");
            }
        }
        Ok(())
    }

    pub fn up(&mut self) -> &mut Process {
        self.process.as_mut().expect("the process is up")
    }

    fn close_store(&mut self) {
        let Some(process) = &mut self.process else { return };
        (process.under_way, process.commits) = (None, 0);
        // The engine has all who wait look for themselves.
        self.callers.awaited.clear();
        process.machine.failed().into_iter().for_each(|request| self.callers.leave_in_doubt(request));
        process.store = None;
    }

    /// It closes the store if it can.
    pub fn end_process(&mut self) {
        self.close_store();
        self.process = None;
        self.workers.lose_handlers();
        self.count_faults();
        self.disk.restart();
        self.note(format_args!("the process has ended"));
    }

    /// Until a process has the store open. Faults may strike meanwhile.
    pub fn come_back(&mut self) {
        loop {
            if self.disk.is_down() {
                self.end_process();
            }
            if self.store().is_some() {
                return;
            }
            if self.process.is_none()
                && self.ledger.journal_bytes > 0
                && self.has_faults
                && self.random.u8(..6) == 0
            {
                self.look_from_outside();
                if self.random.bool() {
                    self.cut_power();
                }
            }
            self.prepare_opening();
            let opened = if self.process.is_some() { self.reopen() } else { self.start_process() };
            match opened {
                Ok(()) => {
                    self.check_rules();
                }
                Err(fault) => {
                    self.tally.event(if self.ledger.journal_bytes == 0 {
                        "creations_struck"
                    } else {
                        "recoveries_struck"
                    });
                    self.excuse("opening", fault)
                }
            }
        }
    }

    fn open_store(&mut self, create: bool) -> Result<Store, Fault> {
        self.note(format_args!("opens the store"));
        let options =
            Options { create, cache_bytes: self.page_cache_bytes, spares_writes: self.spares_writes };
        let store = self.disk.open(Path::new(STORE), options).map_err(fault_of)?;
        self.check_recovery(&store).map(|()| store)
    }

    /// Holds what a writer has found against the ledger.
    pub fn check_recovery(&mut self, store: &Store) -> Result<(), Fault> {
        let had_doubt = self.ledger.has_doubt();
        let is_durable = self.disk.spared(|| self.ledger.recovered(store)).map_err(fault_of)?;
        self.workers.attempts.catch_up(&mut self.ledger.jobs);
        self.disk.spared(|| verify(store))?;
        self.count_faults();
        self.has_lost_sync = false;
        self.tally.event("recoveries");
        if had_doubt {
            self.tally.event(if is_durable { "failed_commits_found" } else { "failed_commits_lost" });
        }
        Ok(())
    }

    fn reopen(&mut self) -> Result<(), Fault> {
        self.pass(1000);
        let (store, clock) = (self.open_store(false)?, self.clock);
        self.up().machine.recover(store.snapshot().map_err(fault_of)?, clock)?;
        self.up().store = Some(store);
        Ok(())
    }

    fn start_process(&mut self) -> Result<(), Fault> {
        self.boot_clock();
        self.spares_writes = self.random.u8(..4) < self.quarters_on_flash;
        if self.spares_writes {
            self.tally.event("processes_on_flash");
        }
        let store = self.open_store(true)?;
        let (snapshot, seed) =
            (store.snapshot().map_err(fault_of)?, std::array::from_fn(|_| self.random.u8(..)));
        let machine = match Machine::open(snapshot, store.identity(), self.settings.clone(), seed, self.clock)
        {
            Ok(machine) => machine,
            Err(Failure::Fault(fault)) => return Err(fault),
            Err(failure) => panic!("the machine does not open: {failure}"),
        };
        self.process = Some(Process { machine, store: Some(store), under_way: None, commits: 0 });
        for _ in 0..ROUNDS_TO_CATCH_UP {
            self.try_round(false).inspect_err(|_| self.end_process())?;
            if !self.is_busy() {
                break;
            }
        }
        // Otherwise jobs are left for workers and operators.
        if self.has_handlers && self.random.u8(..4) > 0 {
            self.up().machine.serve(None, HANDLER_SLOTS);
        }
        Ok(())
    }

    pub fn is_busy(&self) -> bool {
        self.process.as_ref().is_some_and(|process| process.machine.next_work_in(self.clock) == Some(0))
    }

    /// Says whether it could: a commit may be under way, or a fault may have left the file unreadable.
    pub fn check_rules(&mut self) -> bool {
        self.count_faults();
        let Some(Process { machine, store: Some(store), under_way: None, .. }) = &mut self.process else {
            return false;
        };
        if !self.is_shaken {
            self.disk.spared(|| {
                self.world.check(machine, self.clock, &mut reader(store).expect("it can be read"))
            });
            // What a recovery has to tell handlers goes out with its first batch.
            if self.up().commits > 0 || !self.disk.spared(|| self.is_busy()) {
                self.assert_handlers_are_told();
            }
            self.assert_endings_are_told();
        }
        !self.is_shaken
    }
}

pub(crate) fn reader(store: &Store) -> Result<Reader, Fault> {
    Reader::new(store.snapshot().map_err(fault_of)?)
}

pub(crate) fn verify(store: &Store) -> Result<(), Fault> {
    let problems = reader(store)?.verify(None)?.problems;
    assert!(problems.is_empty(), "`verify` finds {problems:?}");
    Ok(())
}
