//! Every limit, with its unit and its reason.

use perdure_model::ReadLimits;

/// Past a limit comes a quick refusal or the incident `limit`, never a lost instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// A file is read whole, and stored with each of its definitions.
    pub definition_bytes: usize,
    /// Of one command's variables as JSON, and of any one value that the engine computes.
    pub variables_bytes: usize,
    /// Of XML, values and expressions, which are read by recursion.
    pub nesting: usize,
    /// Of one expression, since the one writer evaluates it.
    pub evaluation_steps: u64,
    /// Of a name, key or id, since these go into index keys.
    pub name_bytes: usize,
    /// Nodes that one token passes without waiting: this ends a loop that would run for ever.
    pub nodes_without_waiting: u32,
    /// What an instance's loops do without waiting, in nodes passed: this ends in time one that branches, or whose
    /// rounds are costly.
    pub repeated_work: u64,
    /// In one instance, whose graph is in memory whole.
    pub live_tokens: u64,
    pub call_depth: u32,
    /// In the store: a sender whose messages nobody takes must not fill the disk.
    pub held_messages: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            definition_bytes: 16 << 20,
            variables_bytes: 16 << 20,
            nesting: 128,
            evaluation_steps: 10_000_000,
            name_bytes: 1024,
            nodes_without_waiting: 100_000,
            repeated_work: 300_000,
            live_tokens: 1_000_000,
            call_depth: 1000,
            held_messages: 1_000_000,
        }
    }
}

impl Limits {
    pub fn for_reading(&self) -> ReadLimits {
        ReadLimits { file_bytes: self.definition_bytes, nesting: self.nesting, name_bytes: self.name_bytes }
    }

    /// Says so if `text`, which is `what`, is too long for a name.
    pub fn check_name(&self, what: &str, text: &str) -> Result<(), String> {
        match text.len() {
            length if length > self.name_bytes => {
                Err(format!("{what} has {length} bytes, past the limit of {} (name_bytes)", self.name_bytes))
            }
            _ => Ok(()),
        }
    }
}

/// What is stored has passed the limits of its day, so only the readers' own bounds hold for it.
pub(crate) const STORED: ReadLimits =
    ReadLimits { file_bytes: usize::MAX, nesting: usize::MAX, name_bytes: usize::MAX };

/// After so many steps a command lets other instances have their turn. What is left is on record as runnable.
pub(crate) const STEPS_PER_TURN: u32 = 2048;

const HOUR_MS: u64 = 3_600_000;
pub(crate) const DEFAULT_TTL_MS: u64 = HOUR_MS;
pub(crate) const REQUEST_MEMORY_MS: u64 = 24 * HOUR_MS;
