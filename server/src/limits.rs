//! What the server allows one request, and all of them together.

use std::time::Duration;

/// The rows of a page, the jobs of a take, and the reports of a batch.
pub(crate) const MOST_ITEMS: usize = 1_000;
/// The request line and the headers together.
pub(crate) const HEAD_BYTES: usize = 64 << 10;
/// Each so many bytes of a body earn it another second, so that a large file can come over a slow line.
pub(crate) const BODY_BYTES_PER_SECOND: u64 = 64 << 10;

/// Past a limit comes a quick refusal, which holds up nobody else.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The size of a body: 17 MiB, which leaves room round the engine's 16 MiB of variables. Past it comes 413.
    pub body_bytes: usize,
    /// How long a body may take, with a second more for each 64 KiB of it: 10 seconds. Then comes 408.
    pub body_time: Duration,
    /// How long a request's headers may take, or a connection may be idle: 15 seconds. Then comes 408, or it is closed.
    /// Only [`Server::serve`](crate::Server::serve) can hold to it.
    pub header_time: Duration,
    /// How long a caller may take nothing of an answer: a minute. Then it is broken off. For all but exports and backups,
    /// only [`Server::serve`](crate::Server::serve) can hold to it.
    pub send_time: Duration,
    /// How many long polls and event streams may be open: 10,000. Past that comes 429.
    pub waiters: usize,
    /// The longest wait of a long poll: five minutes. Past it comes 413.
    pub longest_wait: Duration,
    /// How many verifications, checks, evaluations and the like may run at once: 4. Past that comes 429.
    pub long_reads: usize,
    /// How many exports and backups may be under way: 8. Past that comes 429, unless one is stalled.
    pub downloads: usize,
    /// A download of which nothing is taken for so long is stalled, and is broken off if a new one needs its place: 5 seconds.
    pub download_pause: Duration,
    /// How long requests in flight may go on once the server stops: 30 seconds.
    pub stop_time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            body_bytes: 17 << 20,
            body_time: Duration::from_secs(10),
            header_time: Duration::from_secs(15),
            send_time: Duration::from_secs(60),
            waiters: 10_000,
            longest_wait: Duration::from_secs(300),
            long_reads: 4,
            downloads: 8,
            download_pause: Duration::from_secs(5),
            stop_time: Duration::from_secs(30),
        }
    }
}
