//! Who waits for which instance to end. An instance that nobody waits for has no entry.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use perdure_journal::InstanceId;
use tokio::sync::watch;

/// Nothing is ever sent: dropping a sender wakes its listeners, who then read the store.
#[derive(Default)]
pub(crate) struct Endings(Mutex<HashMap<InstanceId, watch::Sender<()>>>);

pub(crate) struct Listener<'a> {
    endings: &'a Endings,
    instance: InstanceId,
    receiver: Option<watch::Receiver<()>>,
}

impl Endings {
    pub fn listen(&self, instance: InstanceId) -> Listener<'_> {
        let receiver = self.lock().entry(instance).or_default().subscribe();
        Listener { endings: self, instance, receiver: Some(receiver) }
    }

    pub(super) fn wake(&self, instance: InstanceId) {
        self.lock().remove(&instance);
    }

    pub(super) fn wake_all(&self) {
        self.lock().clear();
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<InstanceId, watch::Sender<()>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Listener<'_> {
    pub async fn wait(mut self) {
        if let Some(receiver) = &mut self.receiver {
            let _ = receiver.changed().await;
        }
    }
}

impl Drop for Listener<'_> {
    fn drop(&mut self) {
        self.receiver = None;
        let mut senders = self.endings.lock();
        if senders.get(&self.instance).is_some_and(watch::Sender::is_closed) {
            senders.remove(&self.instance);
        }
    }
}
