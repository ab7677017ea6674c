//! The machine on a real store, with a clock that the tests move.

mod batches;
mod clocks;
mod faults;
mod random_runs;
mod reading;
mod rig;
mod upkeep;
mod verifying;
