//! What a body answers for a pipeline's step.

use std::fmt;

use perdure_expr::Number;
use perdure_graph::{JobResult, Limits, Refusal, Usage};
use perdure_journal::Text;
use serde::Serialize;

use crate::input;

/// A [body](crate::Builder::body)'s answer: its step's output, or the message that the step is to wait for.
///
/// ```
/// use perdure::StepOutput;
///
/// let builder = perdure::Engine::builder()
///     .body("classify", |_| async { Ok(StepOutput::new("spam").route("drop").cost("0.002").tokens(140)) })
///     .body("render", |job| async move { Ok(StepOutput::suspend("rendered").key(job.idempotency_key())) });
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct StepOutput {
    answer: Answer,
    key: Option<Text>,
    route: Option<Text>,
    spending: Spending,
}

#[derive(Clone, Debug)]
enum Answer {
    Output(Result<String, Refusal>),
    Suspend(Text),
}

impl StepOutput {
    /// Completes the step with any JSON.
    pub fn new(output: &(impl Serialize + ?Sized)) -> Self {
        Self::of(Answer::Output(input::to_json(output)))
    }

    /// Suspends the step until a message of this name comes. Its variables are then the output.
    pub fn suspend(message: impl AsRef<str>) -> Self {
        Self::of(Answer::Suspend(message.as_ref().into()))
    }

    /// The key of the message that a suspended step waits for: by default its run's.
    pub fn key(self, key: impl AsRef<str>) -> Self {
        Self { key: Some(key.as_ref().into()), ..self }
    }

    /// The route that a router takes: by default its output, as text.
    pub fn route(self, route: impl AsRef<str>) -> Self {
        Self { route: Some(route.as_ref().into()), ..self }
    }

    /// What this attempt has cost, as a decimal number. Totals are exact.
    pub fn cost(mut self, cost: impl fmt::Display) -> Self {
        self.spending.cost = Some(cost.to_string());
        self
    }

    /// How many tokens this attempt has used.
    pub fn tokens(mut self, tokens: u64) -> Self {
        self.spending.tokens = tokens;
        self
    }

    fn of(answer: Answer) -> Self {
        Self { answer, key: None, route: None, spending: Spending::default() }
    }

    /// All is checked here, since nobody would hear of it if a handler's report were refused.
    pub(crate) fn into_result(self, limits: &Limits) -> Result<JobResult, Refusal> {
        let Self { answer, key, route, spending } = self;
        let check = |what, name: Option<&str>| {
            limits.check_name(what, name.unwrap_or_default()).map_err(Refusal::limit)
        };
        let invalid = |why: &str| Err(Refusal::invalid(why.into()));
        check("the route", route.as_deref())?;
        check("the key", key.as_deref())?;
        match answer {
            Answer::Output(_) if key.is_some() => invalid("only a step that suspends has a key"),
            Answer::Output(json) => {
                spending.on(JobResult::Output { output: Some(input::output(&json?, limits)?), route })
            }
            Answer::Suspend(_) if route.is_some() => invalid("a step that suspends cannot choose a route"),
            Answer::Suspend(message) if message.is_empty() => invalid("a message needs a name"),
            Answer::Suspend(message) => {
                check("the message's name", Some(&message))?;
                spending.on(JobResult::Suspended { message, key })
            }
        }
    }
}

/// What an attempt is said to have cost.
#[derive(Clone, Debug, Default)]
pub(crate) struct Spending {
    pub cost: Option<String>,
    pub tokens: u64,
}

impl Spending {
    pub fn on(self, result: JobResult) -> Result<JobResult, Refusal> {
        let cost = self.cost.map(|cost| match Number::parse(&cost) {
            Some(number) => Ok(number.to_string().into()),
            None => {
                Err(Refusal::invalid(format!("expected the cost as a decimal number, found `{cost:.80}`")))
            }
        });
        Ok(match (cost.transpose()?, self.tokens) {
            (None, 0) => result,
            (cost, tokens) => JobResult::Costing(Usage { cost, tokens }, Box::new(result)),
        })
    }
}
