//! Lists of instances.

use perdure_graph::{Error as Failure, Refusal};
use perdure_journal::Text;
use perdure_recovery::Selection;

use super::instance::summary;
use super::{Page, Reading};
use crate::{DefinitionKind, Summary};

#[derive(Default)]
pub(crate) struct InstancesWanted {
    pub selection: Selection,
    pub node: Option<Text>,
    pub parents: Option<Vec<u64>>,
    pub runs_only: bool,
    pub before: Option<u64>,
}

impl Reading {
    pub fn instances(&mut self, page: Page, wanted: InstancesWanted) -> Result<Vec<Summary>, Failure> {
        self.selected(page, wanted, |reading, ids| {
            let seen = ids.into_iter().filter_map(|id| reading.listed(id).transpose());
            seen.map(|seen| Ok(summary(&seen?))).collect()
        })
    }

    pub fn count_instances(&mut self, page: Page, wanted: InstancesWanted) -> Result<u64, Failure> {
        let (before, selection) = (wanted.before, self.selection(wanted)?);
        let ids =
            self.reader.select(&selection, before.unwrap_or(page.after), before.is_some(), page.limit)?;
        Ok(ids.len() as u64)
    }

    pub(super) fn selected<T>(
        &mut self,
        page: Page,
        wanted: InstancesWanted,
        read: impl Fn(&mut Self, Vec<u64>) -> Result<Vec<T>, Failure>,
    ) -> Result<Vec<T>, Failure> {
        let (before, selection) = (wanted.before, self.selection(wanted)?);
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
            let there = self.instances_at(name, selection.version, &node)?;
            narrow(&mut selection, there);
        }
        match wanted.parents.as_deref() {
            None => {}
            // The index can page through one parent's children, however many they are.
            Some([only]) => selection.caller = Some(*only),
            Some(several) => narrow(&mut selection, self.reader.called_by(several)?),
        }
        if wanted.runs_only {
            let mut pipelines = self.definitions()?;
            pipelines.retain(|definition| definition.kind == DefinitionKind::Pipeline);
            let mut names = self.reader.definition_names()?;
            names.retain(|(name, _)| {
                pipelines.binary_search_by(|pipeline| pipeline.id.as_str().cmp(name)).is_ok()
            });
            selection.definitions = Some(names.into_iter().map(|(_, id)| id).collect());
        }
        Ok(selection)
    }
}

fn narrow(selection: &mut Selection, mut ids: Vec<u64>) {
    ids.sort_unstable();
    ids.dedup();
    ids.retain(|id| selection.ids.as_ref().is_none_or(|earlier| earlier.binary_search(id).is_ok()));
    selection.ids = Some(ids);
}
