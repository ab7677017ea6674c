//! One version of a definition, as all its instances share it.

use std::collections::BTreeSet;
use std::sync::Arc;

use perdure_journal::{DeployOptions, Deployment, FlowRow, NodeIx, NodeRow, NodeTable, Text};
use perdure_model::{Body, Catch, Definition, Kind, Message, Node, Scope, Thrown, Trigger};

use crate::Fault;
use crate::limits::STORED;

#[derive(Debug)]
pub struct Template {
    pub model: Arc<Definition>,
    pub table: Arc<NodeTable>,
    pub options: DeployOptions,
    /// Roughly, in bytes of memory.
    pub weight: usize,
    /// Unless something can throw compensation, no completion need be remembered.
    pub(crate) compensates: bool,
    /// Their conditions are tested again when variables change.
    pub(crate) complex_gateways: Vec<NodeIx>,
    /// Places in `model.messages` of those that some node catches.
    caught: BTreeSet<u32>,
}

impl Template {
    pub(crate) fn new(model: Arc<Definition>, options: DeployOptions, source_bytes: usize) -> Self {
        let compensates = model.nodes.iter().any(|node| {
            matches!(&node.kind, Kind::Throw(results)
                if results.iter().any(|result| matches!(result, Thrown::Compensation { .. } | Thrown::Cancel)))
        });
        let caught = model.nodes.iter().flat_map(triggers).filter_map(|trigger| match trigger {
            Trigger::Message(message) => Some(*message),
            _ => None,
        });
        // A pipeline has no messages but those that its steps wait for.
        let awaited = (0..model.messages.len() as u32).filter(|_| model.pipeline.is_some());
        let (table, caught) = (Arc::new(table_of(&model)), caught.chain(awaited).collect());
        let weight = source_bytes + 512 * model.nodes.len();
        let is_complex =
            |node: &NodeIx| matches!(model.node(*node).kind, Kind::Complex { activation: Some(_) });
        let complex_gateways = (0..model.nodes.len() as NodeIx).filter(is_complex).collect();
        Self { model, table, options, weight, compensates, complex_gateways, caught }
    }

    /// Reads a stored deployment again.
    pub fn read(deployment: Deployment) -> Result<Self, Fault> {
        let Deployment { id, source, options, table, .. } = deployment;
        let reading = perdure_model::read(&source, STORED);
        let model = reading.definitions.into_iter().find(|model| *model.id == *id);
        // The record's hash holds, so this is no damage: it may name a time zone that only another system has.
        if let (None, Some(error)) = (&model, reading.errors.first()) {
            return Err(Fault::Io(format!(
                "this system refuses line {} of the stored source of `{id}`: {}",
                error.line, error.message
            )));
        }
        let template = model.map(|model| Self::new(Arc::new(model), options, source.len()));
        template.filter(|template| *template.table == table).ok_or_else(|| {
            Fault::Damaged(format!(
                "the stored source of `{id}` no longer reads as its stored table of nodes"
            ))
        })
    }

    pub(crate) fn node(&self, node: NodeIx) -> &Node {
        self.model.node(node)
    }

    pub(crate) fn scope(&self, node: NodeIx) -> Option<&Scope> {
        match &self.node(node).kind {
            Kind::Scope(scope) => Some(scope),
            _ => None,
        }
    }

    pub(crate) fn root(&self) -> &Scope {
        self.scope(perdure_model::ROOT).expect("the root is a scope")
    }

    pub(crate) fn catch(&self, node: NodeIx) -> Option<&Catch> {
        match &self.node(node).kind {
            Kind::Catch(catch) => Some(catch),
            _ => None,
        }
    }

    /// The nodes whose triggers a token at `node` waits for: itself, or an event-based gateway's arms.
    pub(crate) fn catching_nodes(&self, node: NodeIx) -> Vec<NodeIx> {
        match self.node(node).kind {
            Kind::EventGateway { .. } => {
                self.node(node).outgoing.iter().map(|flow| self.model.flow(*flow).target).collect()
            }
            _ => vec![node],
        }
    }

    /// The names of the messages that it may catch. The empty name stands for those that are not known yet: computed
    /// ones, and any that a step's handler may suspend it for.
    pub(crate) fn catches(&self) -> Vec<Text> {
        let has_handlers =
            self.model.pipeline.is_some() && self.table.nodes.iter().any(|node| node.job_type.is_some());
        let names = self
            .caught_messages()
            .map(|(name, _)| name.unwrap_or_default())
            .chain(has_handlers.then_some(""));
        names.collect::<BTreeSet<_>>().into_iter().map(Text::from).collect()
    }

    /// The messages that its nodes catch, each with its name unless that is computed.
    pub(crate) fn caught_messages(&self) -> impl Iterator<Item = (Option<&str>, &Message)> {
        let messages = self.caught.iter().map(|message| self.model.message(*message));
        messages.map(|message| (message.name.constant().and_then(|name| name.as_text()), message))
    }
}

pub(crate) fn triggers(node: &Node) -> &[Trigger] {
    match &node.kind {
        Kind::Catch(catch) => &catch.triggers,
        _ => &[],
    }
}

fn table_of(model: &Definition) -> NodeTable {
    let nodes = model.nodes.iter().map(|node| NodeRow {
        id: node.id.as_str().into(),
        name: node.name.as_deref().map(Text::from),
        element: node.element.as_str().into(),
        scope: node.scope,
        job_type: match &node.kind {
            Kind::Job(job) => job.job_type.constant().and_then(|job_type| job_type.as_text()).map(Text::from),
            Kind::Step(step) => match &step.body {
                Some(Body::Job { job_type, .. }) => Some(job_type.as_str().into()),
                _ => None,
            },
            _ => None,
        },
    });
    let flows = model.flows.iter().map(|flow| FlowRow {
        id: flow.id.as_str().into(),
        name: flow.name.as_deref().map(Text::from),
        source: flow.source,
        target: flow.target,
    });
    NodeTable { nodes: nodes.collect(), flows: flows.collect() }
}
