//! Evaluating expressions where a token stands, and holding their values to the types that nodes need.

use std::sync::Arc;

use perdure_expr::{Environment, EvalError, Expression, Number, Object, Value, Variables};
use perdure_journal::{IncidentKind, Text, TokenId};
use perdure_model::Mapping;

use super::{Run, StepResult, Stop};
use crate::{Instance, Locals, Turn};

/// Where an expression is evaluated.
#[derive(Clone, Copy)]
pub(crate) struct Site<'l> {
    pub token: TokenId,
    /// Variables that are not written yet, and hide all others.
    pub pending: Option<&'l Locals>,
}

impl<'l> Site<'l> {
    pub fn at(token: TokenId) -> Self {
        Self { token, pending: None }
    }

    pub fn with(token: TokenId, pending: &'l Locals) -> Self {
        Self { token, pending: Some(pending) }
    }
}

struct Visible<'v>(&'v Instance, Site<'v>);

impl Variables for Visible<'_> {
    fn get(&self, name: &str) -> Option<Value> {
        let Self(instance, Site { token, pending }) = *self;
        let own = || instance.token(token).result.value(name).or_else(|| instance.variable(token, name));
        pending.and_then(|pending| pending.value(name)).or_else(own)
    }
}

fn environment<'v>(turn: &Turn, variables: &'v dyn Variables, seed: [u8; 32]) -> Environment<'v> {
    let (max_steps, max_depth) = (turn.limits.evaluation_steps, turn.limits.nesting);
    Environment { variables, now_ms: turn.time.wall_ms, seed, max_steps, max_depth }
}

/// Evaluates with no instance, as starters and the derivation of keys do.
pub(crate) fn evaluate_alone(turn: &mut Turn, expression: &Expression, variables: &Locals) -> Option<Value> {
    let seed = turn.random.bytes();
    expression.evaluate(&environment(turn, variables, seed)).ok()
}

/// Keys are text: 42 and "42" are one key.
pub(crate) fn key_text(value: &Value) -> Option<Text> {
    match value {
        Value::Text(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string().into()),
        _ => None,
    }
}

pub(crate) fn timer_text(value: &Value) -> Option<Text> {
    value.as_text().map(Text::from).or_else(|| value.temporal_text().map(Text::from))
}

fn failed(expression: &Expression, error: &EvalError) -> Stop {
    let kind = if error.is_limit() { IncidentKind::Limit } else { IncidentKind::Expression };
    Stop::Incident(kind, format!("{}: {error}", quoted(expression)))
}

fn quoted(expression: &Expression) -> String {
    let source = expression.source().trim();
    match source.char_indices().nth(200) {
        Some((cut, _)) => format!("`{}…`", &source[..cut]),
        None => format!("`{source}`"),
    }
}

impl Run<'_, '_> {
    pub fn visible<'v>(&'v self, site: Site<'v>) -> impl Variables + 'v {
        Visible(self.instance(), site)
    }

    pub fn evaluate(&mut self, expression: &Expression, site: Site) -> StepResult<Value> {
        if let Some(value) = expression.constant() {
            return Ok(value.clone());
        }
        let seed = self.turn.random.bytes();
        let (value, steps) = expression.evaluate_counting(&environment(self.turn, &self.visible(site), seed));
        self.toil_for_evaluation(steps);
        value.map_err(|error| failed(expression, &error))
    }

    /// Evaluates `what`, which `convert` takes only if it is `expected`.
    pub fn evaluate_as<T>(
        &mut self,
        expression: &Expression,
        site: Site,
        (what, expected): (&str, &str),
        convert: impl FnOnce(&Value) -> Option<T>,
    ) -> StepResult<T> {
        let value = self.evaluate(expression, site)?;
        convert(&value).ok_or_else(|| {
            let found = match value.to_stored_json(1, 60) {
                Ok(json) if !value.is_null() => format!("{} ({json})", value.type_name()),
                _ => value.type_name().into(),
            };
            let message = format!("{what} must be {expected}, but {} gave {found}", quoted(expression));
            Stop::Incident(IncidentKind::Expression, message)
        })
    }

    pub fn holds(&mut self, condition: &Expression, site: Site) -> StepResult<bool> {
        self.evaluate_as(condition, site, ("a condition", "true or false"), Value::as_bool)
    }

    /// Text that is not empty, and no longer than a name may be.
    pub fn name(&mut self, expression: &Expression, site: Site, what: &str) -> StepResult<Text> {
        let text = |value: &Value| value.as_text().filter(|text| !text.is_empty()).map(Text::from);
        let name = self.evaluate_as(expression, site, (what, "text that is not empty"), text)?;
        self.within_limit(what, name)
    }

    /// Text or a number, as text.
    pub fn key(&mut self, expression: &Expression, site: Site, what: &str) -> StepResult<Text> {
        let key = self.evaluate_as(expression, site, (what, "text or a number"), key_text)?;
        self.within_limit(what, key)
    }

    pub fn within_limit(&self, what: &str, name: Text) -> StepResult<Text> {
        self.turn
            .limits
            .check_name(what, &name)
            .map_err(|message| Stop::Incident(IncidentKind::Limit, message))?;
        Ok(name)
    }

    /// A whole number from `least` on, or text that is one.
    pub fn count(&mut self, expression: &Expression, site: Site, what: &str, least: u64) -> StepResult<u64> {
        self.evaluate_as(expression, site, (what, &format!("a whole number from {least} up")), |value| {
            let count = match value {
                Value::Text(text) => Number::parse(text.trim())?.to_u64(),
                _ => value.as_number()?.to_u64(),
            };
            count.filter(|count| *count >= least)
        })
    }

    /// The JSON text of a value that `expression` gave.
    pub fn stored(&self, value: &Value, expression: &Expression) -> StepResult<Text> {
        let limits = self.turn.limits;
        let json = value.to_stored_json(limits.nesting, limits.variables_bytes);
        json.map(Text::from).map_err(|error| failed(expression, &error))
    }

    /// The variables that mappings write. Each mapping sees those before it. A dotted target merges into the object
    /// that is visible from `destination`.
    pub fn map(
        &mut self,
        mappings: &[Mapping],
        site: Site,
        destination: Option<TokenId>,
    ) -> StepResult<Locals> {
        let mut written = Locals::default();
        if mappings.is_empty() {
            return Ok(written);
        }
        let mut visible = site.pending.cloned().unwrap_or_default();
        for Mapping { target, source } in mappings {
            let mut value = self.evaluate(source, Site::with(site.token, &visible))?;
            let (name, path) = target.split_first().expect("a mapping has a target");
            if !path.is_empty() {
                let base = written.value(name).or_else(|| self.instance().variable(destination?, name));
                value = put_into(base, path, value);
            }
            let json = self.stored(&value, source)?;
            visible.set_computed(name, json.clone(), &value);
            written.set(name.as_str().into(), json);
        }
        Ok(written)
    }
}

fn put_into(base: Option<Value>, path: &[String], value: Value) -> Value {
    let Some((name, rest)) = path.split_first() else { return value };
    let mut object = match base {
        Some(Value::Object(object)) => Arc::unwrap_or_clone(object),
        _ => Object::default(),
    };
    let inner = put_into(object.remove(name.as_str()), rest, value);
    object.insert(name.as_str().into(), inner);
    object.into()
}
