//! `deploy`, `definitions`, `undeploy`, `enable` and `disable`.

use anyhow::{Context, Result};
use perdure::request::Plain;
use perdure::{Definition, Deployed, Engine, Request, Starter};

use super::check::{self, Source};
use crate::args::{Deploy, Global};
use crate::json::{self, object};
use crate::output::{self, GOOD, NOTICE, quote};
use crate::session::Given;
use crate::table::{Table, cell, styled};

pub async fn deploy(global: &Global, arguments: &Deploy) -> Result<()> {
    let sources = check::read_all(&arguments.files)?;
    let act = async |engine: &Engine, _: &_| {
        let deployed = deploy_all(global, engine, arguments, &sources).await?;
        for Deployed { id, version, changed, .. } in &deployed {
            let sentence = match changed {
                true => format!("Deployed {id}, version {version}."),
                false => format!("{id} is unchanged, at version {version}."),
            };
            global.answer(object! { definition: id, version: version, changed: changed }, sentence);
        }
        let definitions = engine.definitions().await?;
        if let Some(first) = deployed.first().and_then(|first| definitions.iter().find(|d| d.id == first.id))
        {
            global.suggest(way_to_start(first));
        }
        Ok(())
    };
    global.write(Engine::builder(), act).await
}

pub async fn deploy_all(
    global: &Global,
    engine: &Engine,
    options: &Deploy,
    sources: &[Source],
) -> Result<Vec<Deployed>> {
    let mut deployed = Vec::new();
    for (number, source) in (1..).zip(sources) {
        let request = engine
            .deploy(&source.bytes)
            .file_name(&source.name)
            .manual_start(options.manual_start)
            .open_routing(options.open_routing)
            .given(options.max_active, |request, most| request.max_active(most))
            .given(options.max_rate, |request, (starts, period)| request.max_rate(starts, period));
        let request =
            options.non_idempotent.iter().fold(request, |request, job_type| request.non_idempotent(job_type));
        let deployment = global.signed_part(&format!("/file-{number}"), request).await;
        let deployment = deployment.with_context(|| format!("cannot deploy {}", source.name))?;
        source.report_further(&deployment.warnings);
        deployed.extend(deployment.definitions);
    }
    Ok(deployed)
}

pub async fn has_pipeline(engine: &Engine) -> Result<bool> {
    Ok(engine.definitions().await?.iter().any(|definition| definition.is_pipeline))
}

fn way_to_start(definition: &Definition) -> String {
    match definition.starters.first() {
        _ if !definition.enabled => format!("enable {}", quote(&definition.id)),
        None => format!("start {}", quote(&definition.id)),
        Some(Starter { kind: "message", name: Some(name), .. }) => format!("publish {}", quote(name)),
        Some(Starter { kind: "signal", name: Some(name), .. }) => format!("signal {}", quote(name)),
        Some(_) => "definitions".into(),
    }
}

pub async fn list(global: &Global) -> Result<()> {
    let engine = global.list().await?;
    let definitions = engine.definitions().await?;
    if global.json {
        definitions.iter().map(json::definition).for_each(output::json);
        return Ok(());
    }
    let mut table = Table::new(["DEFINITION", "VERSION", "STATE", "STARTERS"]);
    for definition in &definitions {
        let state = match (definition.deployed, definition.enabled) {
            (true, true) => styled(GOOD, "enabled"),
            (true, false) => styled(NOTICE, "disabled"),
            (false, true) => styled(NOTICE, "undeployed"),
            (false, false) => styled(NOTICE, "undeployed, disabled"),
        };
        let starters = match definition.manual_start {
            true => "none: manual start".into(),
            false => definition.starters.iter().map(describe).collect::<Vec<_>>().join(", "),
        };
        table.row([cell(&definition.id), cell(definition.version), state, cell(starters)]);
    }
    table.finish("No definitions.");
    Ok(())
}

fn describe(starter: &Starter) -> String {
    match (starter.due, &starter.name) {
        (Some(due), _) => format!("timer at {}", output::time(due)),
        (None, name) => format!("{} {}", starter.kind, quote(name.as_ref().unwrap_or(&starter.node))),
    }
}

pub async fn switch(
    global: &Global,
    id: &str,
    state: &str,
    request: impl FnOnce(&Engine) -> Request<Plain>,
) -> Result<()> {
    global.change(async |engine| Ok(global.signed(request(engine)).await?)).await?;
    global.answer(object! { definition: id, state: state }, format_args!("{id} is {state}."));
    Ok(())
}
