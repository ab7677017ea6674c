//! `--exec TYPE=COMMAND`: shell commands as job handlers.

use std::sync::Arc;

use anyhow::{Context, Result};
use perdure::Script;
use perdure::{Builder, Engine, Job, JobError, Json};
use perdure_server::api::Instance;

use serde_json::value::RawValue;

use crate::args::{BUILT_IN, Global, Handlers};
use crate::global::Given;
use crate::output::{self, DIM, NOTICE};
use crate::variables;

impl Handlers {
    pub fn serve(&self, instance: &Instance, job_type: &str) -> bool {
        instance.is_run() && BUILT_IN.contains(&job_type)
            || self.exec.iter().any(|(served, _)| served == job_type || served == "*")
    }

    pub fn builder(&self, global: &Global) -> Builder {
        let mut builder =
            Engine::builder().concurrency(self.concurrency.into()).allow_shell(true).allow_http(true);
        builder = builder.given(self.retention, Builder::retention);
        for (job_type, script) in &self.exec {
            let shows_progress = global.shows_progress();
            let most_bytes = global.limits.engine.variables_bytes;
            let command = Arc::new(Command { script: script.clone(), shows_progress, most_bytes });
            let handler = move |job| command.clone().handle(job);
            builder = match job_type.as_str() {
                "*" => builder.fallback_handler(handler),
                _ => builder.handler(job_type, handler),
            };
        }
        builder
    }
}

struct Command {
    script: String,
    shows_progress: bool,
    most_bytes: usize,
}

impl Command {
    async fn handle(self: Arc<Self>, job: Job) -> Result<Json, JobError> {
        let title = format!("job {} ({}) of instance {}", job.id(), job.job_type(), job.instance());
        // A step has its own line in the view of its run.
        if self.shows_progress && !job.is_step() {
            output::aside(output::paint(DIM, format_args!("running {title}")));
        }
        let Some(printed) = self.script(&job).run_until(job.cancelled()).await.transpose() else {
            return Err(JobError::new("the job was cancelled"));
        };
        // After a zero exit it has done its work, whatever it printed.
        let unusable = |error| JobError::interrupted(format_args!("{error:#}"));
        printed.and_then(|printed| result(&job, &printed).map_err(unusable)).inspect_err(|error| {
            let heading = output::paint(NOTICE, format_args!("{title} failed attempt {}:", job.attempt()));
            output::aside(format_args!("{heading} {}", output::escape_lines(error)));
        })
    }

    fn script(&self, job: &Job) -> Script {
        // The line break lets `read` take it.
        let input = format!("{}\n", job.variables_json());
        Script::new(&self.script, self.most_bytes).job(job).input(input)
    }
}

fn result(job: &Job, printed: &[u8]) -> Result<Json> {
    let printed = printed.trim_ascii();
    if printed.is_empty() {
        return Ok(Json::of(&())?);
    }
    let (expected, result) = match job.is_step() {
        true => ("JSON", serde_json::from_slice::<Box<RawValue>>(printed).map(|json| Json::of(&json))),
        false => ("a JSON object", variables::object(printed).map(|fields| Json::of(&fields))),
    };
    let result = result.with_context(|| {
        let start: String = String::from_utf8_lossy(printed).chars().take(80).collect();
        format!("the command must print {expected} or nothing, but printed `{start}`")
    })?;
    Ok(result?)
}
