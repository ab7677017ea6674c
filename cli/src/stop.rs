//! Ctrl-C and SIGTERM: the first asks for a clean shutdown, and the second ends the process at once.

use std::sync::OnceLock;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::output;

/// What a shell reports of a process that Ctrl-C has killed.
const KILLED: i32 = 130;

#[derive(Clone)]
pub struct Stop(watch::Receiver<bool>);

impl Stop {
    /// A command may open its store several times, and each signal must count once.
    pub fn listen() -> std::io::Result<Self> {
        static LISTENER: OnceLock<Stop> = OnceLock::new();
        if let Some(stop) = LISTENER.get() {
            return Ok(stop.clone());
        }
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let (sender, receiver) = watch::channel(false);
        tokio::spawn(async move {
            loop {
                tokio::select! {
                    Some(()) = interrupt.recv() => {}
                    Some(()) = terminate.recv() => {}
                    else => return,
                }
                if sender.send_replace(true) {
                    std::process::exit(KILLED);
                }
                output::aside("Stopping once the running jobs have finished; a second Ctrl-C kills them.");
            }
        });
        Ok(LISTENER.get_or_init(|| Self(receiver)).clone())
    }

    /// Ready once a signal has come.
    pub async fn stopped(&self) {
        self.unless_stopped(std::future::pending::<()>()).await;
    }

    /// Gives `None` if a signal comes before `work` is done.
    pub async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut stopped = self.0.clone();
        tokio::select! {
            biased;
            _ = stopped.wait_for(|stopped| *stopped) => None,
            result = work => Some(result),
        }
    }
}
