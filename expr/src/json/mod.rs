//! JSON text to values and back.

mod read;
mod respell;
mod write;

pub(crate) use read::read;
pub use respell::StoredJson;
pub(crate) use write::{display, feel_text, store};
