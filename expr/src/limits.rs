//! The limits that are not settings, and the price of work in steps.
//!
//! A step stands for one node of the tree evaluated, or for about 24 bytes kept. So the step limit bounds
//! both time and memory.

/// Levels of a value, whatever `max_depth` says: values are compared, written and dropped by recursion.
pub(crate) const MAX_VALUE_DEPTH: usize = 256;

/// Operands open at once in a parser. With the next limit, it keeps a debug build inside a 2 MiB stack.
pub(crate) const MAX_PARSER_RECURSION: usize = 320;

/// Nodes open at once in the evaluator, across calls of functions.
pub(crate) const MAX_EVALUATOR_RECURSION: usize = 640;

/// Bytes of one compiled regular expression.
pub(crate) const MAX_PATTERN_BYTES: usize = 1 << 20;

/// Bytes of text read or written in one step.
pub(crate) const TEXT_BYTES_PER_STEP: usize = 16;

/// Steps for a new text, list, range or moment, besides its content.
pub(crate) const ALLOCATION_STEPS: usize = 3;

/// Steps for a new context, whose first tree node has room for eleven entries.
pub(crate) const OBJECT_STEPS: usize = 20;

/// Steps for an entry of a context.
pub(crate) const ENTRY_STEPS: usize = 3;

/// Steps for arithmetic on dates, times and durations.
pub(crate) const TEMPORAL_STEPS: usize = 8;

/// Steps for reading a date or time from text, which may mean looking a zone up.
pub(crate) const TEMPORAL_PARSE_STEPS: usize = 16;

/// Steps for each bit of an exponent.
pub(crate) const POWER_STEPS: usize = 8;

/// Steps for a root, a logarithm or a random number.
pub(crate) const COSTLY_NUMBER_STEPS: usize = 40;
