//! The two ways to the writer: a bounded one for callers, and one that is never full for handlers' reports.

use std::cell::{Ref, RefCell};
use std::collections::VecDeque;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Select, Sender};
use perdure_graph::index::Place;
use perdure_graph::{JobResult, Request};
use perdure_machine::Reply;
use tokio::sync::{Semaphore, oneshot};

use crate::{Error, Result};

/// Enough to fill a commit while the one before it is being written.
const CAPACITY: usize = 4096;
/// A large request takes a place for each so many bytes, so that all which wait have about 32 MiB.
const BYTES_PER_PLACE: usize = 8 << 10;

#[expect(clippy::large_enum_variant, reason = "nearly all are the large one")]
pub(crate) enum Ask {
    Request(Request, oneshot::Sender<Result<Reply>>),
    Idle(oneshot::Sender<Result<()>>),
}

impl Ask {
    fn places(&self) -> usize {
        match self {
            Self::Request(request, _) => (1 + request.bytes() / BYTES_PER_PLACE).min(CAPACITY),
            Self::Idle(_) => 1,
        }
    }

    pub(super) fn refuse(self, error: Error) {
        match self {
            Self::Request(_, reply) => drop(reply.send(Err(error))),
            Self::Idle(reply) => drop(reply.send(Err(error))),
        }
    }
}

/// These need no bound of their own: there is one report for each running handler, and a listener speaks when asked.
pub(super) enum Cue {
    Report(Place, JobResult),
    /// A listener has moved on, or left.
    Listened,
    /// Close once the handlers have finished and the listeners have caught up.
    Shutdown,
    /// Close now.
    Stop,
}

impl Cue {
    pub fn job(&self) -> Option<Place> {
        match self {
            Self::Report(place, _) => Some(*place),
            _ => None,
        }
    }
}

pub(super) struct Mailbox {
    /// Taken away on closing, so that nothing is sent that nobody will answer.
    asks: RwLock<Option<Sender<Ask>>>,
    /// A permit for each free place in `asks`: callers wait here, where waiting blocks no thread.
    room: Arc<Semaphore>,
    cues: Sender<Cue>,
}

pub(super) struct Inbox {
    asks: Receiver<Ask>,
    room: Arc<Semaphore>,
    cues: Receiver<Cue>,
    /// Out of `cues`, and not yet given out.
    ahead: RefCell<VecDeque<Cue>>,
}

pub(super) fn new() -> (Mailbox, Inbox) {
    let (ask, asks) = crossbeam_channel::bounded(CAPACITY);
    let (notify, cues) = crossbeam_channel::unbounded();
    let room = Arc::new(Semaphore::new(CAPACITY));
    (
        Mailbox { asks: RwLock::new(Some(ask)), room: Arc::clone(&room), cues: notify },
        Inbox { asks, room, cues, ahead: RefCell::default() },
    )
}

impl Mailbox {
    /// False if the writer is gone.
    pub async fn ask(&self, ask: Ask) -> bool {
        let Ok(permit) = self.room.acquire_many(ask.places() as u32).await else { return false };
        permit.forget();
        let asks = self.asks.read().unwrap_or_else(PoisonError::into_inner);
        asks.as_ref().is_some_and(|asks| asks.try_send(ask).is_ok())
    }

    pub fn notify(&self, cue: Cue) {
        let _ = self.cues.send(cue);
    }

    pub fn close(&self) {
        self.room.close();
        self.asks.write().unwrap_or_else(PoisonError::into_inner).take();
    }
}

impl Inbox {
    /// Returns early if anything comes.
    pub fn wait(&self, timeout: Duration) {
        if self.ahead.borrow().is_empty() {
            let _ = self.either().ready_timeout(timeout);
        }
    }

    /// As `wait`, for a moment, with no sleep to be woken from.
    pub fn watch(&self, moment: Duration) {
        let began = Instant::now();
        while self.ahead.borrow().is_empty()
            && self.cues.is_empty()
            && self.asks.is_empty()
            && began.elapsed() < moment
        {
            std::thread::yield_now();
        }
    }

    /// Returns when anything comes, here or on `other`.
    pub fn wait_with<T>(&self, other: &Receiver<T>) {
        if self.ahead.borrow().is_empty() {
            let mut any = self.either();
            any.recv(other);
            any.ready();
        }
    }

    fn either(&self) -> Select<'_> {
        let mut either = Select::new();
        either.recv(&self.asks);
        either.recv(&self.cues);
        either
    }

    pub fn next_ask(&self) -> Option<Ask> {
        self.asks.try_recv().ok().inspect(|ask| self.room.add_permits(ask.places()))
    }

    /// The cues that come next, which stay.
    pub fn look_ahead(&self, most: usize) -> Ref<'_, VecDeque<Cue>> {
        let room = most.saturating_sub(self.ahead.borrow().len());
        self.ahead.borrow_mut().extend(self.cues.try_iter().take(room));
        self.ahead.borrow()
    }

    pub fn next_cue(&self) -> Option<Cue> {
        self.ahead.borrow_mut().pop_front().or_else(|| self.cues.try_recv().ok())
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::task::{Context, Waker};

    use perdure_graph::Command;

    use super::*;

    /// How many requests with so large a variable get in before a caller has to wait.
    fn admitted(mailbox: &Mailbox, bytes: usize) -> usize {
        let variables = vec![("v".into(), "1".repeat(bytes).into())];
        let request = Request::from(Command::Signal { name: "s".into(), variables });
        let is_admitted = |_: &usize| {
            let asking = pin!(mailbox.ask(Ask::Request(request.clone(), oneshot::channel().0)));
            asking.poll(&mut Context::from_waker(Waker::noop())).is_ready()
        };
        (0..2 * CAPACITY).take_while(is_admitted).count()
    }

    #[test]
    fn cues_that_were_looked_at_stay_in_order_and_end_a_wait() {
        let (mailbox, inbox) = new();
        [Cue::Listened, Cue::Shutdown].into_iter().for_each(|cue| mailbox.notify(cue));
        assert_eq!((inbox.look_ahead(1).len(), inbox.next_ask().is_none()), (1, true));
        assert!(matches!(inbox.next_cue(), Some(Cue::Listened)));
        assert_eq!(inbox.look_ahead(5).len(), 1);
        inbox.wait_with(&crossbeam_channel::never::<()>());
        assert!(matches!((inbox.next_cue(), inbox.next_cue()), (Some(Cue::Shutdown), None)));
    }

    #[test]
    fn callers_wait_once_it_is_full_by_count_or_by_bytes() {
        for (bytes, most) in [(10, CAPACITY), (1_000_000, 33), (16 << 20, 1), (40 << 20, 1)] {
            let (mailbox, inbox) = new();
            assert_eq!(admitted(&mailbox, bytes), most);
            assert!(inbox.next_ask().is_some());
            assert_eq!(admitted(&mailbox, bytes), 1);
        }
    }
}
