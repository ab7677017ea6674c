//! The writer's side of the listeners: waking them, and keeping the named ones' positions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use perdure_journal::Position;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::task::AbortHandle;

use super::Shared;
use super::listener::{Callback, Cursor, Listener, Tip};
use crate::Engine;

/// How long a position waits for a batch to travel with, before it gets a commit of its own.
const SAVE_DELAY: Duration = Duration::from_secs(1);

/// As the builder collects them.
#[derive(Default)]
pub(crate) struct Registered {
    pub unnamed: Vec<Callback>,
    pub named: BTreeMap<String, Callback>,
    pub forgotten: BTreeSet<String>,
}

impl Registered {
    pub fn is_empty(&self) -> bool {
        self.unnamed.is_empty() && self.named.is_empty() && self.forgotten.is_empty()
    }
}

/// Dropping it stops their tasks.
pub(super) struct Listeners {
    tip: watch::Sender<Tip>,
    /// Each with the position that the store has for it.
    cursors: Vec<(Arc<Cursor>, Option<Position>)>,
    to_forget: Vec<String>,
    save_at: Option<Instant>,
    unstarted: Vec<Listener>,
    tasks: Vec<AbortHandle>,
}

impl Listeners {
    /// Those with no `stored` position begin at `committed`.
    pub fn new(
        Registered { unnamed, named, forgotten }: Registered,
        stored: Vec<(String, Position)>,
        committed: Position,
        engine: &Engine,
        shared: &Arc<Shared>,
    ) -> Self {
        let (dropped, kept): (BTreeMap<_, _>, _) =
            stored.into_iter().partition(|(name, _)| forgotten.contains(name));
        let mut listeners = Self {
            tip: watch::Sender::new(Tip { committed, is_closing: false }),
            cursors: Vec::new(),
            to_forget: dropped.into_keys().filter(|name| !named.contains_key(name)).collect(),
            // Due at once, so that a new name is on disk before anything happens that it could miss.
            save_at: Some(Instant::now()),
            unstarted: Vec::new(),
            tasks: Vec::new(),
        };
        let named = named.into_iter().map(|(name, callback)| (Some(name), callback));
        for (name, callback) in unnamed.into_iter().map(|callback| (None, callback)).chain(named) {
            let saved = name.as_ref().and_then(|name| kept.get(name)).copied();
            let position = saved.unwrap_or(committed).into();
            let cursor =
                Arc::new(Cursor { name, position, has_left: false.into(), is_watched: false.into() });
            listeners.cursors.push((Arc::clone(&cursor), saved));
            let (tip, engine, shared) = (listeners.tip.subscribe(), engine.clone(), Arc::clone(shared));
            listeners.unstarted.push(Listener { callback, cursor, tip, engine, shared });
        }
        listeners
    }

    pub fn start(&mut self, runtime: &Handle) {
        self.tasks
            .extend(self.unstarted.drain(..).map(|listener| runtime.spawn(listener.run()).abort_handle()));
    }

    pub fn committed(&self, position: Position) {
        self.tip.send_modify(|tip| tip.committed = position);
    }

    pub fn closing(&self) {
        self.tip.send_modify(|tip| tip.is_closing = true);
    }

    /// If not, the writer is woken when that may have changed.
    pub fn have_caught_up(&self) -> bool {
        let committed = self.tip.borrow().committed;
        self.cursors.iter().all(|(cursor, _)| {
            cursor.is_watched.store(true, SeqCst);
            cursor.position.load(SeqCst) >= committed || cursor.has_left.load(SeqCst)
        })
    }

    /// One has moved on.
    pub fn moved(&mut self) {
        self.save_at.get_or_insert_with(|| Instant::now() + SAVE_DELAY);
    }

    pub fn next_save_in(&self) -> Option<Duration> {
        self.save_at.map(|at| at.saturating_duration_since(Instant::now()))
    }

    /// What the next commit is to write of the named ones.
    pub fn take_changes(&mut self) -> Vec<(String, Option<Position>)> {
        self.save_at = None;
        let mut changes: Vec<_> = self.to_forget.drain(..).map(|name| (name, None)).collect();
        for (cursor, saved) in &mut self.cursors {
            let Some(name) = &cursor.name else { continue };
            cursor.is_watched.store(true, SeqCst);
            let position = Some(cursor.position.load(SeqCst));
            if std::mem::replace(saved, position) != position {
                changes.push((name.clone(), position));
            }
        }
        changes
    }

    /// After a failed commit, which may have written their positions or not.
    pub fn reopened(&mut self, committed: Position) {
        self.cursors.iter_mut().for_each(|(_, saved)| *saved = None);
        self.moved();
        self.committed(committed);
    }
}

impl Drop for Listeners {
    fn drop(&mut self) {
        self.tasks.iter().for_each(AbortHandle::abort);
    }
}
