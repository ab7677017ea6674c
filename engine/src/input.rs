//! Checks what callers bring, on their own threads, so that a large input holds up nobody else.

use std::sync::Arc;

use perdure_expr::Value;
use perdure_graph::{Command, Limits, Refusal};
use perdure_journal::{DeployOptions, Text, Variables};
use serde::Serialize;

use crate::{Error, Finding};

/// Null stands for no variables.
pub(crate) fn variables(json_object: &str, limits: &Limits) -> Result<Variables, Refusal> {
    if json_object.len() > limits.variables_bytes {
        return Err(Refusal::limit(format!(
            "the variables have {} bytes, past the limit of {} (variables_bytes)",
            json_object.len(),
            limits.variables_bytes
        )));
    }
    // The object that holds the variables is no level of their values.
    let value =
        Value::from_json(json_object, limits.nesting.saturating_add(1)).map_err(|error| {
            match error.is_limit() {
                true => Refusal::limit(format!(
                    "a variable is nested past the limit of {} (nesting)",
                    limits.nesting
                )),
                false => Refusal::invalid(format!("the variables cannot be read: {error}")),
            }
        })?;
    let fields = match &value {
        Value::Null => return Ok(Vec::new()),
        Value::Object(fields) => fields,
        other => {
            let found = other.type_name();
            return Err(Refusal::invalid(format!("expected the variables as a JSON object, found {found}")));
        }
    };
    // A number can be longer when written out than as it came.
    let mut room = limits.variables_bytes;
    let stored = fields.iter().map(|(name, value)| {
        limits.check_name("a variable's name", name).map_err(Refusal::limit)?;
        let json = value.to_stored_json(limits.nesting, room);
        let json =
            json.map_err(|error| Refusal::limit(format!("the variable `{name}` cannot be stored: {error}")))?;
        room = room.saturating_sub(json.len());
        Ok((name.clone(), json.into()))
    });
    stored.collect()
}

/// A step's output, which may be any JSON, in its stored form.
pub(crate) fn output(json: &str, limits: &Limits) -> Result<Text, Refusal> {
    if json.len() > limits.variables_bytes {
        return Err(Refusal::limit(format!(
            "the output has {} bytes, past the limit of {} (variables_bytes)",
            json.len(),
            limits.variables_bytes
        )));
    }
    let value = Value::from_json(json, limits.nesting).map_err(|error| {
        let refusal = if error.is_limit() { Refusal::limit } else { Refusal::invalid };
        refusal(format!("the output cannot be read: {error}"))
    })?;
    let stored = value.to_stored_json(limits.nesting, limits.variables_bytes);
    stored.map(Text::from).map_err(|error| Refusal::limit(format!("the output cannot be stored: {error}")))
}

pub(crate) fn to_json(value: &(impl Serialize + ?Sized)) -> Result<String, Refusal> {
    serde_json::to_string(value)
        .map_err(|error| Refusal::invalid(format!("the value cannot be written as JSON: {error}")))
}

pub(crate) fn serialized(value: &(impl Serialize + ?Sized), limits: &Limits) -> Result<Variables, Refusal> {
    variables(&to_json(value)?, limits)
}

/// The command that deploys a file, and the warnings about it.
pub(crate) fn deployment(
    source: Arc<[u8]>,
    file_name: Option<Text>,
    mut options: DeployOptions,
    limits: &Limits,
) -> Result<(Command, Vec<Finding>), Error> {
    let reading = perdure_model::read(&source, limits.for_reading());
    let warnings = Finding::all(reading.warnings);
    if !reading.errors.is_empty() {
        return Err(Error::definition(file_name.as_deref(), Finding::all(reading.errors), warnings));
    }
    // Options are compared to tell whether a deployment changes anything.
    options.non_idempotent.sort();
    options.non_idempotent.dedup();
    let definitions = reading.definitions.into_iter().map(Arc::new).collect();
    Ok((Command::Deploy { source, file_name, definitions, options }, warnings))
}
