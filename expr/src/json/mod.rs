//! JSON text to values and back.

mod read;
mod write;

pub(crate) use read::read;
pub(crate) use write::{display, feel_text, store};
