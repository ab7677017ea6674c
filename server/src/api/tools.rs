//! What needs no store.

use perdure::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::operation::route;
use super::{Context, Operation, Svg, each};
use crate::Problem;
use crate::extract::unblocked;

/// An error or a warning about a definition's file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    /// Counted from 1.
    pub line: u32,
    /// The id of the element that it concerns.
    pub node: Option<String>,
    /// What is wrong.
    pub message: String,
    /// The source line, cut to a readable length.
    pub excerpt: Option<String>,
}

impl From<perdure::Finding> for Finding {
    fn from(perdure::Finding { line, node, message, excerpt, .. }: perdure::Finding) -> Self {
        Self { line, node, message, excerpt }
    }
}

/// Reads a definition's file as a deployment would, and deploys nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    /// The file.
    #[serde(skip)]
    pub source: Vec<u8>,
}

/// What a check has found.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Checked {
    /// Whether it has no error.
    pub ok: bool,
    /// The ids of the definitions that it would deploy.
    pub definitions: Vec<String>,
    /// Why it would be refused, in line order.
    pub errors: Vec<Finding>,
    /// What in it would not act as its author may expect.
    pub warnings: Vec<Finding>,
}

impl From<perdure::Checked> for Checked {
    fn from(perdure::Checked { definitions, errors, warnings, .. }: perdure::Checked) -> Self {
        Self { ok: errors.is_empty(), definitions, errors: each(errors), warnings: each(warnings) }
    }
}

route!(Check: POST "/checks" () with source for [Reader]);

impl Operation for Check {
    type Answer = Checked;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let limits = context.engine().limits();
        compute(&context, move || Ok(perdure::check(self.source, &limits).into())).await
    }
}

/// Draws a definition's file, and deploys nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DrawFile {
    /// The file.
    #[serde(skip)]
    pub source: Vec<u8>,
}

route!(DrawFile: POST "/diagrams" () with source for [Reader]);

impl Operation for DrawFile {
    type Answer = Svg;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let limits = context.engine().limits();
        compute(&context, move || perdure::draw(self.source, &limits).map(Svg)).await
    }
}

/// Evaluates FEEL, or `${…}`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Evaluate {
    /// With or without a leading `=`.
    #[schema(example = "sum([0.1, 0.2])")]
    pub expression: String,
    /// What its names stand for.
    #[schema(value_type = Option<Object>)]
    pub variables: Option<Json>,
}

/// The value of an expression.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Evaluated {
    /// Dates and durations are ISO 8601 text.
    #[schema(value_type = Value)]
    pub value: Json,
}

route!(Evaluate: POST "/evaluations" () for [Reader]);

impl Operation for Evaluate {
    type Answer = Evaluated;

    async fn perform(self, context: Context) -> Result<Self::Answer, Problem> {
        let limits = context.engine().limits();
        let value = compute(&context, move || perdure::evaluate(&self.expression, &self.variables, &limits));
        Ok(Evaluated { value: value.await? })
    }
}

/// Gives the JSON Schema of a pipeline's file, for editors.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadPipelineSchema {}

/// A JSON Schema.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(value_type = Object)]
pub struct JsonSchema(pub Json);

route!(ReadPipelineSchema: GET "/pipeline-schema" () for [Reader]);

impl Operation for ReadPipelineSchema {
    type Answer = JsonSchema;

    async fn perform(self, _: Context) -> Result<JsonSchema, Problem> {
        Ok(JsonSchema(perdure::pipeline_schema().parse()?))
    }
}

async fn compute<T: Send + 'static>(
    context: &Context,
    work: impl FnOnce() -> perdure::Result<T> + Send + 'static,
) -> Result<T, Problem> {
    context.at_length(async |_| Ok(unblocked(work).await??)).await
}
