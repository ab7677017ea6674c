//! What the writer tells of each commit: to those who wait for a job or a record, and to the metrics.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use perdure_journal::Text;
use perdure_machine::News;
use tokio::sync::Notify;

use crate::metrics::Counters;

#[derive(Default)]
pub(crate) struct Activity {
    /// A type that nobody waits for has no entry.
    queues: Mutex<HashMap<Text, Arc<Queue>>>,
    counters: Mutex<Counters>,
    pub commits: Notify,
}

/// Those who wait for a job of one type. Only the first of them listens, so a job costs the same however many wait.
#[derive(Default)]
pub(crate) struct Queue {
    pub turn: tokio::sync::Mutex<()>,
    pub offers: Notify,
}

/// Keeps its queue in being.
pub(crate) struct Place<'a> {
    activity: &'a Activity,
    job_type: Text,
    pub queue: Arc<Queue>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Activity {
    pub fn committed(&self, records: usize, took: Duration, news: &News) {
        self.counters().count(records, took, news);
        if records > 0 {
            self.commits.notify_waiters();
            let queues = lock(&self.queues);
            news.job_types
                .iter()
                .filter_map(|name| queues.get(name))
                .for_each(|queue| queue.offers.notify_one());
        }
    }

    /// For when it is not known what has happened.
    pub fn wake_all(&self) {
        self.commits.notify_waiters();
        lock(&self.queues).values().for_each(|queue| queue.offers.notify_one());
    }

    pub fn counters(&self) -> MutexGuard<'_, Counters> {
        lock(&self.counters)
    }

    pub fn queue_for(&self, job_type: Text) -> Place<'_> {
        let queue = Arc::clone(lock(&self.queues).entry(job_type.clone()).or_default());
        Place { activity: self, job_type, queue }
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let mut queues = lock(&self.activity.queues);
        // Let go of under the lock, so that of two who leave together one sees that it is the last.
        self.queue = Arc::default();
        if queues.get(&self.job_type).is_some_and(|queue| Arc::strong_count(queue) == 1) {
            queues.remove(&self.job_type);
        }
    }
}
