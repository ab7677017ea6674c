//! Checks what callers bring, on their own threads, so that a large input holds up nobody else.

use std::sync::Arc;

use perdure_expr::StoredJson;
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
    let stored = StoredJson::respell(json_object, limits.nesting.saturating_add(1), limits.variables_bytes)
        .map_err(|error| match error.is_limit() {
        true => {
            Refusal::limit(format!("a variable is nested past the limit of {} (nesting)", limits.nesting))
        }
        false => Refusal::invalid(format!("the variables cannot be read: {error}")),
    })?;
    let stored = stored.ok_or_else(|| too_long("the variables", limits))?;
    let Some(fields) = stored.fields() else {
        let found = match stored.json().as_bytes()[0] {
            b'n' => return Ok(Vec::new()),
            b'[' => "a list",
            b'"' => "text",
            b't' | b'f' => "a boolean",
            _ => "a number",
        };
        return Err(Refusal::invalid(format!("expected the variables as a JSON object, found {found}")));
    };
    let named = fields.map(|(name, json)| {
        limits.check_name("a variable's name", name).map_err(Refusal::limit)?;
        Ok((name.into(), json.into()))
    });
    named.collect()
}

fn too_long(what: &str, limits: &Limits) -> Refusal {
    let most = limits.variables_bytes;
    Refusal::limit(format!(
        "{what} cannot be stored: written out in full, the numbers pass the limit of {most} bytes (variables_bytes)"
    ))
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
    let stored = StoredJson::respell(json, limits.nesting, limits.variables_bytes).map_err(|error| {
        let refusal = if error.is_limit() { Refusal::limit } else { Refusal::invalid };
        refusal(format!("the output cannot be read: {error}"))
    })?;
    Ok(stored.ok_or_else(|| too_long("the output", limits))?.json().into())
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
