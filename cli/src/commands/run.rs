//! `run`: from a file to the end of its instance.

use anyhow::{Context, Result, bail};
use perdure::{Engine, InstanceState};
use perdure_server::api::{InstanceHistory, Record};

use super::follow::follow;
use super::progress::Progress;
use super::{check, definitions, send, show, steps, unfinished};
use crate::Status;
use crate::args::{Global, Run};
use crate::json;
use crate::session::Session;
use crate::stop::Stop;
use crate::table::{Cell, cell};

/// `history` has all of a longer path.
const MOST_STEPS: usize = 100;

pub async fn run(global: &Global, arguments: &Run) -> Result<Status> {
    let sources = check::read_all(global, &arguments.deploy.files)?;
    let variables = arguments.start.variables.json(global)?;
    // The engine reads the variables for this as it will for the start, but before any store is made.
    perdure::evaluate("null", &variables, &global.limits.engine)?;
    if let Some(pipeline) = sources
        .first()
        .filter(|source| source.is_pipeline)
        .and_then(|source| source.checked.definitions.first())
    {
        unfinished::check(global, pipeline, arguments).await?;
    }
    let act = async |engine: &Engine, stop: &Stop| {
        let session = global.on(engine);
        let deployed = definitions::deploy_all(&session, &arguments.deploy, &sources).await?;
        let first = deployed.first().context("the files hold no definition to start")?;
        let id = session.call(send::starting(&first.id, &arguments.start, variables)).await?.instance;
        let following = follow(global, engine, vec![id], &arguments.handlers, arguments.wait);
        let mut progress = Progress::of_new(id);
        stop.unless_stopped(progress.show_during(global, engine, following)).await.transpose()?;
        Ok(id)
    };
    let id = global.write(arguments.handlers.builder(global), act).await?;

    // Handlers finish during a shutdown, so only now is the outcome known.
    let session = global.reading().await?;
    let instance = session.instance(id).await?;
    if global.json {
        json::print(&instance);
    } else {
        show::print_heading(&instance);
        if !instance.is_run() {
            show::section("Path", show::at_most(MOST_STEPS, path(&session, id).await?));
        }
        show::print_details(&instance);
        show::suggest_next(global, &instance);
    }
    match instance.state {
        InstanceState::Completed => Ok(Status::Done),
        InstanceState::Failed if let Some(step) = steps::culprit(&instance) => {
            let error = step.error.as_deref().unwrap_or_default();
            // For people, the summary has just shown all of it.
            let error = if global.json { error } else { steps::last_line(error) };
            bail!("run {id} failed at the step `{}`: {error}", step.id)
        }
        state if state.has_ended() => bail!("instance {id} ended as {state}"),
        _ => Ok(Status::Waiting),
    }
}

/// The nodes that have completed, in order, with repeats counted.
async fn path(session: &Session<'_>, id: u64) -> Result<Vec<[Cell; 2]>> {
    let mut steps: Vec<(String, usize)> = Vec::new();
    let add = |record: Record| {
        for node in record
            .events
            .into_iter()
            .filter(|event| event.kind == "node-completed")
            .filter_map(|event| event.node)
        {
            match steps.last_mut() {
                Some((last, times)) if *last == node => *times += 1,
                _ => steps.push((node, 1)),
            }
        }
    };
    session.visit(InstanceHistory { instance: id, ..Default::default() }, add).await?;
    let row = |(node, times)| [cell(node), cell(if times > 1 { format!("×{times}") } else { String::new() })];
    Ok(steps.into_iter().map(row).collect())
}
