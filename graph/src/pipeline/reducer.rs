//! How a step's output goes into the run's state.

use perdure_expr::{Number, Object, Value};
use perdure_journal::{IncidentKind, InstanceEvent, Text};
use perdure_model::Reducer;

use crate::ROOT_TOKEN;
use crate::run::{Run, StepResult, Stop};
use crate::variables::parse;

/// The event that writes it. An absent key starts empty.
pub(super) fn reduce(run: &Run, reducer: Reducer, key: &str, output: &Text) -> StepResult<InstanceEvent> {
    let (state, limits) = (&run.token(ROOT_TOKEN).locals, run.turn.limits);
    let too_large =
        |cause: String| Stop::Incident(IncidentKind::Limit, format!("`{key}` cannot be written: {cause}"));
    let stored = |value: &Value, depth| {
        value.to_stored_json(depth, limits.variables_bytes).map_err(|error| too_large(error.to_string()))
    };
    let set = |value: Value| {
        let variables = vec![(key.into(), stored(&value, limits.nesting)?.into())];
        Ok(InstanceEvent::VariablesSet { scope: ROOT_TOKEN, variables })
    };
    let wrong = |what: &str, expected: &str, found: &Value| {
        let message = format!("its reducer needs {what} to be {expected}, but that is {}", found.type_name());
        Stop::Incident(IncidentKind::Expression, message)
    };
    let (old_json, named) = (state.json(key).filter(|json| &***json != "null"), format!("`{key}`"));
    let old = || old_json.and_then(|_| state.value(key));
    let new = parse(output);
    match reducer {
        Reducer::Override => set(new),
        // The list so far is neither parsed nor written again.
        Reducer::Append | Reducer::MergeLists => {
            if let Some(old) = old_json.filter(|json| !json.starts_with('[')) {
                return Err(wrong(&named, "a list", &parse(old)));
            }
            let items = match reducer {
                Reducer::Append => std::slice::from_ref(&new),
                _ => new.as_list().ok_or_else(|| wrong("the output", "a list", &new))?,
            };
            if old_json.map_or(0, |json| json.len()) + output.len() > limits.variables_bytes {
                return Err(too_large(format!(
                    "it would pass the limit of {} bytes (variables_bytes)",
                    limits.variables_bytes
                )));
            }
            let items =
                items.iter().map(|item| stored(item, limits.nesting.saturating_sub(1)).map(Text::from));
            Ok(InstanceEvent::ItemsAppended { name: key.into(), items: items.collect::<StepResult<_>>()? })
        }
        Reducer::MergeMaps => {
            let old = old().unwrap_or_else(|| Object::default().into());
            let mut merged = old.as_object().ok_or_else(|| wrong(&named, "a map", &old))?.clone();
            merged.extend(new.as_object().ok_or_else(|| wrong("the output", "a map", &new))?.clone());
            set(merged.into())
        }
        Reducer::Sum => {
            let old = old().unwrap_or(Value::Number(Number::from(0_u64)));
            let so_far = old.as_number().ok_or_else(|| wrong(&named, "a number", &old))?;
            let sum = so_far.add(new.as_number().ok_or_else(|| wrong("the output", "a number", &new))?);
            set(Value::Number(sum.ok_or_else(|| too_large("the sum is too large".into()))?))
        }
    }
}
