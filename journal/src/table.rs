//! The table of nodes and flows that a deployment stores, and that its instances' events point into.

use serde::{Deserialize, Serialize};

use crate::{FlowIx, NodeIx, Text};

/// All that replay knows of a definition, so that history outlives any change to the readers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeTable {
    pub nodes: Vec<NodeRow>,
    pub flows: Vec<FlowRow>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeRow {
    pub id: Text,
    pub name: Option<Text>,
    pub element: Text,
    pub scope: NodeIx,
    /// Set if the node makes jobs whose type is not computed.
    pub job_type: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FlowRow {
    pub id: Text,
    pub name: Option<Text>,
    pub source: NodeIx,
    pub target: NodeIx,
}

impl NodeTable {
    pub fn node(&self, node: NodeIx) -> &NodeRow {
        &self.nodes[node as usize]
    }

    pub fn flow(&self, flow: FlowIx) -> &FlowRow {
        &self.flows[flow as usize]
    }
}
