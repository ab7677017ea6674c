//! `start`, `publish` and `signal`.

use anyhow::Result;
use perdure::{Json, Outcome};
use perdure_server::api::{self, Published, Signal};

use super::show;
use crate::args::{Global, Publish, Start};

pub async fn start(global: &Global, definition: &str, arguments: &Start) -> Result<()> {
    let started = global.tell(starting(definition, arguments, arguments.variables.json(global)?)).await?;
    global.answer(&started, format_args!("Started instance {} of {definition}.", started.instance));
    show::suggest_after_change(global, started.instance).await
}

pub fn starting(definition: &str, Start { key, at, .. }: &Start, variables: Json) -> api::Start {
    api::Start {
        definition: definition.into(),
        key: key.clone(),
        at: at.clone(),
        variables: Some(variables),
        wait: None,
    }
}

pub async fn publish(
    global: &Global,
    Publish { name, key, id, ttl, queue, variables }: Publish,
) -> Result<()> {
    let (ttl, variables) = (ttl.map(Into::into), Some(variables.json(global)?));
    let published = global.tell(api::Publish { name, key, id, ttl, queue, variables }).await?;
    let Published { outcome, instances } = &published;
    let sentence = match outcome {
        Outcome::Started => format!("The message started {}.", name_all(instances)),
        Outcome::Delivered => format!("The message was delivered to {}.", name_all(instances)),
        Outcome::Joined => {
            format!("The message joined {}, and is kept until it is awaited.", name_all(instances))
        }
        Outcome::Held => "The message is held: nothing takes this name and key yet.".into(),
        Outcome::Dropped => {
            "The message was dropped: nothing takes this name and key, and it has no time to live.".into()
        }
        Outcome::Duplicate => "The message is a duplicate, and had no effect.".into(),
        other => format!("The message was {other}."),
    };
    global.answer(&published, sentence);
    suggest_first(global, instances);
    Ok(())
}

pub async fn signal(global: &Global, name: String, variables: Json) -> Result<()> {
    let reached = global.tell(Signal { name, variables: Some(variables) }).await?;
    global.answer(&reached, format_args!("The signal reached {}.", name_all(&reached.instances)));
    suggest_first(global, &reached.instances);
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
