//! Long work on a whole store that writes another file. Erasing and pruning are requests.

pub(crate) mod copy;
pub(crate) mod export;
mod spool;
