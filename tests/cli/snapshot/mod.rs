//! What is promised to stay, against the files in `tests/snapshots/`. `UPDATE_EXPECT=1` rewrites them.

mod events;
mod printed;
mod routes;
mod rust;
#[path = "../../snapshots/shape.rs"]
mod shape;
