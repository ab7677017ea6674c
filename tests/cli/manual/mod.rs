//! The manual against the product: its examples run, its links lead somewhere, and its reference is whole.
//!
//! CONTRIBUTING.md says how to write a block that these tests can run.

mod blocks;
mod cargo;
mod links;
mod page;
mod reference;
mod shell;
mod tables;
mod transcript;
