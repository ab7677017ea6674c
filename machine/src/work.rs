//! What the machine does unasked: firing timers, going on with long runs, and handing out jobs.
//!
//! Each has its own bounded share of every batch, so none starves another, or the commands that are submitted.

use perdure_graph::index::query::{self, Timer};
use perdure_graph::index::{Key, prefix};
use perdure_graph::{Command, Fault};
use perdure_journal::{InstanceId, Stream, Time};

use crate::{Clock, Failure, Machine, Output};

const TIMERS_PER_SLICE: usize = 1024;
const TURNS_PER_SLICE: usize = 64;
const HAND_OUTS_PER_SLICE: usize = 4096;
/// Of new records: firings and turns differ a thousandfold in what they do.
const BYTES_PER_SLICE: usize = 512 << 10;
/// How soon an index that could not be read is tried again.
const RETRY_MS: u64 = 1000;

impl<T> Machine<T> {
    /// Does a bounded slice of its own work. To be called before each `take_batch`.
    pub fn work(&mut self, clock: Clock) {
        if self.view.overlay.committed().is_none() {
            return;
        }
        let time = self.tick(clock);
        let outcomes = [self.fire_timers(time), self.continue_instances(time), self.hand_out_jobs(time)];
        self.retain(time);
        outcomes.into_iter().filter_map(Result::err).for_each(|fault| self.troubles.log(fault));
    }

    /// Milliseconds until there is work to do or to commit, if the clocks run on evenly. None is never.
    pub fn next_work_in(&self, clock: Clock) -> Option<u64> {
        self.view.overlay.committed()?;
        let time = self.time(clock);
        let has_batch = !self.held.is_empty() || self.has_changes();
        if has_batch || self.view.dispatch.has_work() || self.must_correct_clock(time) {
            return Some(0);
        }
        let timer_in = |by_wall_clock| {
            let timer = self.next_timer(by_wall_clock, &mut Key::default(), time)?;
            Ok(timer.map(|(late_ms, _)| late_ms.min(0).unsigned_abs()))
        };
        let waits = [self.next_runnable(0).map(|found| found.map(|_| 0)), timer_in(false), timer_in(true)];
        let pruning = self
            .retention
            .as_ref()
            .map(|retention| retention.next_ms.saturating_sub(time.elapsed_ms).max(0).unsigned_abs());
        waits.into_iter().filter_map(|wait| wait.unwrap_or(Some(RETRY_MS))).chain(pruning).min()
    }

    /// Reads the clocks. A correction goes on record before anything is decided by the new time.
    pub(crate) fn tick(&mut self, clock: Clock) -> Time {
        let time = self.timekeeper.observe(clock);
        if self.must_correct_clock(time) {
            self.progress(
                Stream::Store,
                Command::CorrectClock { from_wall_ms: self.tip.furthest_wall_ms },
                time,
            );
        }
        self.count_downtime(time);
        time
    }

    fn must_correct_clock(&self, time: Time) -> bool {
        self.tip.is_corrected_at(time) && !self.troubles.is_set_aside(Stream::Store)
    }

    /// Executes a command that stays due until it has written something.
    fn progress(&mut self, stream: Stream, command: Command, time: Time) {
        let before = self.tip.position;
        if let Ok(_) | Err(Failure::Refused(_)) = self.execute_own(stream, command.into(), time)
            && self.tip.position == before
        {
            self.troubles.set_aside(stream, "an index row calls for work that the stream does not have");
        }
    }

    fn fire_timers(&mut self, time: Time) -> Result<(), Fault> {
        let most_bytes = self.view.overlay.staged_bytes() + BYTES_PER_SLICE;
        let (mut elapsed_from, mut wall_from) = (Key::default(), Key::default());
        let mut outcome = Ok(());
        for _ in 0..TIMERS_PER_SLICE {
            // Both are read anew each time, since one firing can remove the next timer.
            let heads = [
                self.next_timer(true, &mut wall_from, time),
                self.next_timer(false, &mut elapsed_from, time),
            ];
            let readable =
                heads.into_iter().filter_map(|head| head.map_err(|fault| outcome = Err(fault)).ok()?);
            match readable.max_by_key(|(late_ms, _)| *late_ms) {
                Some((late_ms @ 0.., Timer { stream, alarm, .. }))
                    if self.view.overlay.staged_bytes() < most_bytes =>
                {
                    let missed = time.elapsed_ms - late_ms < self.timekeeper.up_since_ms();
                    self.news.late_ms.push(late_ms.unsigned_abs());
                    self.progress(stream, Command::Fire { stream, alarm, missed }, time);
                }
                _ => break,
            }
        }
        outcome
    }

    /// One clock's first timer from the cursor on, and how late it is. The cursor moves up to it.
    fn next_timer(
        &self,
        by_wall_clock: bool,
        from: &mut Key,
        time: Time,
    ) -> Result<Option<(i64, Timer)>, Fault> {
        if by_wall_clock && !time.is_trusted() {
            return Ok(None);
        }
        let now_ms = if by_wall_clock { time.wall_ms } else { time.elapsed_ms };
        while let Some(timer) = query::timers(&self.view.overlay, by_wall_clock, from, 1)?.pop() {
            let late_ms = now_ms.saturating_sub(timer.due_ms);
            // A timer that is due as it is armed waits for the next batch. A loop through a date long past would
            // else be the latest of all, every time.
            let is_new = late_ms >= 0 && self.view.overlay.is_staged(&timer.key);
            if !is_new && !self.troubles.is_set_aside(timer.stream) {
                *from = timer.key.clone();
                return Ok(Some((late_ms, timer)));
            }
            *from = timer.key.byte(0);
        }
        // Past the last row, so that the removed ones are not gone through again.
        *from = prefix::timers(by_wall_clock).bytes(&[u8::MAX; 9]);
        Ok(None)
    }

    /// Gives runnable instances a turn each, going on where the last slice stopped.
    fn continue_instances(&mut self, time: Time) -> Result<(), Fault> {
        let most_bytes = self.view.overlay.staged_bytes() + BYTES_PER_SLICE;
        if self.last_continued > 0 && self.next_runnable(self.last_continued)?.is_none() {
            self.last_continued = 0;
        }
        for _ in 0..TURNS_PER_SLICE {
            match self.next_runnable(self.last_continued)? {
                Some(instance) if self.view.overlay.staged_bytes() < most_bytes => {
                    self.last_continued = instance;
                    self.progress(Stream::Instance(instance), Command::Continue(instance), time);
                }
                _ => break,
            }
        }
        Ok(())
    }

    fn next_runnable(&self, mut after: InstanceId) -> Result<Option<InstanceId>, Fault> {
        loop {
            match query::next_id(&self.view.overlay, &prefix::runnable(), after)? {
                Some(instance) if self.troubles.is_set_aside(Stream::Instance(instance)) => after = instance,
                found => return Ok(found),
            }
        }
    }

    fn hand_out_jobs(&mut self, time: Time) -> Result<(), Fault> {
        let mut left = HAND_OUTS_PER_SLICE;
        while left > 0 && self.view.dispatch.has_work() {
            for (place, job_type) in self.view.dispatch.candidates(&self.view.overlay, left)? {
                let Some(pool) = self.view.dispatch.pass(job_type, place.id) else { continue };
                left -= 1;
                if !self.troubles.is_set_aside(Stream::Instance(place.instance))
                    && let Ok(offer) = self.hand_out(place, pool.takes_only_steps, time)
                {
                    self.held.push(Output::Run(offer));
                }
            }
        }
        Ok(())
    }
}
