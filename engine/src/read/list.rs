//! Lists of instances.

use perdure_graph::{Error as Failure, Refusal};
use perdure_journal::Text;
use perdure_recovery::Selection;

use super::instance::summary;
use super::{Page, Reading};
use crate::Summary;

#[derive(Default)]
pub(crate) struct InstancesWanted {
    pub selection: Selection,
    pub node: Option<Text>,
    pub runs_only: bool,
    pub before: Option<u64>,
}

impl Reading {
    pub fn instances(&mut self, page: Page, wanted: InstancesWanted) -> Result<Vec<Summary>, Failure> {
        let before = wanted.before;
        let selection = self.selection(wanted)?;
        let read = |reading: &mut Self, ids: Vec<u64>| {
            let seen = ids.into_iter().filter_map(|id| reading.listed(id).transpose());
            seen.map(|seen| Ok(summary(&seen?))).collect()
        };
        self.filled(
            Page { after: before.unwrap_or(page.after), ..page },
            |reader, bound, limit| reader.select(&selection, bound, before.is_some(), limit),
            |id| *id,
            read,
        )
    }

    fn selection(&mut self, wanted: InstancesWanted) -> Result<Selection, Failure> {
        let mut selection = wanted.selection;
        if let Some(node) = wanted.node {
            let unnamed = || Refusal::invalid(format!("say of which definition `{node}` is a node"));
            let name = selection.definition.as_ref().ok_or_else(unnamed)?;
            selection.ids = Some(self.instances_at(name, selection.version, &node)?);
        }
        if wanted.runs_only {
            let mut pipelines = self.definitions()?;
            pipelines.retain(|definition| definition.is_pipeline);
            let mut names = self.reader.definition_names()?;
            names.retain(|(name, _)| {
                pipelines.binary_search_by(|pipeline| pipeline.id.as_str().cmp(name)).is_ok()
            });
            selection.definitions = Some(names.into_iter().map(|(_, id)| id).collect());
        }
        Ok(selection)
    }
}
