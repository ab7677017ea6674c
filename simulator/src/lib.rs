//! The real machine and the real redb on a simulated disk. One seed gives the workload, the faults and all else.
//!
//! What is promised under each fault is in `docs/reliability.md`. A check that fails panics, and [`Simulator::run`]
//! makes a [`Violation`] of that.

mod attempts;
mod callers;
mod calm;
mod copies;
mod damage;
mod faults;
mod ledger;
pub mod rules;
mod run;
mod tally;
mod workers;
pub mod workload;
mod writer;

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use run::{Run, Script};
pub use tally::Tally;
use workload::actions::action;

/// Holds the generators, which take longer to build than to use.
pub struct Simulator(BoxedStrategy<Script>);

pub struct Outcome {
    pub tally: Tally,
    /// Stands for every call to the disk and every answer, in order.
    pub trace: String,
    pub violation: Option<Violation>,
}

#[derive(Debug)]
pub struct Violation {
    pub seed: u64,
    pub message: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seed {}: {}", self.seed, self.message)
    }
}

impl Default for Simulator {
    fn default() -> Self {
        let script = |models: BoxedStrategy<_>, task_weight| {
            (models, proptest::collection::vec(action(task_weight), 10..100))
                .prop_map(|((main, child), actions)| Script { main, child, actions })
        };
        Self(
            prop_oneof![
                3 => script(workload::processes().boxed(), 8),
                2 => script(workload::pipelines_and_processes().boxed(), 8),
                1 => script(workload::approval_flows().boxed(), 100),
            ]
            .boxed(),
        )
    }
}

impl Simulator {
    /// The life of one store. With `tells`, each step is printed to standard error.
    pub fn run(&self, seed: u64, tells: bool) -> Outcome {
        let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() });
        let script = self.0.new_tree(&mut runner).expect("the generators reject nothing").current();
        let mut run = Run::new(seed, tells);
        let violation = catch_unwind(AssertUnwindSafe(|| run.play(script))).err().map(|panic| {
            let words = panic.downcast_ref::<String>().map(String::as_str);
            let message = words.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic").into();
            Violation { seed, message }
        });
        Outcome { trace: run.trace(), tally: run.tally, violation }
    }
}
