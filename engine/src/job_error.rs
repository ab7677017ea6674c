//! How a handler says that it did not complete.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use perdure_graph::{JobResult, Limits, Refusal};
use perdure_journal::Text;
use serde::Serialize;

use crate::step::Spending;
use crate::{Job, input, time};

/// A failure's message goes into the journal with each attempt, so a whole response body must not.
const MESSAGE_BYTES: usize = 16 << 10;

/// A handler's answer other than a result: a failed attempt, one whose outcome is unknown, or a BPMN error.
/// Directories and listeners fail with it too.
///
/// `?` makes a failed attempt, with the whole chain of causes, of all that becomes a `Box<dyn Error + Send + Sync>`: such
/// an error, an `anyhow::Error`, or text. For others there is `.map_err(JobError::new)?`. It is no [`Error`] itself, since
/// `?` could then not convert into it.
///
/// A failed attempt says that nothing took effect. Where a non-idempotent handler cannot know that, as after a timeout,
/// it must answer with [`interrupted`](Self::interrupted).
///
/// ```
/// use perdure::{Job, JobError};
///
/// async fn charge(job: Job) -> Result<(), JobError> {
///     match job.header("status").unwrap_or("200").parse::<u16>()? {
///         402 => Err(JobError::throw("declined").message("the card has expired")),
///         429 => Err(JobError::new("too many requests").backoff(std::time::Duration::from_secs(30))),
///         _ => Ok(()),
///     }
/// }
/// let builder = perdure::Engine::builder().handler("charge", charge);
/// ```
#[derive(Clone, Debug)]
pub struct JobError {
    code: Option<String>,
    message: Option<String>,
    backoff: Option<Duration>,
    variables: Option<Result<String, Refusal>>,
    is_interrupted: bool,
    /// Boxed, so that a handler's `Result` stays small.
    spending: Box<Spending>,
}

impl JobError {
    /// A failed attempt. When a job has used up its attempts, the message is that of its incident.
    pub fn new(message: impl fmt::Display) -> Self {
        Self::blank().message(message)
    }

    /// An attempt that may or may not have taken effect, as when a connection is lost before the answer.
    ///
    /// For an idempotent job it is a failed attempt. Any other is `interrupted`, and is not run again unasked.
    pub fn interrupted(message: impl fmt::Display) -> Self {
        Self { is_interrupted: true, ..Self::new(message) }
    }

    /// A BPMN error, for the model to catch. No further attempt follows.
    pub fn throw(code: impl Into<String>) -> Self {
        Self { code: Some(code.into()), ..Self::blank() }
    }

    /// What went wrong, for people. Its first 16 KiB are kept.
    #[must_use]
    pub fn message(self, message: impl fmt::Display) -> Self {
        Self { message: Some(message.to_string()), ..self }
    }

    /// How long to wait after a failed attempt, in place of the model's backoff.
    #[must_use]
    pub fn backoff(self, backoff: Duration) -> Self {
        Self { backoff: Some(backoff), ..self }
    }

    /// What a BPMN error brings to its catcher.
    #[must_use]
    pub fn variables(self, variables: &(impl Serialize + ?Sized)) -> Self {
        Self { variables: Some(input::to_json(variables)), ..self }
    }

    /// What this attempt at a pipeline's step has cost, as a decimal number.
    #[must_use]
    pub fn cost(mut self, cost: impl fmt::Display) -> Self {
        self.spending.cost = Some(cost.to_string());
        self
    }

    /// How many tokens this attempt at a pipeline's step has used.
    #[must_use]
    pub fn tokens(mut self, tokens: u64) -> Self {
        self.spending.tokens = tokens;
        self
    }

    fn blank() -> Self {
        let (code, message, backoff, variables, spending) = Default::default();
        Self { code, message, backoff, variables, is_interrupted: false, spending }
    }

    pub(crate) fn asked_backoff(&self) -> Option<Duration> {
        self.backoff
    }

    pub(crate) fn into_result(self, job: &Job, limits: &Limits) -> Result<JobResult, Refusal> {
        let message = self.message.as_deref().map(shortened);
        let Some(code) = self.code else {
            let (message, backoff_ms) = (message.unwrap_or_default(), self.backoff.map(time::span_ms));
            return self.spending.on(match self.is_interrupted && !job.is_idempotent() {
                true => JobResult::Panicked(message),
                false => JobResult::Failed { message, backoff_ms },
            });
        };
        limits.check_name("the error code", &code).map_err(Refusal::limit)?;
        let variables = self.variables.map_or(Ok(Vec::new()), |json| input::variables(&json?, limits))?;
        self.spending.on(JobResult::Threw { code: code.into(), message, variables })
    }
}

/// Its message, or else its code.
impl fmt::Display for JobError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message.as_deref().or(self.code.as_deref()).unwrap_or_default())
    }
}

impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for JobError {
    fn from(error: E) -> Self {
        let error = error.into();
        let causes = std::iter::successors(error.source(), |&cause| cause.source());
        Self::new(causes.fold(error.to_string(), |message, cause| format!("{message}: {cause}")))
    }
}

pub(crate) fn shortened(message: &str) -> Text {
    message[..message.floor_char_boundary(MESSAGE_BYTES)].into()
}
