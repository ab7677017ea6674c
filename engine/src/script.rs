//! Runs a script under `sh -c`, so that nothing it starts can outlive it or this process.

use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;
use std::{fmt, io};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use crate::{Job, JobError};

/// By its path, since a script's environment may have any `PATH`.
const SHELL: &str = "/bin/sh";

/// How much of the end of standard error becomes a failure's message.
const MESSAGE_BYTES: usize = 2_000;

/// Only a process that has left the group can keep a pipe open once the group is dead.
const DRAIN_TIME: Duration = Duration::from_secs(2);

/// It outlasts the signals that a script, or a terminal that the script reads from, sends to the whole group.
const WATCHDOG: &str = "trap '' HUP INT QUIT TERM USR1 USR2 TSTP TTIN TTOU; echo; read -r _; kill -s KILL 0";

/// A script to run under `sh -c` in a process group of its own, so that nothing it starts outlives it or this process.
/// It has this process's environment, and no standard input.
///
/// It serves the body `shell`, and any handler that runs commands. It needs Unix, and a runtime with I/O and timers on.
///
/// ```
/// async fn greet(job: perdure::Job) -> Result<Option<String>, perdure::JobError> {
///     let script = perdure::Script::new(r#"echo "hello $PERDURE_NODE""#, 1024).job(&job);
///     let printed = script.run_until(job.cancelled()).await?;
///     Ok(printed.map(String::from_utf8).transpose()?)
/// }
/// ```
#[must_use = "a script does nothing until it is run"]
pub struct Script {
    text: String,
    most_bytes: usize,
    limit_name: Option<&'static str>,
    environment: Vec<(String, String)>,
    folder: Option<PathBuf>,
    input: Option<Vec<u8>>,
}

impl Script {
    /// A script that is killed if it prints more than `most_bytes` on standard output.
    pub fn new(text: impl Into<String>, most_bytes: usize) -> Self {
        Self {
            text: text.into(),
            most_bytes,
            limit_name: None,
            environment: Vec::new(),
            folder: None,
            input: None,
        }
    }

    /// The setting that `most_bytes` comes from.
    pub(crate) fn limit_name(self, name: &'static str) -> Self {
        Self { limit_name: Some(name), ..self }
    }

    /// Adds to its environment.
    pub fn envs(
        mut self,
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        self.environment.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
        self
    }

    /// Tells it which job it does: in `PERDURE_JOB`, `PERDURE_NODE`, `PERDURE_INSTANCE` and `PERDURE_IDEMPOTENCY_KEY`.
    pub fn job(self, job: &Job) -> Self {
        self.envs([
            ("PERDURE_JOB", job.id().to_string()),
            ("PERDURE_NODE", job.node().into()),
            ("PERDURE_INSTANCE", job.instance().to_string()),
            ("PERDURE_IDEMPOTENCY_KEY", job.idempotency_key().into()),
        ])
    }

    /// The folder that it runs in.
    pub fn current_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Its standard input.
    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: Some(input.into()), ..self }
    }

    /// Gives its standard output, or None if `stop` comes first. However it ends, its whole group is killed: also if
    /// the future is dropped, or this process dies.
    ///
    /// A non-zero exit is a failed attempt, whose message is the end of standard error. A script that is killed, by a
    /// signal or for too much output, has not said whether it took effect, so it is [interrupted](JobError::interrupted).
    pub async fn run_until(self, stop: impl Future<Output = ()>) -> Result<Option<Vec<u8>>, JobError> {
        let mut command = self.command()?;
        let mut group = Group::new().await.map_err(cannot_start)?;
        let running = async {
            let child = group.spawn(&mut command).map_err(cannot_start)?;
            self.follow(child, &mut group).await.map_err(JobError::interrupted)?.into_output()
        };
        let printed = tokio::select! {
            biased;
            () = stop => Ok(None),
            printed = running => printed.map(Some),
        };
        // So that the next attempt does not meet this one.
        group.kill().await;
        printed
    }

    fn command(&self) -> Result<Command, JobError> {
        let invalid = |message| Err(JobError::new(message));
        let mut command = Command::new(SHELL);
        for (name, value) in &self.environment {
            if name.is_empty() || name.contains(['=', '\0']) {
                return invalid(format!("{name:?} cannot be the name of an environment variable"));
            } else if value.contains('\0') {
                return invalid(format!(
                    "the value of `{name}` has a NUL character, which no command can be given"
                ));
            }
            command.env(name, value);
        }
        if let Some(folder) = &self.folder {
            if !folder.is_dir() {
                return invalid(format!("there is no folder `{}` to run the command in", folder.display()));
            }
            command.current_dir(folder);
        }
        let stdin = if self.input.is_some() { Stdio::piped() } else { Stdio::null() };
        command
            .args(["-c", "--", &self.text, "sh"])
            .stdin(stdin)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        Ok(command)
    }

    async fn follow(&self, mut child: Child, group: &mut Group) -> io::Result<Ending> {
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (stdout, stderr) = stdout.zip(stderr).expect("both were piped");
        let (mut output, mut complaint) = (Vec::new(), Vec::new());
        let status = {
            // All three pipes move at once, or a command that writes before it reads would wait for ever.
            let feed = async {
                if let Some((mut stdin, input)) = stdin.zip(self.input.as_ref()) {
                    // A command need not read its input.
                    let _ = stdin.write_all(input).await;
                }
                Ok(())
            };
            let pipes = async {
                tokio::try_join!(feed, self.read_all(stdout, &mut output), read_end(stderr, &mut complaint))
            };
            tokio::pin!(pipes);
            tokio::select! {
                piped = &mut pipes => {
                    piped?;
                    child.wait().await?
                }
                status = child.wait() => {
                    group.kill().await;
                    if let Ok(piped) = tokio::time::timeout(DRAIN_TIME, pipes).await {
                        piped?;
                    }
                    status?
                }
            }
        };
        Ok(Ending { status, output, complaint })
    }

    async fn read_all(&self, pipe: impl AsyncRead + Unpin, bytes: &mut Vec<u8>) -> io::Result<()> {
        let most = self.most_bytes;
        if pipe.take((most as u64).saturating_add(1)).read_to_end(bytes).await? > most {
            let name = self.limit_name.map(|name| format!(" ({name})")).unwrap_or_default();
            return Err(io::Error::other(format!(
                "the command's output is larger than the limit of {most} bytes{name}; send it to a file"
            )));
        }
        Ok(())
    }
}

/// Shows neither its text nor its environment, so that it is safe in a log.
impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Script").field("most_bytes", &self.most_bytes).finish_non_exhaustive()
    }
}

struct Ending {
    status: ExitStatus,
    output: Vec<u8>,
    /// The end of standard error.
    complaint: Vec<u8>,
}

impl Ending {
    fn into_output(self) -> Result<Vec<u8>, JobError> {
        let Self { status, output, complaint } = self;
        match (status.code(), String::from_utf8_lossy(&complaint).trim()) {
            (Some(0), _) => Ok(output),
            (Some(_), "") => Err(JobError::new(format_args!("the command ended with {status}"))),
            (Some(_), complaint) => Err(JobError::new(complaint)),
            (None, complaint) => Err(JobError::interrupted(
                format!("{complaint}\nthe command was killed by {status}").trim_start(),
            )),
        }
    }
}

fn cannot_start(cause: io::Error) -> JobError {
    let advice = match cause.kind() {
        io::ErrorKind::ArgumentListTooLong => {
            "; the script or a value in it is more than a process can be given, so pass that in a file"
        }
        _ => "",
    };
    JobError::new(format_args!("the command cannot be started: {cause}{advice}"))
}

/// A process group that is killed when this is dropped, or when this process dies in any way.
///
/// Its leader does nothing but wait for the end of a pipe, whose other end only this process holds.
struct Group {
    watchdog: Child,
}

impl Group {
    async fn new() -> io::Result<Self> {
        let mut command = Command::new(SHELL);
        command.args(["-c", WATCHDOG]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut watchdog = spawn_in_group(&mut command, 0)?;
        // It says when its traps are set.
        watchdog.stdout.take().expect("it was piped").read_u8().await?;
        Ok(Self { watchdog })
    }

    fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let leader = self.watchdog.id().and_then(|leader| leader.try_into().ok());
        spawn_in_group(command, leader.ok_or_else(|| io::Error::other("its process group has ended"))?)
    }

    /// Waiting closes the pipe, and the watchdog dies of the one signal that kills all the rest.
    async fn kill(&mut self) {
        let _ = tokio::time::timeout(DRAIN_TIME, self.watchdog.wait()).await;
    }
}

#[cfg(unix)]
fn spawn_in_group(command: &mut Command, leader: i32) -> io::Result<Child> {
    command.process_group(leader).spawn()
}

#[cfg(not(unix))]
fn spawn_in_group(_: &mut Command, _: i32) -> io::Result<Child> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "commands run only on Unix"))
}

async fn read_end(mut pipe: impl AsyncRead + Unpin, end: &mut Vec<u8>) -> io::Result<()> {
    end.reserve(64 << 10);
    while pipe.read_buf(end).await? > 0 {
        end.drain(..end.len().saturating_sub(MESSAGE_BYTES));
    }
    Ok(())
}
