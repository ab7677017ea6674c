//! `--exec TYPE=COMMAND`: shell commands as job handlers.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use perdure::{Builder, Engine, Job, JobError, Json};

use crate::args::{Global, Handlers};
use crate::output::{self, DIM, NOTICE};
use crate::shell;
use crate::variables;

/// How the commands that were run have ended.
#[derive(Default)]
pub struct Tally {
    pub succeeded: AtomicUsize,
    pub failed: AtomicUsize,
}

impl Handlers {
    pub fn serve(&self, job_type: &str) -> bool {
        self.exec.iter().any(|(served, _)| served == job_type || served == "*")
    }

    pub fn builder(&self, global: &Global) -> Result<(Builder, Arc<Tally>)> {
        let mut builder = Engine::builder().concurrency(self.concurrency.into());
        let (tally, mut seen) = (Arc::new(Tally::default()), BTreeSet::new());
        for (job_type, script) in &self.exec {
            ensure!(seen.insert(job_type), "--exec names the type `{job_type}` twice; give it one command");
            let shows_progress = global.shows_progress();
            let command = Arc::new(Command { script: script.clone(), tally: tally.clone(), shows_progress });
            let handler = move |job| command.clone().handle(job);
            builder = match job_type.as_str() {
                "*" => builder.fallback_handler(handler),
                _ => builder.handler(job_type, handler),
            };
        }
        Ok((builder, tally))
    }
}

struct Command {
    script: String,
    tally: Arc<Tally>,
    shows_progress: bool,
}

impl Command {
    async fn handle(self: Arc<Self>, job: Job) -> Result<Json, JobError> {
        let title = format!("job {} ({}) of instance {}", job.id(), job.job_type(), job.instance());
        if self.shows_progress {
            output::aside(output::paint(DIM, format_args!("running {title}")));
        }
        let printed = tokio::select! {
            printed = self.run(&job) => printed,
            () = job.cancelled() => return Err(JobError::new("the job was cancelled")),
        };
        let has_succeeded = printed.is_ok();
        let message = match printed.and_then(|printed| result(&printed)) {
            Ok(result) => {
                self.tally.succeeded.fetch_add(1, Relaxed);
                return Ok(result);
            }
            Err(error) => format!("{error:#}"),
        };
        self.tally.failed.fetch_add(1, Relaxed);
        let heading = output::paint(NOTICE, format_args!("{title} failed attempt {}:", job.attempt()));
        output::aside(format_args!("{heading} {}", output::escape_lines(&message)));
        if has_succeeded && !job.is_idempotent() {
            // A reported failure could let it run again. An answer that is no object makes it `interrupted`.
            return Ok(Json::of(&message)?);
        }
        Err(JobError::new(message))
    }

    async fn run(&self, job: &Job) -> Result<Vec<u8>> {
        let environment = [
            ("PERDURE_JOB", job.id().to_string()),
            ("PERDURE_NODE", job.node().into()),
            ("PERDURE_INSTANCE", job.instance().to_string()),
            ("PERDURE_IDEMPOTENCY_KEY", job.idempotency_key().into()),
        ];
        // The line break lets `read` take it.
        let input = format!("{}\n", job.variables_json());
        shell::run(&self.script, &environment, input.as_bytes()).await
    }
}

fn result(printed: &[u8]) -> Result<Json> {
    let printed = printed.trim_ascii();
    if printed.is_empty() {
        return Ok(Json::default());
    }
    let variables = variables::object(printed).with_context(|| {
        let start: String = String::from_utf8_lossy(printed).chars().take(80).collect();
        format!("the command must print a JSON object or nothing, but printed `{start}`")
    })?;
    Ok(Json::of(&variables)?)
}
