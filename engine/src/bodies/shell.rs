//! The body `shell`.

use std::collections::BTreeMap;

use perdure_graph::Limits;
use serde::Deserialize;

use crate::Script;
use crate::{Job, JobError, StepOutput};

#[derive(Deserialize)]
struct With {
    run: String,
    /// The values of the placeholders in `run`, which refers to them as variables and so never parses them.
    #[serde(default)]
    args: BTreeMap<String, String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    cwd: Option<String>,
}

pub(crate) async fn run(job: Job, limits: Limits) -> Result<StepOutput, JobError> {
    let With { run, args, env, cwd } = job.with()?;
    let script =
        Script::new(run, limits.variables_bytes).limit_name("variables_bytes").job(&job).envs(env).envs(args);
    let script = cwd.into_iter().fold(script, Script::current_dir);
    let printed = script.run_until(job.cancelled()).await?.ok_or_else(super::cancelled)?;
    Ok(StepOutput::new(String::from_utf8_lossy(&printed).trim()))
}
