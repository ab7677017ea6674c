//! What needs no store.

use std::time::{Duration, SystemTime};

use perdure_expr::{Environment, Expression};
use perdure_graph::Locals;
use serde::Serialize;

use crate::{DefinitionKind, Error, ErrorKind, Finding, Json, Limits, Result, input, runtime, time};

/// What [`check`] found in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Checked {
    /// The ids of the definitions that it would deploy: none, if it has any error.
    pub definitions: Vec<String>,
    /// What they are written as, if there are any.
    pub kind: Option<DefinitionKind>,
    /// Why it would be refused, in line order.
    pub errors: Vec<Finding>,
    /// What in it would not act as its author may expect, in line order.
    pub warnings: Vec<Finding>,
}

/// Reads a definition's file as a deployment would.
///
/// ```
/// let checked = perdure::check("<definitions>", &Default::default());
/// assert_eq!(checked.errors[0].line, 1);
/// ```
#[must_use]
pub fn check(source: impl AsRef<[u8]>, limits: &Limits) -> Checked {
    let reading = perdure_model::read(source.as_ref(), limits.inner().for_reading());
    Checked {
        kind: reading.definitions.first().map(|first| match (&first.pipeline, first.is_approval_flow) {
            (Some(_), _) => DefinitionKind::Pipeline,
            (None, true) => DefinitionKind::Approval,
            (None, false) => DefinitionKind::Process,
        }),
        definitions: reading.definitions.into_iter().map(|definition| definition.id).collect(),
        errors: Finding::all(reading.errors),
        warnings: Finding::all(reading.warnings),
    }
}

/// The JSON Schema of a pipeline's file, for editors.
pub fn pipeline_schema() -> String {
    perdure_model::pipeline_schema()
}

/// Evaluates FEEL, with or without its leading `=`, or `${…}`. Dates and durations come back as ISO 8601 text.
///
/// ```
/// let variables = perdure::Json::parse(r#"{"prices": [0.1, 0.2]}"#)?;
/// assert_eq!(perdure::evaluate("sum(prices)", &variables, &Default::default())?.as_str(), "0.3");
/// # Ok::<(), perdure::Error>(())
/// ```
pub fn evaluate(expression: &str, variables: &(impl Serialize + ?Sized), limits: &Limits) -> Result<Json> {
    let kind = |is_limit| if is_limit { ErrorKind::Limit } else { ErrorKind::Expression };
    let variables = Locals::from(input::serialized(variables, &limits.inner()).map_err(Error::refused)?);
    let expression = Expression::parse_condition(expression, limits.nesting)
        .map_err(|error| Error::new(kind(error.is_limit()), error))?;
    let environment = Environment {
        variables: &variables,
        now_ms: time::wall_ms(SystemTime::now()),
        seed: runtime::random_seed()?,
        max_steps: limits.evaluation_steps,
        max_depth: limits.nesting,
    };
    let value = expression.evaluate(&environment);
    let json = value.and_then(|value| value.to_stored_json(limits.nesting, limits.variables_bytes));
    Ok(Json::written(&json.map_err(|error| Error::new(kind(error.is_limit()), error))?))
}

/// Reads an ISO 8601 duration, in which a day is 24 hours, or a short one such as `90s`.
///
/// ```
/// assert_eq!(perdure::parse_duration("PT1M30S")?, perdure::parse_duration("90s")?);
/// # Ok::<(), perdure::Error>(())
/// ```
pub fn parse_duration(text: &str) -> Result<Duration> {
    let ms = perdure_model::parse_duration_ms(text);
    ms.map(Duration::from_millis).map_err(|message| Error::new(ErrorKind::Invalid, message))
}
