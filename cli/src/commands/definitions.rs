//! `deploy`, `definitions`, `undeploy`, `enable` and `disable`.

use anyhow::{Context, Result};
use perdure::{DefinitionKind, Engine, StarterKind, TriggerKind};
use perdure_server::api::{
    self, Definition, Deployed, ListDefinitions, ListTriggers, Operation, ShowDefinition, Starter, Switched,
};

use super::check::{self, Source};
use crate::args::{Deploy, Global};
use crate::output::{GOOD, NOTICE, quote};
use crate::session::Session;
use crate::table::{cell, styled};

pub async fn deploy(global: &Global, arguments: &Deploy) -> Result<()> {
    let sources = check::read_all(global, &arguments.files)?;
    let act = async |session: &Session| {
        let deployed = deploy_all(session, arguments, &sources).await?;
        for one @ Deployed { id, version, changed } in &deployed {
            let sentence = match changed {
                true => format!("Deployed {id}, version {version}."),
                false => format!("{id} is unchanged, at version {version}."),
            };
            global.answer(one, sentence);
        }
        if let Some(first) = deployed.first().filter(|_| !global.json) {
            global.suggest(way_to_start(session, &first.id).await?);
        }
        Ok(())
    };
    global.change_with(Engine::builder(), act).await
}

pub async fn deploy_all(
    session: &Session<'_>,
    options: &Deploy,
    sources: &[Source],
) -> Result<Vec<Deployed>> {
    let mut deployed = Vec::new();
    for (number, source) in (1..).zip(sources) {
        let deploy = api::Deploy {
            source: source.bytes.clone(),
            file_name: Some(source.name.clone()),
            manual_start: options.manual_start,
            open_routing: options.open_routing,
            max_active: options.max_active,
            max_starts: options.max_rate.map(|(starts, _)| starts),
            period: options.max_rate.map(|(_, period)| period.into()),
            non_idempotent: options.non_idempotent.clone(),
        };
        let deployment = session.call_part(&format!("/file-{number}"), deploy).await;
        let deployment = deployment.with_context(|| format!("cannot deploy {}", source.name))?;
        source.report_further(&deployment.warnings);
        deployed.extend(deployment.definitions);
    }
    Ok(deployed)
}

async fn way_to_start(session: &Session<'_>, id: &str) -> Result<String> {
    let definition = session.call(ShowDefinition { definition: id.into() }).await?;
    let triggers = match definition.kind {
        DefinitionKind::Pipeline => session.call(ListTriggers { definition: id.into() }).await?.triggers,
        _ => Vec::new(),
    };
    let has_webhook = triggers.iter().any(|trigger| trigger.kind == TriggerKind::Webhook);
    Ok(match definition.starters.first().map(|starter| (starter.kind, &starter.name)) {
        _ if !definition.enabled => format!("enable {}", quote(id)),
        None if has_webhook => format!("webhook show {}", quote(id)),
        None => format!("start {}", quote(id)),
        Some((StarterKind::Message, Some(name))) => format!("publish {}", quote(name)),
        Some((StarterKind::Signal, Some(name))) => format!("signal {}", quote(name)),
        Some(_) => "definitions".into(),
    })
}

pub async fn list(global: &Global) -> Result<()> {
    let row = |definition: Definition| {
        let style = if definition.deployed && definition.enabled { GOOD } else { NOTICE };
        let state = styled(style, state(definition.deployed, definition.enabled));
        let starters = match definition.manual_start {
            true => "none: manual start".into(),
            false => definition.starters.iter().map(describe).collect::<Vec<_>>().join(", "),
        };
        [cell(&definition.id), cell(definition.version), state, cell(starters)]
    };
    global
        .list(
            ListDefinitions::default(),
            ["DEFINITION", "VERSION", "STATE", "STARTERS"],
            row,
            "No definitions.",
        )
        .await
}

fn state(deployed: bool, enabled: bool) -> &'static str {
    match (deployed, enabled) {
        (true, true) => "enabled",
        (true, false) => "disabled",
        (false, true) => "undeployed",
        (false, false) => "undeployed, disabled",
    }
}

fn describe(starter: &Starter) -> String {
    match (starter.due, &starter.name) {
        (Some(due), _) => format!("timer at {due}"),
        (None, name) => format!("{} {}", starter.kind, quote(name.as_ref().unwrap_or(&starter.node))),
    }
}

pub async fn switch(global: &Global, switch: impl Operation<Answer = Switched>) -> Result<()> {
    let switched = global.tell(switch).await?;
    global.answer(
        &switched,
        format_args!("{} is {}.", switched.definition, state(switched.deployed, switched.enabled)),
    );
    Ok(())
}
