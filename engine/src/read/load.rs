//! How many unfinished instances there are, and where their tokens rest.

use std::collections::BTreeMap;

use perdure_graph::index::{Key, prefix, query};
use perdure_graph::{Error as Failure, Fault, Refusal};
use perdure_journal::{DefinitionId, InstanceId, InstanceState};
use perdure_recovery::Resting;

use super::Reading;

/// What rests at one node of a definition, over its instances.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NodeLoad {
    /// The node's id.
    pub node: String,
    /// A subprocess or loop is counted by the tokens inside it.
    pub token_count: u64,
    /// How many incidents are open there.
    pub incident_count: u64,
}

/// How many unfinished instances one version of a definition has.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unfinished {
    /// The definition's id.
    pub definition: String,
    /// Counted from 1.
    pub version: u32,
    /// Those in that state.
    pub active: u64,
    /// Likewise.
    pub suspended: u64,
    /// Those of either state that have an incident.
    pub with_incident: u64,
}

impl Reading {
    pub fn load(&mut self, name: &str, version: Option<u32>) -> Result<Vec<NodeLoad>, Failure> {
        let (id, version) = self.version(name, version)?;
        let table = self.reader.table(id, version)?;
        let empty =
            table.nodes.iter().map(|node| NodeLoad { node: node.id.to_string(), ..NodeLoad::default() });
        let mut nodes: Vec<_> = empty.collect();
        self.resting(id, version, |Resting { node, tokens, incidents, .. }| {
            if let Some(load) = nodes.get_mut(node as usize) {
                load.token_count += tokens;
                load.incident_count += incidents;
            }
        })?;
        nodes.retain(|load| load.token_count + load.incident_count > 0);
        Ok(nodes)
    }

    /// Those that have a token or an incident there, rising.
    pub(super) fn instances_at(
        &mut self,
        name: &str,
        version: Option<u32>,
        node: &str,
    ) -> Result<Vec<InstanceId>, Failure> {
        let (id, version) = self.version(name, version)?;
        let wanted = self.reader.table(id, version)?.nodes.iter().position(|row| &*row.id == node);
        let wanted = wanted.ok_or_else(|| {
            Refusal::not_found(format!("version {version} of `{name}` has no node `{node}`"))
        })?;
        let mut ids = Vec::new();
        self.resting(id, version, |found| {
            ids.extend((found.node as usize == wanted).then_some(found.instance))
        })?;
        ids.sort_unstable();
        ids.dedup();
        Ok(ids)
    }

    fn resting(
        &mut self,
        id: DefinitionId,
        version: u32,
        mut visit: impl FnMut(Resting),
    ) -> Result<(), Fault> {
        for instance in self.reader.resting(id, version, &mut visit)? {
            let Some(seen) = self.listed(instance)? else { continue };
            for (node, tokens, incidents) in seen.instance.resting_beside_jobs() {
                visit(Resting { instance, node, tokens: tokens.into(), incidents: incidents.into() });
            }
        }
        Ok(())
    }

    pub fn unfinished(&mut self) -> Result<Vec<Unfinished>, Failure> {
        let mut found = Vec::new();
        for (name, id) in self.reader.definition_names()? {
            let mut versions = BTreeMap::new();
            for state in InstanceState::UNFINISHED {
                for group in query::groups(self.reader.index(), &prefix::instances(id, state), 1)? {
                    let version = group.last() as u32;
                    let empty =
                        || Unfinished { definition: name.to_string(), version, ..Unfinished::default() };
                    let counts = versions.entry(version).or_insert_with(empty);
                    let in_state = if state == InstanceState::Active {
                        &mut counts.active
                    } else {
                        &mut counts.suspended
                    };
                    *in_state = self.reader.count(&group)?;
                    let stopped: Key = prefix::stopped().bytes(&group[prefix::all_instances().len()..]);
                    counts.with_incident += self.reader.count(&stopped)?;
                }
            }
            found.extend(versions.into_values());
        }
        Ok(found)
    }
}
