//! The versions of definitions.

use perdure_graph::{Error as Failure, Fault};
use perdure_journal::Text;

use super::{Reading, owned};

/// One version of a definition.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Version {
    /// The definition's id.
    pub definition: String,
    /// Definitions are numbered from 1 as they are first deployed, and keep their numbers.
    pub definition_number: u32,
    /// Counted from 1.
    pub version: u32,
    /// Its name, for people.
    pub name: Option<String>,
    /// What its file was called.
    pub file_name: Option<String>,
    /// Whether no later one has been deployed.
    pub latest: bool,
    /// Whether its definition is deployed.
    pub deployed: bool,
}

#[derive(Default)]
pub(crate) struct VersionsWanted {
    pub name: Option<Text>,
    pub number: Option<u32>,
    pub version: Option<u32>,
    pub latest_only: bool,
}

impl Reading {
    pub fn versions(&mut self, wanted: VersionsWanted) -> Result<Vec<Version>, Failure> {
        let mut numbers = match (&wanted.name, wanted.number) {
            (Some(name), _) => {
                perdure_graph::index::query::definition(self.reader.index(), name)?.into_iter().collect()
            }
            (None, Some(number)) if self.reader.has(perdure_journal::Stream::Definition(number))? => {
                vec![number]
            }
            (None, Some(_)) => Vec::new(),
            (None, None) => self.reader.definition_names()?.into_iter().map(|(_, number)| number).collect(),
        };
        numbers.retain(|number| wanted.number.is_none_or(|wanted| wanted == *number));
        numbers.sort_unstable();
        let mut found = Vec::new();
        for number in numbers {
            let read = self.versions_of(number, &wanted);
            found.extend(
                self.unless_damaged(|| format!("definition number {number}"), read)?.into_iter().flatten(),
            );
        }
        Ok(found)
    }

    fn versions_of(&mut self, number: u32, wanted: &VersionsWanted) -> Result<Vec<Version>, Fault> {
        let stored = self.reader.definition_by_id(number)?;
        let latest = stored.latest();
        let versions = (if wanted.latest_only { latest } else { 1 }..=latest)
            .filter(|version| wanted.version.is_none_or(|wanted| wanted == *version));
        let read = |version| {
            let deployment = self.reader.deployment(number, version)?;
            Ok(Version {
                definition: stored.name.to_string(),
                definition_number: number,
                version,
                name: owned(&deployment.table.node(perdure_model::ROOT).name),
                file_name: owned(&deployment.file_name),
                latest: version == latest,
                deployed: stored.deployed,
            })
        };
        versions.map(read).collect()
    }
}
