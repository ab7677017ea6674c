//! What the writer does from a failed commit until the store is open again.

use std::time::{Duration, Instant};

use super::{Writer, clock, last_position};
use crate::runtime::mailbox::Cue;
use crate::{Error, ErrorKind, Result};

/// Between tries at a disk that keeps failing.
const REOPEN_PAUSE: Duration = Duration::from_secs(1);

impl Writer<'_> {
    /// A failed commit may be on disk or not, and only opening the file anew can tell.
    pub(super) fn recover(&mut self, unknown: Error) -> Result<()> {
        tracing::error!(error = %unknown, "opening the store again");
        let callers = self.machine.failed();
        let mut reopened = self.reopen();
        // Only now, so that a caller who looks at once finds the store open.
        callers.into_iter().flatten().for_each(|caller| drop(caller.send(Err(unknown.clone()))));
        self.idle_waiters.drain(..).for_each(|waiter| drop(waiter.send(Err(unknown.clone()))));

        let mut reports = Vec::new();
        if std::mem::replace(&mut self.is_failing, true) && reopened.is_ok() {
            // The machine's own work would otherwise fail again at once, and spin.
            self.inbox.wait(REOPEN_PAUSE);
        }
        while let Err(cause) = reopened {
            self.refuse_for_a_while(&cause, &mut reports);
            if self.closes_at.is_some() {
                return Err(cause);
            }
            reopened = self.reopen();
        }
        reports.into_iter().for_each(|report| self.heed(report));
        if self.closes_at.is_some() { Err(unknown) } else { Ok(()) }
    }

    fn reopen(&mut self) -> Result<()> {
        let file = &self.shared.file;
        file.give_up(Error::at(
            file.path(),
            ErrorKind::Io,
            "a commit failed, and the store is being opened again",
        ));
        let reopened = file.open(false).and_then(|identity| {
            if identity != self.identity {
                let message =
                    "another store has taken its place; put the store back, or start the engine anew";
                return Err(Error::at(file.path(), ErrorKind::Io, message));
            }
            if let Some(listeners) = &mut self.listeners {
                listeners.reopened(last_position(self.shared)?);
            }
            // Last, since it must not be done twice.
            let recovered = self.machine.recover(file.view()?.snapshot, clock(self.began));
            recovered.map_err(|fault| Error::fault(file.path(), fault))
        });
        if let Err(cause) = &reopened {
            file.give_up(cause.clone());
        }
        // The commit may have ended instances after all.
        self.shared.endings.wake_all();
        self.shared.activity.wake_all();
        reopened
    }

    /// While there is no store, callers are told why. Handlers' reports are kept for when it is back.
    fn refuse_for_a_while(&mut self, cause: &Error, reports: &mut Vec<Cue>) {
        let began = Instant::now();
        while let Some(left) = REOPEN_PAUSE.checked_sub(began.elapsed()).filter(|_| self.closes_at.is_none())
        {
            self.inbox.wait(left);
            if let Some(ask) = self.inbox.next_ask() {
                ask.refuse(cause.clone());
            }
            match self.inbox.next_cue() {
                Some(report @ Cue::Report(..)) => reports.push(report),
                Some(other) => self.heed(other),
                None => {}
            }
        }
    }
}
