//! What must hold for any input. Each check panics if it does not.

pub mod expressions;
pub mod files;
mod nodes;
mod schedules;
mod tables;

/// The engine's default.
const NESTING: usize = 128;
/// 2030-03-31T00:30:00Z, half an hour before Europe's clocks go forward.
const NOW_MS: i64 = 1_901_147_400_000;
