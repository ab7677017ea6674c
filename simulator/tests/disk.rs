//! Faults at every call of one short story. Unlike a seed, these keep their meaning when the code changes.

use std::path::Path;

use perdure_store::simulated::{Call, Fault, Plan, SimulatedDisk};
use perdure_store::{Batch, Error, Fresh, Options, Store};

const STORE: &str = "store";

fn open(disk: &SimulatedDisk) -> Result<Store, Error> {
    disk.open(Path::new(STORE), Options::default())
}

fn read(disk: &SimulatedDisk) -> Result<Store, Error> {
    disk.open_read_only(Path::new(STORE), Options::default())
}

fn write(store: &Store, position: u64) -> Result<(), Error> {
    store.commit(&Batch { records: vec![(position, b"a record".to_vec())], ..Batch::default() })
}

fn records(store: Result<Store, Error>) -> usize {
    store.unwrap().snapshot().unwrap().records(0, usize::MAX).unwrap().len()
}

fn lose_power(disk: &SimulatedDisk) {
    disk.cut_power();
    disk.restart();
}

/// Kills `work` at each of its syncs in turn, and then gives the disk to `check`.
fn kill_at_each_sync<T>(
    prepare: impl Fn(&SimulatedDisk) -> T,
    work: impl Fn(&SimulatedDisk, T) -> Result<(), Error>,
    check: impl Fn(&SimulatedDisk),
) {
    for seed in 0..8 {
        for after in 0.. {
            let disk = SimulatedDisk::new(seed);
            let prepared = prepare(&disk);
            disk.plan(Plan { fault: Fault::Kill, at: Some(Call::Sync), after });
            let _ = work(&disk, prepared);
            if !disk.is_down() {
                assert!(after > 0, "it never syncs");
                break;
            }
            disk.restart();
            check(&disk);
        }
    }
}

fn assert_a_commit_lasts(disk: &SimulatedDisk) {
    write(&open(disk).unwrap(), 1).unwrap();
    lose_power(disk);
    assert_eq!(records(read(disk)), 1);
}

#[test]
fn a_commit_lasts_although_the_process_that_made_the_store_was_killed() {
    kill_at_each_sync(|_| (), |disk, ()| open(disk).map(drop), assert_a_commit_lasts);
}

#[test]
fn a_commit_lasts_although_a_compaction_was_killed() {
    let compact =
        |_: &SimulatedDisk, store: Store| Fresh::like(&store.snapshot()?, Path::new(STORE))?.replace(store);
    kill_at_each_sync(|disk| open(disk).unwrap(), compact, assert_a_commit_lasts);
}

#[test]
fn what_a_reader_has_seen_of_a_killed_store_stays() {
    kill_at_each_sync(
        |disk| open(disk).unwrap(),
        |_, store| write(&store, 1),
        |disk| {
            let seen = records(read(disk));
            lose_power(disk);
            assert!(records(open(disk)) >= seen);
        },
    );
}

#[test]
fn a_snapshot_tells_that_a_read_has_failed() {
    let disk = SimulatedDisk::new(1);
    let store = disk.open(Path::new(STORE), Options { cache_bytes: 0, ..Options::default() }).unwrap();
    (1..400).try_for_each(|position| write(&store, position)).unwrap();
    let (writers, readers) = (store.snapshot().unwrap(), store.snapshot().unwrap());
    assert!(!writers.has_failed());
    disk.plan(Plan { fault: Fault::FalseError, at: Some(Call::Read), after: 0 });
    assert!(matches!(readers.record(1), Err(Error::Io(_))));
    assert!(writers.has_failed() && write(&store, 400).is_err());
}

#[test]
fn no_flipped_bit_changes_the_secret_or_makes_a_reader_panic() {
    let disk = SimulatedDisk::new(1);
    let store = open(&disk).unwrap();
    (1..4).try_for_each(|position| write(&store, position)).unwrap();
    let mut refused = 0;
    for seed in 0..1000 {
        let damaged = disk.twin(seed);
        damaged.flip_a_bit(Path::new(STORE)).unwrap();
        match read(&damaged) {
            Ok(found) => assert!(found.identity() == store.identity(), "seed {seed}"),
            Err(error) => refused += u32::from(error.to_string().contains("secret")),
        }
    }
    assert!(refused > 0);
}

#[test]
fn the_simulated_locks_let_in_readers_and_one_writer() {
    let disk = SimulatedDisk::new(1);
    let store = open(&disk).unwrap();
    write(&store, 1).unwrap();
    assert_eq!((open(&disk).err(), records(read(&disk))), (Some(Error::Busy), 1));
    drop(store);
    assert_eq!(records(open(&disk)), 1);
}

#[test]
fn commits_in_one_phase_last_although_an_earlier_sync_has_dropped_pages() {
    let options = Options { spares_writes: true, ..Options::default() };
    let with_a_row = |position| Batch {
        records: vec![(position, vec![1])],
        rows: vec![(b"r"[..].into(), Some(Default::default()))],
        ..Batch::default()
    };
    for seed in 0..200 {
        let disk = SimulatedDisk::new(seed);
        let store = disk.open(Path::new(STORE), options).unwrap();
        disk.plan(Plan { fault: Fault::Error, at: Some(Call::Sync), after: 0 });
        store.commit(&with_a_row(1)).unwrap_err();
        drop(store);
        disk.mend();
        let store = disk.open(Path::new(STORE), options).unwrap();
        write(&store, 2).unwrap();
        lose_power(&disk);
        drop(store);
        assert!(read(&disk).unwrap().snapshot().unwrap().record(2).unwrap().is_some(), "seed {seed}");
    }
}

#[test]
fn a_commit_that_was_rolled_back_stays_so_although_a_commit_in_one_phase_is_torn() {
    let options = Options { spares_writes: true, ..Options::default() };
    for (seed, after) in (0..40).flat_map(|seed| (0..12).map(move |after| (seed, after))) {
        let disk = SimulatedDisk::new(seed);
        let store = open(&disk).unwrap();
        disk.plan(Plan { fault: Fault::Kill, at: Some(Call::Sync), after: 0 });
        write(&store, 1).unwrap_err();
        drop(store);
        disk.restart();
        let store = disk.open(Path::new(STORE), options).unwrap();
        assert_eq!(store.snapshot().unwrap().record(1), Ok(None));
        disk.plan(Plan { fault: Fault::Error, at: Some(Call::Write), after });
        let _ = write(&store, 2);
        disk.cancel_plan();
        drop(store);
        disk.mend();
        assert_eq!(
            open(&disk).unwrap().snapshot().unwrap().record(1),
            Ok(None),
            "seed {seed}, write {after}"
        );
    }
}
