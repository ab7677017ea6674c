//! Runs one command under `sh -c`, so that nothing it starts can outlive it or this process.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use crate::input::MOST_BYTES;

/// How much of the end of standard error becomes a failure's message.
const MESSAGE_BYTES: usize = 2_000;

/// Only a process that has left the group can keep a pipe open once the group is dead.
const DRAIN_TIME: Duration = Duration::from_secs(2);

/// A process group that is killed when this is dropped, or when this process dies in any way.
///
/// Its leader does nothing but wait for the end of a pipe, whose other end only this process holds.
struct Group {
    watchdog: Child,
}

impl Group {
    fn new() -> std::io::Result<Self> {
        let mut watchdog = Command::new("sh");
        watchdog.args(["-c", "trap '' HUP INT QUIT TERM; read -r _; kill -s KILL 0"]).process_group(0);
        Ok(Self {
            watchdog: watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?,
        })
    }

    fn spawn(&self, command: &mut Command) -> Result<Child> {
        let leader = self.watchdog.id().context("its process group has ended")?;
        Ok(command.process_group(leader.try_into()?).spawn()?)
    }
}

/// Gives the command's standard output, if it succeeds. Dropping the future kills it.
pub async fn run(script: &str, environment: &[(&str, String)], input: &[u8]) -> Result<Vec<u8>> {
    let group = Group::new().context("cannot start `sh`")?;
    let mut command = Command::new("sh");
    command.arg("-c").arg(script).envs(environment.iter().map(|(name, value)| (name, value)));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = group.spawn(&mut command).context("cannot start the command")?;
    let (Some(mut stdin), Some(stdout), Some(stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        bail!("the command has no pipes");
    };

    let (mut output, mut complaint) = (Vec::new(), Vec::new());
    let status = {
        // All three pipes move at once, or a command that writes before it reads would wait for ever.
        let feed = async move {
            // A command need not read its input.
            let _ = stdin.write_all(input).await;
            Ok(())
        };
        let pipes =
            async { tokio::try_join!(feed, read_all(stdout, &mut output), read_end(stderr, &mut complaint)) };
        tokio::pin!(pipes);
        tokio::select! {
            piped = &mut pipes => {
                piped?;
                child.wait().await?
            }
            status = child.wait() => {
                drop(group);
                if let Ok(piped) = tokio::time::timeout(DRAIN_TIME, pipes).await {
                    piped?;
                }
                status?
            }
        }
    };
    match String::from_utf8_lossy(&complaint).trim() {
        _ if status.success() => Ok(output),
        "" => bail!("the command ended with {status}"),
        complaint => bail!("{complaint}"),
    }
}

async fn read_all(pipe: impl AsyncRead + Unpin, bytes: &mut Vec<u8>) -> Result<()> {
    pipe.take(MOST_BYTES as u64 + 1).read_to_end(bytes).await?;
    ensure!(
        bytes.len() <= MOST_BYTES,
        "the command's output is larger than the limit of {} MiB",
        MOST_BYTES >> 20
    );
    Ok(())
}

async fn read_end(mut pipe: impl AsyncRead + Unpin, end: &mut Vec<u8>) -> Result<()> {
    end.reserve(64 << 10);
    while pipe.read_buf(end).await? > 0 {
        end.drain(..end.len().saturating_sub(MESSAGE_BYTES));
    }
    Ok(())
}
