//! Workflow definitions and their readers.
//!
//! [`read`] turns a file into [`Definition`]s, or into all that is wrong with it. [`Schedule`] says when
//! a timer fires. Nothing here knows of instances, storage or the clock.

mod approval;
mod bpmn;
mod definition;
mod people;
mod pipeline;
mod reading;
mod report;
mod schedule;
mod steps;
mod template;
pub mod xml;
pub mod yaml;

pub use definition::*;
pub use pipeline::*;
pub use reading::{DIALECT, Finding, ReadLimits, Reading, read, text_of};
pub use schedule::{Due, Now, Occurrence, Schedule, TimerForm, parse_duration_ms};
pub use steps::pipeline_schema;
pub use template::Template;
