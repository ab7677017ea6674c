//! One listener's task. It tails the journal, so however far it falls behind, it holds one page and no more.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use perdure_journal::Position;
use tokio::sync::watch;

use super::mailbox::Cue;
use super::{Shared, caught};
use crate::error::panic_text;
use crate::{BoxFuture, Engine, JobError, Notice};

const RECORDS_PER_PAGE: usize = 256;
/// After a failure. Each further pause is twice as long.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub(crate) type Callback = Box<dyn Fn(Notice, Engine) -> BoxFuture<Result<(), JobError>> + Send + Sync>;

/// What the writer tells all listeners.
#[derive(Clone, Copy)]
pub(super) struct Tip {
    pub committed: Position,
    pub is_closing: bool,
}

/// What a listener tells the writer.
pub(super) struct Cursor {
    pub name: Option<String>,
    /// It has taken every notice up to here.
    pub position: AtomicU64,
    pub has_left: AtomicBool,
    /// The writer sets this to be woken, once, when either changes. It reads them only after that.
    pub is_watched: AtomicBool,
}

pub(super) struct Listener {
    pub callback: Callback,
    pub cursor: Arc<Cursor>,
    pub tip: watch::Receiver<Tip>,
    /// One that does not keep the store open.
    pub engine: Engine,
    pub shared: Arc<Shared>,
}

impl Listener {
    /// Gives up, with None, only when the engine is closing.
    pub async fn run(mut self) -> Option<()> {
        loop {
            let after = self.cursor.position.load(SeqCst);
            self.tip.wait_for(|tip| tip.committed > after).await.ok()?;
            let (notices, read_to) = self.page(after).await?;
            for record in notices.chunk_by(|one, next| one.position == next.position) {
                for notice in record {
                    self.deliver(notice).await?;
                    tokio::task::coop::consume_budget().await;
                }
                self.advance(record[0].position);
            }
            self.advance(read_to);
        }
    }

    async fn page(&mut self, after: Position) -> Option<(Vec<Notice>, Position)> {
        let mut retry = Retry::default();
        loop {
            retry.begin(&self.tip);
            match self.engine.read(move |reading| reading.notices(after, RECORDS_PER_PAGE)).await {
                Ok(page) => return Some(page),
                Err(error) => {
                    tracing::error!(listener = self.cursor.name, after, %error, "a listener cannot read on");
                }
            }
            retry.pause(None, &mut self.tip).await?;
        }
    }

    async fn deliver(&mut self, notice: &Notice) -> Option<()> {
        let mut retry = Retry::default();
        loop {
            retry.begin(&self.tip);
            let error = match caught(|| (self.callback)(notice.clone(), self.engine.clone())).await {
                Ok(Ok(())) => return Some(()),
                Ok(Err(error)) => error,
                Err(panic) => JobError::new(format_args!("it panicked: {}", panic_text(&*panic))),
            };

            let (listener, position) = (&self.cursor.name, notice.position);
            tracing::warn!(listener, position, instance = notice.instance, %error, "a listener failed");
            if listener.is_none() {
                return Some(());
            }
            retry.pause(error.asked_backoff(), &mut self.tip).await?;
        }
    }

    fn advance(&self, position: Position) {
        if self.cursor.position.swap(position, SeqCst) != position {
            self.wake_writer();
        }
    }

    fn wake_writer(&self) {
        if self.cursor.is_watched.swap(false, SeqCst) {
            self.shared.mailbox.notify(Cue::Listened);
        }
    }
}

/// However it ends, with its runtime too, a shutdown need not wait for it.
impl Drop for Listener {
    fn drop(&mut self) {
        self.cursor.has_left.store(true, SeqCst);
        self.wake_writer();
    }
}

/// A shutdown cuts a pause short and allows one last try, so that a broken listener does not use up its deadline.
#[derive(Default)]
struct Retry {
    last_pause: Duration,
    is_last_try: bool,
}

impl Retry {
    fn begin(&mut self, tip: &watch::Receiver<Tip>) {
        self.is_last_try = tip.borrow().is_closing;
    }

    async fn pause(&mut self, asked: Option<Duration>, tip: &mut watch::Receiver<Tip>) -> Option<()> {
        if self.is_last_try {
            return None;
        }
        self.last_pause = (self.last_pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        let closing = async { tip.wait_for(|tip| tip.is_closing).await.ok().map(drop) };
        tokio::time::timeout(asked.unwrap_or(self.last_pause), closing).await.unwrap_or(Some(()))
    }
}
