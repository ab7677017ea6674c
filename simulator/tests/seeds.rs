//! Seeds that must pass, and that between them must come to every kind of fault.

use std::thread;

use perdure_simulator::{Simulator, Tally};

const SEEDS: u64 = 200;

fn pass(seeds: impl Iterator<Item = u64>) -> Tally {
    let (simulator, mut tally) = (Simulator::default(), Tally::default());
    for seed in seeds {
        let outcome = simulator.run(seed, false);
        if let Some(violation) = outcome.violation {
            panic!(
                "{violation}\nto repeat it: cargo run --example simulate -- --seed {seed} --seconds 0 --trace"
            );
        }
        tally += outcome.tally;
    }
    tally
}

/// Runs in which nothing happened would pass too.
#[test]
fn the_first_seeds_pass_and_reach_everything() {
    let halves = [1, 2].map(|first| thread::spawn(move || pass((first..=SEEDS).step_by(2))));
    let mut tally = Tally::default();
    halves.into_iter().for_each(|half| tally += half.join().expect("no seed fails"));
    let Tally { faults, events } = tally;
    let kinds = "boot_in_1970 clock_jump duplicate_worker false_error flipped_bit full_disk \
                 io_error kill power_loss slow_worker vanished_worker";
    assert!(faults.values().all(|count| *count >= 20), "{faults:?}");
    assert_eq!(Vec::from_iter(faults.into_keys()), Vec::from_iter(kinds.split(' ')));
    let kinds = "answers backups backups_struck clocks_set_right commits compactions compactions_struck \
                 creations_struck extensions_asked failed_commits_found failed_commits_lost flips_harmless \
                 flips_mended flips_misleading handlers_stopped jobs_leased jobs_run large_overlapped_commits \
                 late_requests long_lives overlapped_commits processes_on_flash reads_from_outside rebuilds \
                 recoveries recoveries_struck requests_repeated requests_retried restorations";
    assert_eq!(Vec::from_iter(events.into_keys()), Vec::from_iter(kinds.split(' ')));
}

#[test]
fn a_seed_repeats_its_run_to_the_byte() {
    let trace = |seed| Simulator::default().run(seed, false).trace;
    for seed in 1..5 {
        assert_eq!(trace(seed), trace(seed), "seed {seed}");
    }
    assert_ne!(trace(1), trace(2));
}

/// A seed's run shifts with the code, so `disk.rs` and the machine's tests have each of these bugs by itself too.
#[test]
fn the_seeds_that_once_failed_pass() {
    let seeds = [
        2,    // A failed read left the file unusable, and nothing opened it anew.
        3,    // Closing a damaged file aborted the process.
        6,    // A flipped bit changed the secret.
        50,   // A history left out what had set a record off, and did not say that this was for damage.
        51,   // A reader saw a killed writer's unsynced commit.
        117,  // A pruning removed the receipt of its own request.
        234,  // A killed compaction's rename was never synced.
        246,  // Nor was that of a new store.
        262,  // `verify` passed a header that no writer would take.
        2388, // Taking a pruned instance's job was called damage.
        7353, // A refused result let an interrupted job run again.
        3888, // A torn commit in one phase brought back one that had been rolled back.
        4527, // A damaged branch page had records read twice.
        951,  // A check took a timer for overdue by a wall clock in 1970.
        3624, 100581, // A check counted a failure before the repeated answer that came ahead of it.
        101224, // A check took the hand-out that a fork had copied for a new one.
        6003, 100364, // A check overlooked the last error of a run.
    ];
    pass(seeds.into_iter());
}
