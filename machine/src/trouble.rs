//! The streams on which the machine's own work fails. It would else try them again at once, for ever.

use std::collections::HashMap;

use perdure_graph::Fault;
use perdure_journal::Stream;

/// Work that has halted an instance is tried again, since that may have been another stream's instance.
const MOST_STRIKES: u8 = 3;

#[derive(Default)]
pub(crate) struct Troubles {
    strikes: HashMap<Stream, u8>,
    last_logged: Option<Fault>,
}

impl Troubles {
    pub fn is_set_aside(&self, stream: Stream) -> bool {
        self.strikes(stream) >= MOST_STRIKES
    }

    pub fn strikes(&self, stream: Stream) -> u8 {
        self.strikes.get(&stream).copied().unwrap_or(0)
    }

    /// Adds one to the strikes that the stream had before the work began.
    pub fn strike(&mut self, stream: Stream, before: u8, cause: &str) {
        match before + 1 {
            MOST_STRIKES.. => self.set_aside(stream, cause),
            strikes => drop(self.strikes.insert(stream, strikes)),
        }
    }

    pub fn set_aside(&mut self, stream: Stream, cause: &str) {
        tracing::error!(%stream, cause, "its timers and jobs are set aside until it changes or the store is opened again");
        self.strikes.insert(stream, MOST_STRIKES);
    }

    /// For a stream that has changed. Says whether it had been set aside.
    pub fn forgive(&mut self, stream: Stream) -> bool {
        !self.strikes.is_empty() && self.strikes.remove(&stream) == Some(MOST_STRIKES)
    }

    /// Each batch meets an unreadable row anew, and one line in the log is enough.
    pub fn log(&mut self, fault: Fault) {
        if self.last_logged.as_ref() != Some(&fault) {
            tracing::error!(%fault, "some timers or jobs cannot be found; run `perdure verify`");
            self.last_logged = Some(fault);
        }
    }
}
