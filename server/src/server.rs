//! What all routes share.

mod downloads;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use perdure::request::Take;
use perdure::{Engine, Job, Request};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use crate::listen::hung_up;
use crate::{Access, Limits, Problem};
pub(crate) use downloads::Download;
use downloads::Downloads;

/// An engine, and who may call it. Clones share both.
#[derive(Clone)]
pub struct Server(Arc<Shared>);

struct Shared {
    engine: Engine,
    access: Access,
    limits: Limits,
    is_stopping: watch::Sender<bool>,
    waiters: Arc<Semaphore>,
    long_reads: Arc<Semaphore>,
    downloads: Arc<Downloads>,
}

impl Server {
    /// With the default limits.
    pub fn new(engine: Engine, access: Access) -> Self {
        Self::with_limits(engine, access, Limits::default())
    }

    /// With other limits.
    pub fn with_limits(engine: Engine, access: Access, limits: Limits) -> Self {
        let (waiters, long_reads) = (room(limits.waiters), room(limits.long_reads));
        Self(Arc::new(Shared {
            engine,
            access,
            limits,
            is_stopping: watch::Sender::new(false),
            waiters,
            long_reads,
            downloads: Downloads::new(limits),
        }))
    }

    /// Ends all long polls and event streams, and lets no further one wait. Other requests are served as before.
    pub fn stop(&self) {
        self.0.is_stopping.send_replace(true);
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.0.engine
    }

    pub(crate) fn access(&self) -> &Access {
        &self.0.access
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.0.limits
    }

    pub(crate) fn is_stopping(&self) -> bool {
        *self.0.is_stopping.borrow()
    }

    pub(crate) fn stopping(&self) -> impl Future<Output = ()> + Send + use<> {
        let mut is_stopping = self.0.is_stopping.subscribe();
        async move { drop(is_stopping.wait_for(|is_stopping| *is_stopping).await) }
    }

    /// Ready when a request is to wait no longer: the server stops, or its caller has hung up.
    pub(crate) fn stopped(&self) -> impl Future<Output = ()> + Send + use<> {
        let stopping = self.stopping();
        async move {
            tokio::select! {
                () = stopping => {}
                () = hung_up() => {}
            }
        }
    }

    /// A place among the long polls and streams, for as long as it is kept.
    pub(crate) fn waiter(&self) -> Result<OwnedSemaphorePermit, Problem> {
        admit(&self.0.waiters, self.limits().waiters, "long polls and event streams")
    }

    pub(crate) fn waiters(&self) -> usize {
        self.limits().waiters.min(Semaphore::MAX_PERMITS) - self.0.waiters.available_permits()
    }

    /// A place among the work that reads much of the store or computes for long.
    pub(crate) fn long_read(&self) -> Result<OwnedSemaphorePermit, Problem> {
        admit(&self.0.long_reads, self.limits().long_reads, "long reads")
    }

    /// A place among the exports and backups, whose pace their callers set.
    pub(crate) fn download(&self) -> Result<Download, Problem> {
        self.0.downloads.admit()
    }

    /// Ready when a long poll has waited enough, or is [stopped](Self::stopped). It has a place among the waiters until then.
    pub(crate) fn patience(
        &self,
        wait: Duration,
    ) -> Result<impl Future<Output = ()> + Send + use<>, Problem> {
        let longest = self.limits().longest_wait;
        if wait > longest {
            return Err(Problem::too_large(format_args!(
                "a wait of {wait:?} is past the limit of {longest:?}; wait less, and ask again"
            )));
        }
        let (place, stopped) = (self.waiter()?, self.stopped());
        let deadline = tokio::time::Instant::now() + wait;
        Ok(async move {
            let _place = place;
            let _ = tokio::time::timeout_at(deadline, stopped).await;
        })
    }

    /// The long poll for jobs. A take that is dropped loses none, so it is dropped if its worker hangs up.
    pub(crate) async fn take(&self, request: Request<Take>, wait: Duration) -> Result<Vec<Job>, Problem> {
        let request = if wait.is_zero() { request } else { request.wait_until(self.patience(wait)?) };
        tokio::select! {
            biased;
            () = hung_up() => Err(Problem::invalid(
                "the caller has closed their side of the connection and may be gone, so they are given no job",
            )),
            jobs = request.into_future() => Ok(jobs?),
        }
    }
}

fn room(most: usize) -> Arc<Semaphore> {
    Arc::new(Semaphore::new(most.min(Semaphore::MAX_PERMITS)))
}

fn admit(room: &Arc<Semaphore>, most: usize, what: &str) -> Result<OwnedSemaphorePermit, Problem> {
    Arc::clone(room).try_acquire_owned().map_err(|_| {
        let detail = format!("the limit of {most} {what} at once is reached; try again later");
        Problem::new(StatusCode::TOO_MANY_REQUESTS, "busy", detail)
    })
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("engine", self.engine()).finish_non_exhaustive()
    }
}
