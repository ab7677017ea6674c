//! `start`, `publish` and `signal`.

use anyhow::Result;
use perdure::{Engine, Outcome, Published};

use super::show;
use crate::args::{Global, Publish, Start};
use crate::json::object;
use crate::session::Given;
use crate::variables::Variables;

pub async fn start(global: &Global, definition: &str, arguments: &Start) -> Result<()> {
    let variables = arguments.variables.read()?;
    let id = global
        .change(async |engine| start_instance(global, engine, definition, arguments, &variables).await)
        .await?;
    global.answer(object! { instance: id }, format_args!("Started instance {id} of {definition}."));
    show::suggest_after_change(global, id).await
}

pub async fn start_instance(
    global: &Global,
    engine: &Engine,
    definition: &str,
    arguments: &Start,
    variables: &Variables,
) -> Result<u64> {
    let request = engine
        .start(definition)
        .variables(variables)
        .given(arguments.key.as_ref(), |request, key| request.key(key))
        .given(arguments.at.as_ref(), |request, node| request.at(node));
    Ok(global.signed(request).await?)
}

pub async fn publish(global: &Global, message: &Publish) -> Result<()> {
    let variables = message.variables.read()?;
    let act = async |engine: &Engine| {
        let request = engine
            .publish(&message.name)
            .variables(&variables)
            .queue(message.queue)
            .given(message.key.as_ref(), |request, key| request.key(key))
            .given(message.id.as_ref(), |request, id| request.id(id))
            .given(message.ttl, |request, ttl| request.ttl(ttl));
        Ok(global.signed(request).await?)
    };
    let Published { outcome, instances, .. } = global.change(act).await?;
    let sentence = match outcome {
        Outcome::Started => format!("The message started {}.", name_all(&instances)),
        Outcome::Delivered => format!("The message was delivered to {}.", name_all(&instances)),
        Outcome::Joined => {
            format!("The message joined {}, and is kept until it is awaited.", name_all(&instances))
        }
        Outcome::Held => "The message is held: nothing takes this name and key yet.".into(),
        Outcome::Dropped => {
            "The message was dropped: nothing takes this name and key, and it has no time to live.".into()
        }
        Outcome::Duplicate => "The message is a duplicate, and had no effect.".into(),
        other => format!("The message was {other}."),
    };
    global.answer(object! { outcome: outcome.name(), instances: instances }, sentence);
    suggest_first(global, &instances);
    Ok(())
}

pub async fn signal(global: &Global, name: &str, variables: &Variables) -> Result<()> {
    let reached = global
        .change(async |engine| Ok(global.signed(engine.signal(name).variables(variables)).await?))
        .await?;
    global.answer(object! { instances: reached }, format_args!("The signal reached {}.", name_all(&reached)));
    suggest_first(global, &reached);
    Ok(())
}

fn name_all(instances: &[u64]) -> String {
    match instances {
        [] => "no instance".into(),
        [id] => format!("instance {id}"),
        many if many.len() > 10 => format!("{} instances", many.len()),
        few => format!("instances {}", few.iter().map(u64::to_string).collect::<Vec<_>>().join(", ")),
    }
}

fn suggest_first(global: &Global, instances: &[u64]) {
    if let Some(id) = instances.first() {
        global.suggest(format_args!("show {id}"));
    }
}
