//! Definitions and their starters.

use std::time::SystemTime;

use perdure_graph::{Error as Failure, Fault, Refusal};
use perdure_journal::{Awaits, DefinitionId};

use super::Reading;
use crate::time::due_time;
use crate::{DefinitionKind, StarterKind};

/// A definition, as of its latest version.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Definition {
    /// The id of its process or pipeline.
    pub id: String,
    /// The name that its latest version has, for people.
    pub name: Option<String>,
    /// What its latest version is written as.
    pub kind: DefinitionKind,
    /// Its latest, counted from 1.
    pub version: u32,
    /// False from [`undeploy`](crate::Engine::undeploy) until the next deployment.
    pub deployed: bool,
    /// False from [`disable`](crate::Engine::disable) until [`enable`](crate::Engine::enable).
    pub enabled: bool,
    /// Whether it was deployed to have no starters.
    pub manual_start: bool,
    /// What would start an instance now.
    pub starters: Vec<Starter>,
}

/// A node that waits on a definition's behalf, and starts an instance each time it fires.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Starter {
    /// The node's id.
    pub node: String,
    /// What it waits for.
    pub kind: StarterKind,
    /// A message's or signal's name, or the text of a cycle.
    pub name: Option<String>,
    /// When a timer fires next.
    pub due: Option<SystemTime>,
}

impl Reading {
    pub fn version(&mut self, name: &str, version: Option<u32>) -> Result<(DefinitionId, u32), Failure> {
        let unknown = || Refusal::not_found(format!("there is no definition `{name}`"));
        let stored = self.reader.definition(name)?.ok_or_else(unknown)?;
        let latest = stored.versions.len() as u32;
        match version.unwrap_or(latest) {
            version if (1..=latest).contains(&version) => Ok((stored.id, version)),
            version => {
                Err(Refusal::not_found(format!("`{name}` has no version {version}; its latest is {latest}"))
                    .into())
            }
        }
    }

    pub fn source(&mut self, name: &str, version: Option<u32>) -> Result<Vec<u8>, Failure> {
        let (id, version) = self.version(name, version)?;
        Ok(self.reader.deployment(id, version)?.source.to_vec())
    }

    pub fn definitions(&mut self) -> Result<Vec<Definition>, Failure> {
        let mut found = Vec::new();
        for (name, id) in self.reader.definition_names()? {
            let read = self.reader.definition_by_id(id).and_then(|stored| self.definition(&stored));
            found.extend(self.unless_damaged(|| format!("the definition `{name}`"), read)?);
        }
        Ok(found)
    }

    fn definition(&mut self, stored: &perdure_graph::Definition) -> Result<Definition, Fault> {
        let version = stored.versions.len() as u32;
        let table = self.reader.table(stored.id, version)?;
        let starters = stored.starters.values().map(|starter| {
            let (kind, due) = match starter.awaits {
                Awaits::Message => (StarterKind::Message, None),
                Awaits::Signal => (StarterKind::Signal, None),
                Awaits::Timer(next) => (StarterKind::Timer, Some(due_time(next.due, self.time))),
                Awaits::Condition => (StarterKind::Condition, None),
            };
            let name = starter.name.as_deref().map(str::to_owned);
            Starter { node: table.node(starter.node).id.to_string(), kind, name, due }
        });
        Ok(Definition {
            id: stored.name.to_string(),
            name: table.node(perdure_model::ROOT).name.as_deref().map(str::to_owned),
            kind: match &*table.node(perdure_model::ROOT).element {
                "pipeline" => DefinitionKind::Pipeline,
                "flow" => DefinitionKind::Approval,
                _ => DefinitionKind::Process,
            },
            version,
            deployed: stored.deployed,
            enabled: stored.enabled,
            manual_start: stored.versions.last().is_some_and(|latest| latest.options.manual_start),
            starters: starters.collect(),
        })
    }
}
