//! Requests that start instances, send them things, and repair them.

use std::time::Duration;

use perdure_graph::Command;
use perdure_journal::{Answer, Text};
use serde::Serialize;

use super::{Given, Plain, Request, started, text};
use crate::{BoxFuture, Engine, Outcome, Published, Result, input, time};

impl Engine {
    /// Starts an instance of a definition's latest version, and gives its id.
    /// The request's [actor](Request::actor) is its initiator.
    pub fn start(&self, definition: impl AsRef<str>) -> Request<Start> {
        self.request(
            "start",
            Start {
                definition: text(definition),
                version: None,
                key: None,
                at: None,
                variables: Ok(Vec::new()),
            },
        )
    }

    /// Sends a message, which reaches a waiting instance, starts one, or is held. None of those is an error.
    pub fn publish(&self, name: impl AsRef<str>) -> Request<Publish> {
        let message = perdure_graph::Publish { name: text(name), ..Default::default() };
        self.request("publish", Publish { message, variables: Ok(Vec::new()) })
    }

    /// Sends a signal to all that wait for it now, and gives the instances that it reached or started.
    pub fn signal(&self, name: impl AsRef<str>) -> Request<Signal> {
        self.request("signal", Signal { name: text(name), variables: Ok(Vec::new()) })
    }

    /// Writes an object's fields as variables of an instance.
    pub fn set_variables(&self, instance: u64, variables: &(impl Serialize + ?Sized)) -> Request<Plain> {
        let variables = input::serialized(variables, self.limits());
        self.request("set", Plain(variables.map(|variables| Command::SetVariables { instance, variables })))
    }

    /// Writes variables from where a [token](crate::Job::token) is: each to the nearest scope that has its name, else
    /// to the instance. With `is_local`, they become that token's own.
    pub fn set_variables_at(
        &self,
        instance: u64,
        token: u64,
        is_local: bool,
        variables: &(impl Serialize + ?Sized),
    ) -> Request<Plain> {
        let variables = input::serialized(variables, self.limits());
        self.request(
            "set",
            Plain(variables.map(|variables| Command::SetVariablesAt {
                instance,
                token,
                is_local,
                variables,
            })),
        )
    }

    /// Resolves one incident, by its [number](crate::IncidentEntry::number). A job goes on with the attempts that it
    /// has left, so one that has used them up must first be [given more](Self::set_attempts).
    pub fn resolve(&self, instance: u64, incident: u64) -> Request<Plain> {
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

/// See [`Engine::start`].
pub struct Start {
    definition: Text,
    version: Option<u32>,
    key: Option<Text>,
    at: Option<Text>,
    variables: Given,
}

impl Request<Start> {
    /// The version to start, in place of the latest.
    pub fn version(mut self, version: u32) -> Self {
        self.kind.version = Some(version);
        self
    }

    /// What messages find the instance by. No other unfinished instance of the definition may have it.
    pub fn key(mut self, key: impl AsRef<str>) -> Self {
        self.kind.key = Some(text(key));
        self
    }

    /// The start node to pass, in place of the none start event.
    pub fn at(mut self, node: impl AsRef<str>) -> Self {
        self.kind.at = Some(text(node));
        self
    }

    /// An object, whose fields are the instance's first variables.
    pub fn variables(mut self, variables: &(impl Serialize + ?Sized)) -> Self {
        self.kind.variables = self.given(variables);
        self
    }
}

impl IntoFuture for Request<Start> {
    type Output = Result<u64>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Start { definition, version, key, at, variables } = self.kind;
        let command = variables.map(|variables| match version {
            Some(version) => Command::StartVersion { version, definition, key, at, variables },
            None => Command::Start { definition, key, at, variables },
        });
        self.envelope.send(command, started)
    }
}

/// See [`Engine::publish`].
pub struct Publish {
    message: perdure_graph::Publish,
    variables: Given,
}

impl Request<Publish> {
    /// Which instance it is for. With none, each definition derives one from the variables, if its model says how.
    pub fn key(mut self, key: impl AsRef<str>) -> Self {
        self.kind.message.key = Some(text(key));
        self
    }

    /// While the message's time to live lasts, another with this name, key and id is a duplicate.
    pub fn id(mut self, id: impl AsRef<str>) -> Self {
        self.kind.message.id = Some(text(id));
        self
    }

    /// How long it is held if nothing takes it: an hour by default.
    pub fn ttl(mut self, ttl: Duration) -> Self {
        self.kind.message.ttl_ms = Some(time::span_ms(ttl));
        self
    }

    /// With this, a message that joins an instance which ends without taking it starts the next one.
    pub fn queue(mut self, queue: bool) -> Self {
        self.kind.message.queue = queue;
        self
    }

    /// An object, whose fields the message brings.
    pub fn variables(mut self, variables: &(impl Serialize + ?Sized)) -> Self {
        self.kind.variables = self.given(variables);
        self
    }
}

impl IntoFuture for Request<Publish> {
    type Output = Result<Published>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Publish { message, variables } = self.kind;
        let command =
            variables.map(|variables| Command::Publish(perdure_graph::Publish { variables, ..message }));
        self.envelope.send(command, |reply| match reply.answer {
            Answer::Published { outcome, instances } => {
                Some(Published { outcome: Outcome::of(outcome), instances })
            }
            _ => None,
        })
    }
}

/// See [`Engine::signal`].
pub struct Signal {
    name: Text,
    variables: Given,
}

impl Request<Signal> {
    /// An object, whose fields the signal brings.
    pub fn variables(mut self, variables: &(impl Serialize + ?Sized)) -> Self {
        self.kind.variables = self.given(variables);
        self
    }
}

impl IntoFuture for Request<Signal> {
    type Output = Result<Vec<u64>>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Signal { name, variables } = self.kind;
        self.envelope.send(
            variables.map(|variables| Command::Signal { name, variables }),
            |reply| match reply.answer {
                Answer::Signalled(instances) => Some(instances),
                _ => None,
            },
        )
    }
}
