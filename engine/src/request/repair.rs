//! Requests that change the course of one instance.

use perdure_graph::Command;

use super::{Plain, Request, started, text};
use crate::{BoxFuture, Engine, Result};

/// # Repairing instances
impl Engine {
    /// Resolves one incident, by its [number](crate::IncidentEntry::number). A job goes on with the attempts that it
    /// has left, so one that has used them up must first be [given more](Self::set_attempts).
    pub fn resolve_incident(&self, instance: u64, incident: u64) -> Request<Plain> {
        self.plain("resolve", Command::Resolve { instance, incident })
    }

    /// Resolves all of an instance's incidents: each token goes on at the part that failed.
    /// A failed run of a pipeline becomes active again, and its completed steps stand.
    pub fn retry(&self, instance: u64) -> Request<Plain> {
        self.plain("retry", Command::Retry(instance))
    }

    /// Ends an instance and those that it called. Their running handlers are [told](crate::Job::cancelled).
    pub fn cancel(&self, instance: u64) -> Request<Plain> {
        self.plain("cancel", Command::Cancel(instance))
    }

    /// Stops an instance from doing anything until it is resumed.
    pub fn suspend(&self, instance: u64) -> Request<Plain> {
        self.plain("suspend", Command::Suspend(instance))
    }

    /// Lets a suspended instance go on.
    pub fn resume(&self, instance: u64) -> Request<Plain> {
        self.plain("resume", Command::Resume(instance))
    }

    /// Cancels the token at the node `from`, and enters the node `to` in its place.
    pub fn move_token(&self, instance: u64, from: impl AsRef<str>, to: impl AsRef<str>) -> Request<Plain> {
        self.plain("move", Command::Move { instance, from: text(from), to: text(to) })
    }

    /// Starts a new instance from another's state at a position of the journal, and gives its id.
    /// It is suspended and has no key. The original does not change.
    pub fn fork(&self, instance: u64, position: u64) -> Request<Fork> {
        self.request("fork", Fork(Command::Fork { instance, at: position }))
    }
}

/// See [`Engine::fork`].
pub struct Fork(Command);

impl IntoFuture for Request<Fork> {
    type Output = Result<u64>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.envelope.send(Ok(self.kind.0), started)
    }
}
