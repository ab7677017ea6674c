//! A way to a writer that may stall, for whoever holds a snapshot.
//!
//! While a snapshot lives the file reuses none of its pages, and that of a killed store keeps writers out. So what the
//! writer does not take soon waits in a temporary file.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::panic::resume_unwind;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{SendTimeoutError, Sender, bounded};

const CHUNK_BYTES: usize = 64 << 10;
/// In all. It is well below the time that a writer waits for the lock.
const PATIENCE: Duration = Duration::from_secs(1);

/// Each write that it makes is of whole lines.
pub(crate) struct Spool {
    chunk: Vec<u8>,
    chunks: Sender<Vec<u8>>,
    drain: Option<JoinHandle<io::Result<()>>>,
    /// None if there can be no temporary file, and so it must wait however long that takes.
    patience: Option<Duration>,
    /// With the length of each chunk in it.
    overflow: Option<(File, Vec<usize>)>,
}

impl Spool {
    pub fn before(mut out: Box<dyn Write + Send>) -> io::Result<Self> {
        let (chunks, to_write) = bounded::<Vec<u8>>(1);
        let drain =
            move || to_write.iter().try_for_each(|chunk| out.write_all(&chunk)).and_then(|()| out.flush());
        let drain = Some(thread::Builder::new().name("perdure-export".into()).spawn(drain)?);
        Ok(Self { chunk: Vec::new(), chunks, drain, patience: Some(PATIENCE), overflow: None })
    }

    pub fn push(&mut self, line: &str) -> io::Result<()> {
        self.chunk.extend_from_slice(line.as_bytes());
        if self.chunk.len() < CHUNK_BYTES {
            return Ok(());
        }
        let mut chunk = std::mem::take(&mut self.chunk);
        if let (Some(patience), None) = (self.patience, &self.overflow) {
            let began = Instant::now();
            let sent = self.chunks.send_timeout(chunk, patience);
            self.patience = Some(patience.saturating_sub(began.elapsed()));
            match sent {
                Ok(()) => return Ok(()),
                Err(SendTimeoutError::Disconnected(_)) => return join(self.drain.take()),
                Err(SendTimeoutError::Timeout(unsent)) => chunk = unsent,
            }
            self.overflow = tempfile::tempfile().ok().map(|file| (file, Vec::new()));
        }
        if let Some((file, lengths)) = &mut self.overflow
            && file.write_all(&chunk).is_ok()
        {
            lengths.push(chunk.len());
            return Ok(());
        }
        self.patience = None;
        self.wait_with(chunk)
    }

    /// Waits for the writer to take the rest.
    pub fn finish(mut self) -> io::Result<()> {
        let last = std::mem::take(&mut self.chunk);
        self.wait_with(last)?;
        drop(self.chunks);
        join(self.drain)
    }

    /// Passes on all that has overflowed, and then `chunk`.
    fn wait_with(&mut self, chunk: Vec<u8>) -> io::Result<()> {
        if let Some((mut file, lengths)) = self.overflow.take() {
            file.rewind()?;
            for length in lengths {
                let mut earlier = vec![0; length];
                file.read_exact(&mut earlier)?;
                self.send(earlier)?;
            }
        }
        self.send(chunk)
    }

    fn send(&mut self, chunk: Vec<u8>) -> io::Result<()> {
        self.chunks.send(chunk).or_else(|_| join(self.drain.take()))
    }
}

/// The thread ends early only for an error.
fn join(drain: Option<JoinHandle<io::Result<()>>>) -> io::Result<()> {
    drain.ok_or(io::ErrorKind::BrokenPipe)?.join().unwrap_or_else(|panic| resume_unwind(panic))
}
