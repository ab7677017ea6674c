//! Requests that start instances and send them things.

use std::time::Duration;

use perdure_graph::Command;
use perdure_journal::{Answer, Text};
use serde::Serialize;

use super::{Given, Request, started, text};
use crate::{BoxFuture, Engine, Outcome, Published, Result, time};

/// # Starting and reaching instances
impl Engine {
    /// Starts an instance of a definition's latest version, and gives its id.
    /// The request's [actor](Request::actor) is its initiator.
    ///
    /// A [key](Request::key) that is in use is a [`Conflict`](crate::ErrorKind::Conflict), and a definition that was
    /// never deployed is [`NotFound`](crate::ErrorKind::NotFound).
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
