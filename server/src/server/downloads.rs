//! The places of exports and backups. Each keeps a copy on disk while it is sent, so they are few; and so that a stalled
//! one holds up nobody, it gives way to a new one.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::time::timeout;

use super::{admit, room};
use crate::{Limits, Problem};

pub(super) struct Downloads {
    limits: Limits,
    room: Arc<Semaphore>,
    stalled: Mutex<Stalled>,
}

#[derive(Default)]
struct Stalled {
    stalls: u64,
    /// By the number of the stall. Dropping the sender tells its download that the place is taken.
    places: BTreeMap<u64, (OwnedSemaphorePermit, oneshot::Sender<()>)>,
}

/// One download's place.
pub(crate) struct Download {
    all: Arc<Downloads>,
    place: Option<OwnedSemaphorePermit>,
}

impl Downloads {
    pub fn new(limits: Limits) -> Arc<Self> {
        Arc::new(Self { limits, room: room(limits.downloads), stalled: Mutex::default() })
    }

    pub fn admit(self: &Arc<Self>) -> Result<Download, Problem> {
        let place = admit(&self.room, self.limits.downloads, "exports and backups")
            .or_else(|busy| self.stalled().places.pop_first().map(|(_, (place, _))| place).ok_or(busy))?;
        Ok(Download { all: Arc::clone(self), place: Some(place) })
    }

    fn stalled(&self) -> MutexGuard<'_, Stalled> {
        self.stalled.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Download {
    /// Waits for the caller to take something. None if the download is to be broken off.
    pub async fn unless_stalled<T>(&mut self, taking: impl Future<Output = T>) -> Option<T> {
        let (Limits { download_pause, send_time, .. }, mut taking) = (self.all.limits, pin!(taking));
        if let Ok(taken) = timeout(download_pause, &mut taking).await {
            return self.place.is_some().then_some(taken);
        }
        let (sender, displaced) = oneshot::channel();
        let stall = {
            let mut stalled = self.all.stalled();
            let stall = stalled.stalls;
            stalled.stalls += 1;
            stalled.places.insert(stall, (self.place.take()?, sender));
            stall
        };
        let taken = tokio::select! {
            taken = timeout(send_time.saturating_sub(download_pause), taking) => taken.ok(),
            _ = displaced => None,
        };
        self.place = Some(self.all.stalled().places.remove(&stall)?.0);
        taken
    }
}
