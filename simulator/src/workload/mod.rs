//! Random definitions, and random things to do with them. Each workload has two: `main`, and the `child` that it may call.

pub mod actions;
mod flows;
mod pipelines;
mod processes;
pub mod requests;
pub mod shorthand;

use perdure_graph::Limits;
use perdure_journal::{DeployOptions, Rate};
use proptest::prelude::*;

use flows::flow;
use pipelines::pipeline;
use processes::model;
use shorthand::MINUTE;

pub fn processes() -> impl Strategy<Value = (String, String)> {
    (model(2), model(1)).prop_map(|(main, child)| (main.to_xml("main"), child.to_xml("child")))
}

pub fn pipelines_and_processes() -> impl Strategy<Value = (String, String)> {
    let process = |id| model(1).prop_map(move |model| model.to_xml(id));
    prop_oneof![
        2 => (pipeline("main"), pipeline("child")),
        1 => (pipeline("main"), process("child")),
        1 => (process("main"), pipeline("child")),
    ]
}

pub fn approval_flows() -> impl Strategy<Value = (String, String)> {
    (flow("main"), flow("child"))
}

/// Low enough to be reached.
pub fn limits() -> Limits {
    Limits {
        nodes_without_waiting: 60,
        repeated_work: 180,
        live_tokens: 40,
        call_depth: 2,
        held_messages: 20,
        ..Limits::default()
    }
}

/// They differ for each `number`, so each deployment changes something.
pub fn deploy_options(number: u64, has_rate: bool) -> DeployOptions {
    DeployOptions {
        max_active: Some(2 + number),
        max_rate: has_rate.then_some(Rate { starts: 3, period_ms: 10 * MINUTE as u64 }),
        open_routing: true,
        ..DeployOptions::default()
    }
}
