//! Expressions are evaluated, and their values stored.

use std::sync::LazyLock;

use perdure_expr::{Environment, EvalError, Expression, Object, StoredJson, SyntaxError, Value};

use crate::{NESTING, NOW_MS};

const STEPS: u64 = 10_000;
const STORED_BYTES: usize = 1 << 16;

/// The names are those of the expression crate's tests, so that its cases are good seeds.
pub(crate) static VARIABLES: LazyLock<Object> = LazyLock::new(|| {
    let json = r#"{
        "a": 7, "b": 2, "index": 2, "nothing": null, "unit price": 1.1, "due": "2030-01-31", "name": "Ada",
        "order": {"note": "fragile glass", "lines": [{"price": 120, "index": 9}, {"price": 0.5, "index": 9}]},
        "x": 9223372036854775807, "y": -9223372036854775808, "z": 9e6144, "e": 1e-6176, "t": true,
        "s": "é😀 \"\\\n\u0000İß", "l": [3, "1", null, [], [1.5, {}]]
    }"#;
    Value::from_json(json, NESTING).unwrap().as_object().unwrap().clone()
});

pub fn check(text: &str, parse: fn(&str, usize) -> Result<Expression, SyntaxError>) {
    match parse(text, NESTING) {
        Ok(expression) => {
            assert_eq!(expression.source(), text);
            check_evaluation(&expression);
        }
        Err(error) => assert!((1..=text.chars().count() + 1).contains(&error.character()), "{error}"),
    }
}

/// Text that is JSON gives a value that can be stored.
pub fn check_json(text: &str) {
    let respelled =
        StoredJson::respell(text, NESTING, usize::MAX).map(|stored| stored.unwrap().json().to_owned());
    assert_eq!(respelled, Value::from_json(text, NESTING).map(|value| value.to_json()));
    match Value::from_json(text, NESTING) {
        Ok(value) => check_stored(&value, &value.to_stored_json(NESTING, usize::MAX).unwrap()),
        Err(error) => assert!(text.is_char_boundary(error.offset()), "{error}"),
    }
}

/// Below its limit, an evaluation neither depends on the limit nor differs from one time to the next.
pub(crate) fn check_evaluation(expression: &Expression) {
    let outcome = stored_result(expression, STEPS);
    if let Ok((value, json)) = &outcome {
        check_stored(value, json);
    }
    if !outcome.as_ref().is_err_and(EvalError::is_limit) {
        assert_eq!(outcome.map(|(_, json)| json), stored_result(expression, 2 * STEPS).map(|(_, json)| json));
    }
}

fn stored_result(expression: &Expression, max_steps: u64) -> Result<(Value, String), EvalError> {
    let variables = &*VARIABLES;
    let environment = Environment { variables, now_ms: NOW_MS, seed: [7; 32], max_steps, max_depth: NESTING };
    let value = expression.evaluate(&environment)?;
    value.to_stored_json(NESTING, STORED_BYTES).map(|json| (value, json))
}

pub(crate) fn check_stored(value: &Value, json: &str) {
    let read = Value::from_json(json, NESTING).unwrap_or_else(|error| panic!("{json}: {error}"));
    assert_eq!(read.to_json(), json);
    assert!(is_stored_as(value, &read), "{value:?} reads back as {read:?}");
}

fn is_stored_as(value: &Value, read: &Value) -> bool {
    match (value, read) {
        (Value::Temporal(_) | Value::Range(_), Value::Text(_)) => true,
        (Value::List(items), Value::List(read)) => {
            items.len() == read.len() && items.iter().zip(read.iter()).all(|(a, b)| is_stored_as(a, b))
        }
        (Value::Object(entries), Value::Object(read)) => {
            entries.keys().eq(read.keys())
                && entries.values().zip(read.values()).all(|(a, b)| is_stored_as(a, b))
        }
        _ => value == read,
    }
}
