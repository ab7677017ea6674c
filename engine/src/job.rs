//! A job as its handler or worker sees it.

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use perdure_graph::{Offer, WITH};
use perdure_journal::Nonce;
use serde::de::DeserializeOwned;
use tokio::sync::SetOnce;
use uuid::Uuid;

use crate::{Error, ErrorKind, Json, Result, json};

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

    /// What handlers and workers ask for it by: the type that its node names, or else the node's id.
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
