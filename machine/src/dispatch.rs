//! Which jobs go to the handlers in the process. Jobs wait in the index; here is only a cursor for each type, and the
//! new jobs that need not wait.

use std::collections::BTreeMap;

use foldhash::HashMap;
use perdure_graph::index::{Place, query};
use perdure_graph::{DIRECTORY_JOBS, Fault, Index};
use perdure_journal::{Text, WorkId};

const MOST_FRESH: usize = 1024;

#[derive(Default)]
pub(crate) struct Dispatch {
    pools: Vec<Pool>,
    /// Places in `pools`.
    by_type: HashMap<Text, usize>,
    for_others: Option<usize>,
    /// For each served type that may have jobs to hand out: none up to this id is left.
    cursors: BTreeMap<Text, WorkId>,
    /// Jobs that came with none of their type before them, and so need no look into the index.
    fresh: Vec<(Place, Text)>,
    /// The index may have jobs that no cursor is before.
    is_stale: bool,
    running: HashMap<WorkId, Running>,
    /// Those that no handler has yet, since their batch is not on disk.
    uncommitted: Vec<WorkId>,
    /// How many of those are in the batch that has been taken.
    taken: usize,
}

struct Running {
    job_type: Text,
    /// Whose slot it has.
    pool: Option<usize>,
    is_idempotent: bool,
}

/// The slots of one handler.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pool {
    most: usize,
    used: usize,
    pub takes_only_steps: bool,
}

impl Dispatch {
    pub fn serve(&mut self, job_type: Option<Text>, most_at_once: usize, takes_only_steps: bool) {
        let fresh = self.pools.len();
        let pool = *match job_type {
            Some(job_type) => self.by_type.entry(job_type).or_insert(fresh),
            None => self.for_others.get_or_insert(fresh),
        };
        if pool == fresh {
            self.pools.push(Pool::default());
        }
        self.pools[pool] = Pool { most: most_at_once, takes_only_steps, ..self.pools[pool] };
        self.look_again();
    }

    pub fn stop_serving(&mut self) {
        self.pools.iter_mut().for_each(|pool| pool.most = 0);
    }

    pub fn look_again(&mut self) {
        self.is_stale = !self.pools.is_empty();
    }

    pub fn is_running(&self, job: WorkId) -> bool {
        self.running.contains_key(&job)
    }

    pub fn is_running_idempotent(&self, job: WorkId) -> bool {
        self.running.get(&job).is_some_and(|running| running.is_idempotent)
    }

    pub fn running(&self) -> usize {
        self.running.len()
    }

    /// A handler of all types knows nothing of people, so it leaves the directory's jobs waiting.
    fn pool(&self, job_type: &str) -> Option<usize> {
        self.by_type
            .get(job_type)
            .copied()
            .or(self.for_others.filter(|_| !DIRECTORY_JOBS.contains(&job_type)))
    }

    fn free_slots(&self, job_type: &str) -> usize {
        self.pool(job_type).map_or(0, |pool| self.pools[pool].most.saturating_sub(self.pools[pool].used))
    }

    pub fn has_work(&self) -> bool {
        self.is_stale
            || !self.fresh.is_empty()
            || self.cursors.keys().any(|job_type| self.free_slots(job_type) > 0)
    }

    pub fn ready(&mut self, job_type: Text, place: Place) {
        if self.is_stale || self.fresh.len() >= MOST_FRESH || self.cursors.contains_key(&job_type) {
            self.rewind(job_type, place.id);
        } else if self.pool(&job_type).is_some() {
            self.fresh.push((place, job_type));
        }
    }

    /// Moves the type's cursor back before a job that may be on offer.
    pub fn rewind(&mut self, job_type: Text, job: WorkId) {
        if self.pool(&job_type).is_some() {
            let before = job.saturating_sub(1);
            self.cursors.entry(job_type).and_modify(|after| *after = before.min(*after)).or_insert(before);
        }
    }

    /// For each type, the next jobs that it has slots for; all in order of age. A type whose rows cannot be
    /// read loses its cursor, so that it holds up no other.
    pub fn candidates(&mut self, index: &dyn Index, most: usize) -> Result<Vec<(Place, Text)>, Fault> {
        if std::mem::take(&mut self.is_stale) {
            query::ready_job_types(index)?.into_iter().for_each(|job_type| self.rewind(job_type, 0));
        }
        // A cursor must pass its type's jobs in order, so it takes in those that are fresh.
        if !self.cursors.is_empty() {
            for (place, job_type) in std::mem::take(&mut self.fresh) {
                self.ready(job_type, place);
            }
        }
        let with_room = self.cursors.iter().filter(|(job_type, _)| self.free_slots(job_type) > 0);
        let mut candidates = Vec::new();
        for (job_type, after) in
            with_room.map(|(job_type, after)| (job_type.clone(), *after)).collect::<Vec<_>>()
        {
            let places = query::ready_jobs(index, &job_type, after, self.free_slots(&job_type).min(most));
            if !places.as_ref().is_ok_and(|places| !places.is_empty()) {
                self.cursors.remove(&job_type);
            }
            candidates.extend(places?.into_iter().map(|place| (place, job_type.clone())));
        }
        candidates.append(&mut self.fresh);
        candidates.sort_unstable_by_key(|(place, _)| place.id);
        for (place, job_type) in candidates.split_off(most.min(candidates.len())) {
            self.rewind(job_type, place.id);
        }
        Ok(candidates)
    }

    /// Moves the cursor past a candidate, unless an older one has taken the last slot. Gives the pool that has room.
    pub fn pass(&mut self, job_type: Text, job: WorkId) -> Option<Pool> {
        let pool = self.pool(&job_type).map(|pool| self.pools[pool]).filter(|pool| pool.used < pool.most);
        if pool.is_none() {
            self.rewind(job_type, job);
        } else if let Some(after) = self.cursors.get_mut(&job_type) {
            *after = job;
        }
        pool
    }

    pub fn begin(&mut self, job: WorkId, job_type: Text, is_idempotent: bool) {
        let pool = self.pool(&job_type).inspect(|pool| self.pools[*pool].used += 1);
        self.running.insert(job, Running { job_type, pool, is_idempotent });
        self.uncommitted.push(job);
    }

    /// Frees the job's slot, and gives its type if it was running.
    pub fn finish(&mut self, job: WorkId) -> Option<Text> {
        let Running { job_type, pool, .. } = self.running.remove(&job)?;
        pool.inspect(|pool| self.pools[*pool].used -= 1);
        Some(job_type)
    }

    pub fn take_batch(&mut self) {
        self.taken = self.uncommitted.len();
    }

    pub fn committed(&mut self) {
        self.uncommitted.drain(..std::mem::take(&mut self.taken));
    }

    pub fn failed(&mut self) {
        self.taken = 0;
        self.fresh.clear();
        while let Some(job) = self.uncommitted.pop() {
            self.finish(job);
        }
        self.look_again();
    }
}
