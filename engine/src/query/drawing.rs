//! Reads that give a diagram.

use perdure_journal::Text;
use perdure_recovery::At;

use super::Query;
use crate::{BoxFuture, Engine, Moment, Result};

/// # Drawing
///
/// These need the cargo feature `draw`.
impl Engine {
    /// An SVG of an instance, with its path, tokens and incidents.
    pub fn draw(&self, instance: u64) -> Query<Draw> {
        self.query(Draw { instance, at: At::Latest })
    }

    /// An SVG of a version of a definition, or else the latest, with [what rests](Self::node_loads) at each node.
    pub async fn draw_definition(&self, definition: impl AsRef<str>, version: Option<u32>) -> Result<String> {
        let (definition, limits) = (Text::from(definition.as_ref()), self.inner_limits().for_reading());
        self.read(move |reading| reading.draw_definition(&definition, version, limits)).await?
    }
}

/// See [`Engine::draw`].
pub struct Draw {
    instance: u64,
    at: At,
}

impl Query<Draw> {
    /// As it was at a position of the journal, or at a time.
    pub fn at(mut self, moment: impl Into<Moment>) -> Self {
        self.kind.at = moment.into().stored();
        self
    }
}

impl IntoFuture for Query<Draw> {
    type Output = Result<String>;
    type IntoFuture = BoxFuture<Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { engine, kind: Draw { instance, at } } = self;
        let limits = engine.inner_limits().for_reading();
        Box::pin(async move { engine.read(move |reading| reading.draw(instance, at, limits)).await? })
    }
}
