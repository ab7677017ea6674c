//! Reads of definitions and their versions.

use perdure_journal::Text;

use super::{Query, answered};
use crate::read::version::VersionsWanted;
use crate::{Definition, Engine, NodeLoad, Result, Trigger, Unfinished, Version};

/// # Reading definitions
impl Engine {
    /// Every definition that has ever been deployed, by id.
    pub async fn definitions(&self) -> Result<Vec<Definition>> {
        self.read(|reading| reading.definitions()).await
    }

    /// Every version of every definition, by the definition's number.
    pub fn versions(&self) -> Query<Versions> {
        self.query(Versions { wanted: VersionsWanted::default() })
    }

    /// The file that a version of a definition, or else the latest, was deployed from.
    pub async fn source(&self, definition: impl AsRef<str>, version: Option<u32>) -> Result<Vec<u8>> {
        let definition = Text::from(definition.as_ref());
        self.read(move |reading| reading.source(&definition, version)).await
    }

    /// The triggers of a pipeline's latest version, in the order of its file. A process has none.
    pub async fn triggers(&self, definition: impl AsRef<str>) -> Result<Vec<Trigger>> {
        let definition = Text::from(definition.as_ref());
        self.read(move |reading| reading.triggers(&definition)).await
    }

    /// Where the tokens of a definition's unfinished instances rest, by node: in one version, or else the latest.
    /// It goes through index rows, and reads only the instances that have 64 tokens or more.
    pub async fn node_loads(
        &self,
        definition: impl AsRef<str>,
        version: Option<u32>,
    ) -> Result<Vec<NodeLoad>> {
        let definition = Text::from(definition.as_ref());
        self.read(move |reading| reading.load(&definition, version)).await
    }

    /// How many unfinished instances each version has, of those that have any. It reads only the index.
    pub async fn unfinished(&self) -> Result<Vec<Unfinished>> {
        self.read(|reading| reading.unfinished()).await
    }
}

/// See [`Engine::versions`].
pub struct Versions {
    wanted: VersionsWanted,
}

impl Query<Versions> {
    /// Only those of this definition.
    pub fn definition(mut self, id: impl AsRef<str>) -> Self {
        self.kind.wanted.name = Some(id.as_ref().into());
        self
    }

    /// Only those of the definition with this [number](Version::definition_number).
    pub fn definition_number(mut self, number: u32) -> Self {
        self.kind.wanted.number = Some(number);
        self
    }

    /// Only this version.
    pub fn version(mut self, version: u32) -> Self {
        self.kind.wanted.version = Some(version);
        self
    }

    /// With this, only the latest of each definition.
    pub fn latest(mut self, only: bool) -> Self {
        self.kind.wanted.latest_only = only;
        self
    }
}

answered! {
    Versions { wanted } by versions -> Vec<Version>;
}
