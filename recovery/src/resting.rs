//! Where the tokens of a version's instances are, by the index.

use perdure_graph::Fault;
use perdure_graph::index::{Key, prefix};
use perdure_journal::{DefinitionId, InstanceId, InstanceState, NodeIx};

use crate::Reader;

/// Some of what one instance has at one node.
pub struct Resting {
    pub instance: InstanceId,
    pub node: NodeIx,
    pub tokens: u64,
    pub incidents: u64,
}

impl Reader {
    /// Gives the crowded instances: of these it has visited only the tokens that have a job's row.
    pub fn resting(
        &self,
        definition: DefinitionId,
        version: u32,
        mut visit: impl FnMut(Resting),
    ) -> Result<Vec<InstanceId>, Fault> {
        let unfinished = InstanceState::UNFINISHED
            .map(|state| self.ids(&prefix::instances(definition, state).number(version)));
        let unfinished = unfinished.into_iter().collect::<Result<Vec<_>, _>>()?;
        if unfinished.iter().all(Vec::is_empty) {
            return Ok(Vec::new());
        }
        let resting = prefix::resting(definition, version);
        self.each_row(&resting, |row| {
            let [node, instance] = Key::from(row).tail();
            let [tokens, incidents] = [0, 1].map(|at| row[resting.len() + at].into());
            visit(Resting { instance, node: node as NodeIx, tokens, incidents });
        })?;
        for jobs in [prefix::ready_jobs(), prefix::busy_jobs()] {
            self.each_row(&jobs, |row| {
                let row = Key::from(row);
                let instance = row.to_place().instance;
                if unfinished.iter().any(|ids| ids.binary_search(&instance).is_ok()) {
                    visit(Resting { instance, node: row.to_node(), tokens: 1, incidents: 0 });
                }
            })?;
        }
        self.ids(&prefix::crowded(definition, version))
    }
}
