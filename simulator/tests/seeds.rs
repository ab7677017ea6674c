//! Seeds that must pass, and that between them must come to every kind of fault.

use std::ops::Range;

use perdure_simulator::{Simulator, Tally};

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
fn pass_and_reach_everything(seeds: Range<u64>) {
    let Tally { faults, events } = pass(seeds);
    let kinds = "boot_in_1970 clock_jump duplicate_request duplicate_worker false_error flipped_bit full_disk \
                 io_error kill power_loss slow_worker vanished_worker";
    assert_eq!(Vec::from_iter(faults.into_keys()), Vec::from_iter(kinds.split(' ')));
    let kinds = "answers backups commits compactions failed_commits_found failed_commits_lost flips_harmless \
                 flips_reported jobs_run overlapped_commits reads_from_outside rebuilds recoveries \
                 requests_retried restorations";
    assert_eq!(Vec::from_iter(events.into_keys()), Vec::from_iter(kinds.split(' ')));
}

#[test]
fn the_first_hundred_seeds_pass() {
    pass_and_reach_everything(1..101);
}

#[test]
fn the_second_hundred_seeds_pass() {
    pass_and_reach_everything(101..201);
}

#[test]
fn a_seed_repeats_its_run_to_the_byte() {
    let trace = |seed| Simulator::default().run(seed, false).trace;
    for seed in 1..5 {
        assert_eq!(trace(seed), trace(seed), "seed {seed}");
    }
    assert_ne!(trace(1), trace(2));
}
