//! Requests that take things out of the store.

use std::time::Duration;

use perdure_graph::Command;
use perdure_journal::{Answer, Position};

use super::{Envelope, Request, text};
use crate::progress::Watcher;
use crate::{BoxFuture, Engine, Erased, ErrorKind, Progress, Pruned, Result, time};

/// # Removing data
impl Engine {
    /// Removes the data of an ended instance, and of its children, forks, replays and messages. The shape of what happened
    /// and its actors stay, and the chain verifies. The bytes leave the file at the next [`compact`](crate::compact).
    pub fn erase(&self, instance: u64) -> Request<Erase> {
        self.request("erase", Erase(Command::Erase(instance)))
    }

    /// As [`erase`](Self::erase), for every instance and message that has this key. It is no error if nothing
    /// has: an erasure leaves nothing with its key, and is safe to repeat.
    pub fn erase_key(&self, key: impl AsRef<str>) -> Request<Erase> {
        self.request("erase", Erase(Command::EraseKey(text(key))))
    }

    /// Removes the instances that ended longer ago than this, so that their space is used again.
    ///
    /// It goes in slices, between which other requests are served. Each is on disk by itself, so a pruning that is
    /// cut off keeps what it has done. Repeated with its request id, such a one goes on.
    pub fn prune(&self, older_than: Duration) -> Request<Prune> {
        self.request("prune", Prune { older_than_ms: time::span_ms(older_than), watcher: Watcher::default() })
    }
}

/// See [`Engine::erase`].
pub struct Erase(Command);

impl IntoFuture for Request<Erase> {
    type Output = Result<Erased>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let is_by_key = matches!(self.kind.0, Command::EraseKey(_));
        let erasing = self.envelope.send(Ok(self.kind.0), |reply| match reply.answer {
            Answer::Erased { instances, messages } => Some(Erased { instances, message_count: messages }),
            _ => None,
        });
        Box::pin(async move {
            match erasing.await {
                Err(error) if is_by_key && error.kind() == ErrorKind::NotFound => {
                    Ok(Erased { instances: Vec::new(), message_count: 0 })
                }
                erased => erased,
            }
        })
    }
}

/// See [`Engine::prune`].
pub struct Prune {
    older_than_ms: u64,
    watcher: Watcher,
}

impl Request<Prune> {
    /// Is told after each slice how far it has come.
    pub fn progress(mut self, watch: impl FnMut(Progress) + Send + 'static) -> Self {
        self.kind.watcher = Watcher::new(watch);
        self
    }
}

impl IntoFuture for Request<Prune> {
    type Output = Result<Pruned>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let (Envelope { engine, origin, name }, Prune { older_than_ms, mut watcher }) =
            (self.envelope, self.kind);
        let has_receipt = origin.request_id.as_ref().is_some_and(|id| !id.is_empty());
        Box::pin(async move {
            let (mut total, mut up_to) =
                (Pruned { instance_count: 0, record_count: 0, held_by: None }, Position::MAX);
            loop {
                let envelope = Envelope { engine: engine.clone(), origin: origin.clone(), name };
                let command = Command::Prune { older_than_ms, up_to, is_automatic: false };
                let slice = envelope.send(Ok(command), |reply| match reply.answer {
                    Answer::Pruned(slice) => Some(slice),
                    _ => None,
                });
                let slice = slice.await?;
                // A receipt adds up the slices itself.
                let earlier = if has_receipt { (0, 0) } else { (total.instance_count, total.record_count) };
                (total.instance_count, total.record_count) =
                    (earlier.0 + slice.instances, earlier.1 + slice.records);
                up_to = slice.up_to;
                watcher.tell(slice.reached, up_to);
                if slice.is_done {
                    return Ok(Pruned { held_by: slice.held_by.as_deref().map(str::to_owned), ..total });
                }
            }
        })
    }
}
