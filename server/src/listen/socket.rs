//! A connection's socket, which hyper reads and writes while a long poll watches it for a hang-up.

use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Sleep, sleep};

tokio::task_local! {
    static WATCHED: Arc<Mutex<TcpStream>>;
}

/// Ready once the caller of this task's connection sends no more, which cannot be told from their being gone. In an
/// embedder's app it never is: there hyper drops the request instead.
pub(crate) async fn hung_up() {
    poll_fn(|context| {
        let peek = |stream: &Arc<_>| lock(stream).poll_peek(context, &mut ReadBuf::new(&mut [0]));
        match WATCHED.try_with(peek) {
            Ok(Poll::Ready(Ok(0) | Err(_))) => Poll::Ready(()),
            _ => Poll::Pending,
        }
    })
    .await;
}

/// A write fails once the caller has taken nothing for `patience`.
pub(super) struct Socket {
    stream: Arc<Mutex<TcpStream>>,
    patience: Duration,
    stall: Option<Pin<Box<Sleep>>>,
}

/// Only its connection's task takes it, so it never waits.
fn lock(stream: &Mutex<TcpStream>) -> MutexGuard<'_, TcpStream> {
    stream.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Socket {
    /// Within `converse`, [`hung_up`] is of this socket.
    pub async fn watch<F: Future>(
        stream: TcpStream,
        patience: Duration,
        converse: impl FnOnce(Self) -> F,
    ) -> F::Output {
        let stream = Arc::new(Mutex::new(stream));
        WATCHED.scope(Arc::clone(&stream), converse(Self { stream, patience, stall: None })).await
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut *lock(&self.stream)).poll_read(context, buffer)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut *lock(&self.stream)).poll_write_vectored(context, slices);
        if written.is_ready() {
            self.stall = None;
            return written;
        }
        let patience = self.patience;
        ready!(self.stall.get_or_insert_with(|| Box::pin(sleep(patience))).as_mut().poll(context));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *lock(&self.stream)).poll_flush(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *lock(&self.stream)).poll_shutdown(context)
    }
}
