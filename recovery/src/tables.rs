//! The tables of nodes that one reader has needed so far.

use std::collections::HashMap;
use std::sync::Arc;

use perdure_graph::Fault;
use perdure_journal::{DefinitionId, Deployment, NodeTable, Text};

use crate::{Source, load};

/// The name and the table of each version that has been asked for.
#[derive(Default)]
pub(crate) struct Tables(HashMap<(DefinitionId, u32), (Text, Arc<NodeTable>)>);

impl Tables {
    pub fn named(
        &mut self,
        source: &dyn Source,
        definition: DefinitionId,
        version: u32,
    ) -> Result<(Text, Arc<NodeTable>), Fault> {
        if let Some(known) = self.0.get(&(definition, version)) {
            return Ok(known.clone());
        }
        let Deployment { id, table, .. } = load::deployment(source, definition, version)?;
        Ok(self.0.entry((definition, version)).or_insert((id, Arc::new(table))).clone())
    }

    pub fn get(
        &mut self,
        source: &dyn Source,
        definition: DefinitionId,
        version: u32,
    ) -> Result<Arc<NodeTable>, Fault> {
        Ok(self.named(source, definition, version)?.1)
    }
}
