//! A job as its handler or worker sees it, and how a handler says that it did not complete.

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use perdure_graph::{JobResult, Limits, Offer, Refusal, WITH};
use perdure_journal::{Nonce, Text};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::SetOnce;
use uuid::Uuid;

use crate::step::Spending;
use crate::{Error, ErrorKind, Json, Result, input, json, time};

/// A failure's message goes into the journal with each attempt, so a whole response body must not.
const MESSAGE_BYTES: usize = 16 << 10;

/// One attempt at a piece of work. Cloning it is cheap.
#[derive(Clone)]
pub struct Job(Arc<Attempt>);

struct Attempt {
    offer: Offer,
    idempotency_key: OnceLock<String>,
    cancelled: SetOnce<()>,
}

impl Job {
    /// Unique in its store.
    pub fn id(&self) -> u64 {
        self.offer().place.id
    }

    /// What handlers and workers ask for it by.
    pub fn job_type(&self) -> &str {
        &self.offer().job_type
    }

    /// The id of the node that made it.
    pub fn node(&self) -> &str {
        &self.offer().node
    }

    /// The id of its instance.
    pub fn instance(&self) -> u64 {
        self.offer().place.instance
    }

    /// The id of its instance's definition.
    pub fn definition(&self) -> &str {
        &self.offer().definition
    }

    /// See [`Version::definition_number`](crate::Version::definition_number).
    pub fn definition_number(&self) -> u32 {
        self.offer().definition_number
    }

    /// The version of the definition that its instance is in.
    pub fn version(&self) -> u32 {
        self.offer().version
    }

    /// The token that made it, which no other activation of a node in its instance shares.
    pub fn token(&self) -> u64 {
        self.offer().place.token
    }

    /// Whether another instance has called its instance.
    pub fn is_in_called_instance(&self) -> bool {
        self.offer().is_called
    }

    /// Its instance's key.
    pub fn key(&self) -> Option<&str> {
        self.offer().key.as_deref()
    }

    /// The variables that its node sees, read as a `T`. A struct costs only as much as its own fields.
    pub fn variables<T: DeserializeOwned>(&self) -> Result<T> {
        json::read_variables(&self.offer().variables)
    }

    /// The variables that its node sees, as one object.
    pub fn variables_json(&self) -> Json {
        Json::object(&self.offer().variables)
    }

    /// As [`variables_json`](Self::variables_json), with only those whose names are wanted. The others cost nothing.
    pub fn variables_where(&self, is_wanted: impl Fn(&str) -> bool) -> Json {
        Json::object(&self.offer().variables.iter().filter(|(name, _)| is_wanted(name)).cloned().collect())
    }

    /// Whether it is a step of a pipeline, whose answer is one output.
    pub fn is_step(&self) -> bool {
        self.offer().is_step
    }

    /// Its step's `with`, with the templates filled in, read as a `T`. With none, that is an empty object.
    pub fn with<T: DeserializeOwned>(&self) -> Result<T> {
        let with = self.offer().variables.iter().find(|(name, _)| self.is_step() && &**name == WITH);
        with.map_or_else(Json::default, |(_, json)| Json::written(json)).to()
    }

    /// Its node's task headers.
    pub fn headers(&self) -> &[(String, String)] {
        &self.offer().headers
    }

    /// One of its node's task headers.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers().iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// For an assignment or decision handler: who started the instance.
    pub fn initiator(&self) -> Option<&str> {
        self.header("initiator")
    }

    /// For an assignment or decision handler: who ended a task last in the instance, or else started it.
    pub fn last_actor(&self) -> Option<&str> {
        self.header("lastActor")
    }

    /// For a decision handler: the ids of the flows that it can choose from.
    pub fn flows(&self) -> Vec<String> {
        self.listed("flows")
    }

    /// A UUID that is the same for every attempt, and unlike that of any other job in any store.
    /// Give it to the service that you call.
    pub fn idempotency_key(&self) -> &str {
        // With the marks of version 4, which some services insist on.
        let uuid =
            || uuid::Builder::from_random_bytes(self.offer().idempotency_key()).into_uuid().to_string();
        self.0.idempotency_key.get_or_init(uuid)
    }

    /// Counted from 1.
    pub fn attempt(&self) -> u32 {
        self.offer().attempt
    }

    /// How many attempts it has left, with this one.
    pub fn attempts_left(&self) -> u32 {
        self.offer().attempts.saturating_sub(self.attempt() - 1)
    }

    /// Whether it is simply offered again after a crash.
    pub fn is_idempotent(&self) -> bool {
        self.offer().idempotent
    }

    /// Set if it came from [`Engine::take`](crate::Engine::take).
    pub fn lease(&self) -> Option<Lease> {
        self.offer().lease.map(|lease| Lease(lease.id))
    }

    /// For a non-idempotent job, how often it has been handed out, with this time. Unlike the attempt, it never repeats.
    pub fn hand_out(&self) -> Option<u32> {
        (!self.is_idempotent()).then(|| self.offer().hand_outs)
    }

    /// Tells a handler that its result is no longer wanted: the job has ended without it, the attempt has run past
    /// its time limit, or the engine has closed.
    ///
    /// For a leased job this never returns. Its worker learns of the end when a report or an extension is refused.
    pub async fn cancelled(&self) {
        self.0.cancelled.wait().await;
    }

    pub(crate) fn new(offer: Offer) -> Self {
        Self(Arc::new(Attempt { offer, idempotency_key: OnceLock::new(), cancelled: SetOnce::new() }))
    }

    /// A header that the engine has written as a JSON list.
    pub(crate) fn listed(&self, header: &str) -> Vec<String> {
        self.header(header).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    pub(crate) fn offer(&self) -> &Offer {
        &self.0.offer
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.0.cancelled.initialized()
    }

    pub(crate) fn cancel(&self) {
        let _ = self.0.cancelled.set(());
    }
}

/// Shows no key or variable, so that it is safe in a log.
impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut job = f.debug_struct("Job");
        job.field("id", &self.id()).field("node", &self.node()).field("instance", &self.instance());
        job.field("attempt", &self.attempt()).finish_non_exhaustive()
    }
}

/// An outside worker's hold on a job. As text it is a UUID.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lease(pub(crate) Nonce);

impl fmt::Display for Lease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Uuid::from_bytes(self.0).fmt(f)
    }
}

impl FromStr for Lease {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let invalid =
            |_| Error::new(ErrorKind::Invalid, format_args!("expected a lease (a UUID), found `{text}`"));
        Ok(Self(Uuid::try_parse(text).map_err(invalid)?.into_bytes()))
    }
}

/// A handler's answer other than a result: a failed attempt, one whose outcome is unknown, or a BPMN error.
/// Directories and listeners fail with it too.
///
/// `?` makes a failed attempt of any [`std::error::Error`]. For other errors there is `.map_err(JobError::new)?`.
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
#[derive(Clone, Debug, Default)]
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
        Self::default().message(message)
    }

    /// An attempt that may or may not have taken effect, as when a connection is lost before the answer.
    ///
    /// For an idempotent job it is a failed attempt. Any other is `interrupted`, and is not run again unasked.
    pub fn interrupted(message: impl fmt::Display) -> Self {
        Self { is_interrupted: true, ..Self::new(message) }
    }

    /// A BPMN error, for the model to catch. No further attempt follows.
    pub fn throw(code: impl Into<String>) -> Self {
        Self { code: Some(code.into()), ..Self::default() }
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

impl<E: std::error::Error> From<E> for JobError {
    fn from(error: E) -> Self {
        let causes = std::iter::successors(error.source(), |cause| cause.source());
        Self::new(causes.fold(error.to_string(), |message, cause| format!("{message}: {cause}")))
    }
}

pub(crate) fn shortened(message: &str) -> Text {
    message[..message.floor_char_boundary(MESSAGE_BYTES)].into()
}
