//! The crate as its users see it.

mod api;
mod json;
mod limits;
mod properties;
mod tables;

use perdure_expr::{Environment, Expression, Object, Value};

const MAX_DEPTH: usize = 128;
const MAX_STEPS: u64 = 1_000_000;
/// 2030-03-31T00:30:00Z, half an hour before Europe's clocks go forward.
const NOW_MS: i64 = 1_901_147_400_000;

const VARIABLES: &str = r#"{
    "a": 7, "b": 2, "index": 2, "nothing": null, "unit price": 1.1, "due": "2030-01-31", "name": "Ada",
    "order": {"note": "fragile glass", "lines": [{"price": 120, "index": 9}, {"price": 0.5, "index": 9}]}
}"#;

fn variables() -> Object {
    Value::from_json(VARIABLES, MAX_DEPTH).unwrap().as_object().unwrap().clone()
}

fn environment(variables: &Object) -> Environment<'_> {
    Environment { variables, now_ms: NOW_MS, seed: [7; 32], max_steps: MAX_STEPS, max_depth: MAX_DEPTH }
}

/// The result as JSON, or the error after its kind: `syntax: …`, `fault: …` or `limit: …`.
fn outcome(text: &str) -> String {
    outcome_within(text, MAX_DEPTH)
}

fn outcome_within(text: &str, max_depth: usize) -> String {
    let expression = match Expression::parse_condition(text, max_depth) {
        Ok(expression) => expression,
        Err(error) => return format!("syntax: {error}"),
    };
    expression
        .evaluate(&Environment { max_depth, ..environment(&variables()) })
        .and_then(|value| value.to_stored_json(max_depth, 1 << 20))
        .unwrap_or_else(|error| format!("{}: {error}", if error.is_limit() { "limit" } else { "fault" }))
}
