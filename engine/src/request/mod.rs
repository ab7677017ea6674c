//! Requests that change something. The types here only tell one [`Request`] from another.

pub(crate) mod answers;
mod definitions;
mod instances;
mod people;
mod repair;
mod take;
mod upkeep;
pub(crate) mod variables;
mod webhooks;
mod work;

use std::fmt;

use perdure_graph::{Command, Origin, Refusal};
use perdure_journal::{Actor, Answer, Text, Variables};
use perdure_machine::Reply;
use tracing::Instrument;

pub use definitions::{Deploy, DeployTogether};
pub use instances::{Publish, Signal, Start};
pub use people::{Act, Assign};
pub use repair::Fork;
pub use take::Take;
pub use upkeep::{Erase, Prune};
pub use variables::SetVariables;
pub use webhooks::{Deliver, Replay};
pub use work::{Complete, ExtendLease, Fail, SetAttempts, Throw};

use crate::{BoxFuture, Engine, Error, ErrorKind, Result};

/// A change that is asked for by awaiting it, and is on disk when that returns.
///
/// Dropping its future does not take it back once it has been sent.
///
/// ```
/// # #[tokio::main]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let folder = tempfile::tempdir()?;
/// # let engine = perdure::Engine::builder().open(folder.path().join("perdure.db")).await?;
/// # engine.deploy(include_str!("../../tests/engine/order.bpmn")).await?;
/// let start = || engine.start("order").actor("ada").reason("by phone").request_id("call-17");
/// assert_eq!(start().await?, start().await?);
/// assert_eq!(engine.instances().await?.len(), 1);
/// # Ok(())
/// # }
/// ```
#[must_use = "a request does nothing until it is awaited"]
pub struct Request<K> {
    envelope: Envelope,
    kind: K,
}

/// What all requests have.
#[derive(Clone)]
struct Envelope {
    engine: Engine,
    origin: Origin,
    name: &'static str,
}

/// Variables are checked as they are set, and a fault in them comes out when the request is awaited.
type Given = Result<Variables, Refusal>;

impl<K> Request<K> {
    /// Who asks. The journal records the name as claimed, not as authenticated.
    pub fn actor(mut self, name: impl AsRef<str>) -> Self {
        self.envelope.origin.actor = Some(Actor { name: text(name), authenticated: false });
        self
    }

    /// Who asks, as the host has made sure. The journal records the name as authenticated.
    pub fn authenticated_actor(mut self, name: impl AsRef<str>) -> Self {
        self.envelope.origin.actor = Some(Actor { name: text(name), authenticated: true });
        self
    }

    /// Why, for the journal.
    pub fn reason(mut self, reason: impl AsRef<str>) -> Self {
        self.envelope.origin.reason = Some(text(reason));
        self
    }

    /// Makes it safe to repeat: for 24 hours, across restarts, the same id gives the first answer and has no effect.
    pub fn request_id(mut self, id: impl AsRef<str>) -> Self {
        self.envelope.origin.request_id = Some(text(id));
        self
    }

    fn given(&self, variables: &(impl serde::Serialize + ?Sized)) -> Given {
        crate::input::serialized(variables, self.envelope.engine.inner_limits())
    }
}

impl<K> fmt::Debug for Request<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request").field("name", &self.envelope.name).finish_non_exhaustive()
    }
}

impl Engine {
    fn request<K>(&self, name: &'static str, kind: K) -> Request<K> {
        Request { envelope: Envelope { engine: self.clone(), origin: Origin::default(), name }, kind }
    }

    fn plain(&self, name: &'static str, command: Command) -> Request<Plain> {
        self.request(name, Plain(Ok(command)))
    }
}

impl Envelope {
    /// `read` gives None for the answer to another kind of request, which only a reused request id can bring.
    fn send<T: 'static>(
        self,
        command: Result<Command, Refusal>,
        read: impl FnOnce(Reply) -> Option<T> + Send + 'static,
    ) -> BoxFuture<Result<T>> {
        let Self { engine, origin, name } = self;
        let sending = async move {
            let request = perdure_graph::Request { command: command.map_err(Error::refused)?, origin };
            // A refusal's words may hold a key.
            let reply = engine
                .submit(request)
                .await
                .inspect_err(|error| tracing::debug!(kind = ?error.kind(), "failed"))?;
            read(reply).ok_or_else(|| {
                Error::new(
                    ErrorKind::Conflict,
                    "the request id has been used for another kind of request; choose a new one",
                )
            })
        };
        Box::pin(sending.instrument(tracing::info_span!("command", name)))
    }
}

/// A request with no options of its own, and no answer but that it is done.
pub struct Plain(Result<Command, Refusal>);

impl IntoFuture for Request<Plain> {
    type Output = Result<()>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.envelope.send(self.kind.0, done)
    }
}

fn done(reply: Reply) -> Option<()> {
    matches!(reply.answer, Answer::Done | Answer::Worked(_)).then_some(())
}

fn started(reply: Reply) -> Option<u64> {
    match reply.answer {
        Answer::Started(instance) => Some(instance),
        _ => None,
    }
}

fn worked(reply: Reply) -> Option<u64> {
    match reply.answer {
        Answer::Worked(instance) => Some(instance),
        _ => None,
    }
}

fn text(text: impl AsRef<str>) -> Text {
    text.as_ref().into()
}
